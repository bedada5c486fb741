#pragma once

#include "host/support/file_io.hpp"
#include "jostle/tables.hpp"

namespace jostle {

void write_csv(const Table& table, const TextSink& write);
/// Aligned columns with six digits, for people.
void write_aligned(const std::vector<Table>& tables, const TextSink& write);

}  // namespace jostle
