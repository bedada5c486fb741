#pragma once

#include "host/support/file_io.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// Each array under its label, with the values along its dimensions, the study and the notes.
void write_npz(const Result& result, const TextSink& sink);
void write_npz(const Paths& paths, const TextSink& sink);

}  // namespace jostle
