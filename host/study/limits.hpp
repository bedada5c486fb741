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
constexpr std::int64_t kMostListedRows = 100'000;
constexpr int kMostDensities = 16;
/// Of all correlations together. A trajectory holds three numbers for each.
constexpr std::int64_t kMostLags = 10'000;
constexpr std::int64_t kMostReplayed = 10'000'000;
constexpr std::int64_t kMostShards = 1'000'000;
constexpr int kMostDimensions = 1 << 20;
constexpr int kMostFunctorDimensions = 16;
/// A batch's size stays exact in single precision.
constexpr std::int64_t kMostDataRows = 1 << 24;
constexpr std::int64_t kMostArrayEntries = 1 << 30;
/// A stored study holds these whole, as text.
constexpr std::int64_t kMostParamEntries = 1 << 24;
constexpr int kMostStates = 32;
/// All names fit the header of a .npy file.
constexpr int kLongestStateName = 100;
constexpr int kMostObservables = 128;
constexpr int kMostExits = 32;
constexpr int kMostQuantiles = 1000;
/// Of each repeat of a rare exit's estimate. Fewer repeats than these could not give a standard error.
constexpr std::int64_t kWalkers = 4096;
constexpr std::int64_t kFewestRepeats = 8;
/// Each walker counts its own steps, in its state's precision, and looks up what depends on them.
constexpr std::int64_t kMostRareStepsInSingle = 1 << 24;
constexpr std::int64_t kMostRareTimedValues = 1 << 25;
constexpr int kMostThreads = 4096;

}  // namespace jostle
