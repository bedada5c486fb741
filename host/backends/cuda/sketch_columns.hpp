#pragma once

#include <vector>

#include "host/backends/cuda/device.hpp"
#include "host/tally/sketch.hpp"

namespace jostle::cuda {

/// Of each column of the device's keys, which are [column][trajectory].
std::vector<Sketch> sketch_columns(Device& device, const u64* keys, i64 columns, i64 trajectories);

}  // namespace jostle::cuda
