#pragma once

#include "host/support/file_io.hpp"
#include "jostle/result.hpp"

namespace jostle {

void write_json(const Result& result, const TextSink& write);
void write_json(const Paths& paths, const TextSink& write);

}  // namespace jostle
