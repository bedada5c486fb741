#pragma once

#include "jostle/model/arithmetic.hpp"

namespace jostle {

/// Processors differ in the sign and payload of the NaN that they make.
inline double with_one_nan(double value) { return math::is_nan(value) ? math::not_a_number<double>() : value; }

/// Output has one NaN and no negative zero.
inline double canonical(double value) { return with_one_nan(value) + 0.0; }

}  // namespace jostle
