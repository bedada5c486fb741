// Which nodes of a program are polynomials in what is random, which decides whether moments have a closed form.
#pragma once

#include <cstdint>
#include <vector>

#include "host/plan/program.hpp"
#include "host/plan/recording.hpp"

namespace jostle {

/// `fixed` is the same for all trajectories, although it may be a slot, such as a running sum of weights.
enum class Degree : std::uint8_t { fixed, linear, quadratic, other };

/// By node.
std::vector<Degree> degrees_of(const Program& program);
/// Of a tape that may have gone on from the recording's.
std::vector<Degree> degrees_of(const Recording& recording, std::span<const Node> nodes);

}  // namespace jostle
