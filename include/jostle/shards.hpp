// One study, run in parts that are merged afterwards into the bytes of an unsplit run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/errors.hpp"
#include "jostle/execution.hpp"
#include "jostle/result.hpp"
#include "jostle/study.hpp"

namespace jostle {

struct Shard {
  /// From 0.
  std::int64_t index = 0;
  std::int64_t count = 1;
  bool operator==(const Shard&) const = default;
};

/// What a shard has done, besides writing its part.
struct ShardReport {
  /// The shard's own trajectories. Shards divide at multiples of 256, so some may have none.
  std::int64_t first_trajectory = 0;
  std::int64_t trajectories = 0;
  RunReport report;
};

/// Runs one shard and saves its part, a .json file. Execution::final gets the shard's own trajectories.
JOSTLE_API ShardReport simulate_shard(const Study& study, Shard shard, const std::filesystem::path& part,
                                      const Execution& execution = {});

/// Takes every part of one study, in any order. Throws InvalidInput if one is missing, repeated, damaged or foreign.
JOSTLE_API Result merge(const std::vector<std::filesystem::path>& parts, const InterruptCheck& check = {});

}  // namespace jostle
