#pragma once

#include <memory>

#include "host/backends/interface/runner.hpp"

namespace jostle {

/// It shares no SIMD code with the other back ends, so that comparing with it checks theirs.
std::unique_ptr<Runner> make_reference_runner(const Ensemble& ensemble);

}  // namespace jostle
