#pragma once

#include <string>

#include "jostle/api.hpp"

namespace jostle {

/// Changes if the bits that a study gives ever must. Results, parts and checkpoints record it.
inline constexpr int kNumericsVersion = 2;

JOSTLE_API std::string version();

}  // namespace jostle
