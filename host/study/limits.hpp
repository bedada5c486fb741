// The sizes past which a study is refused. docs/reference.md lists them.
#pragma once

#include <cstdint>

namespace jostle {

/// A step's block of noise has a 32-bit number.
constexpr std::int64_t kMostSteps = (std::int64_t{1} << 34) - 1;
/// Counts stay exact in float64.
constexpr std::int64_t kMostTrajectories = std::int64_t{1} << 53;
/// The last index stays within int64_t.
constexpr std::int64_t kHighestFirstTrajectory = INT64_MAX - kMostTrajectories;
constexpr std::int64_t kMostCells = 10'000'000;
constexpr std::int64_t kMostBins = 1'000'000;
constexpr std::int64_t kMostReplayed = 10'000'000;
constexpr std::int64_t kMostShards = 1'000'000;
constexpr int kMostDimensions = 16;
constexpr int kMostDraws = 64;
constexpr int kMostStates = 32;
/// All names fit the header of a .npy file.
constexpr int kLongestStateName = 100;
constexpr int kMostObservables = 128;
constexpr int kMostQuantiles = 1000;
constexpr int kMostThreads = 4096;

}  // namespace jostle
