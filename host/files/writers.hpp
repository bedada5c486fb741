// One for each format that save() and print() write.
#pragma once

#include "host/support/file_io.hpp"
#include "jostle/result.hpp"
#include "jostle/tables.hpp"

namespace jostle {

void write_json(const Result& result, const TextSink& write);
void write_json(const Paths& paths, const TextSink& write);

/// Each array under its label, with the values along its dimensions, the study and the notes.
void write_npz(const Result& result, const TextSink& sink);
void write_npz(const Paths& paths, const TextSink& sink);

void write_csv(const Table& table, const TextSink& write);
/// Aligned columns with six digits, for people.
void write_aligned(const std::vector<Table>& tables, const TextSink& write);

}  // namespace jostle
