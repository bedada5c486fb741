// The two comparisons that validate() makes.
#pragma once

#include "jostle/simulate.hpp"

namespace jostle {

Check compare_bytes(const Result& result, const Result& reference);
Check compare_with_exact(const Result& sample, const Result& expected);

}  // namespace jostle
