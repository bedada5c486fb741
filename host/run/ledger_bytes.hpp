// A ledger as bytes: the data of parts and checkpoints, and the messages between ranks. docs/files.md has the layout.
#pragma once

#include <string>
#include <string_view>

#include "host/run/task.hpp"

namespace jostle {

std::string encode_ledger(const Ledger& ledger, const Plan& plan);

/// Also sets the plan's histogram ranges. Throws InvalidInput if the bytes do not fit the plan.
Ledger decode_ledger(std::string_view bytes, Plan& plan);

}  // namespace jostle
