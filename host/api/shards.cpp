#include "jostle/shards.hpp"

#include <map>

#include "host/api/conclude.hpp"
#include "host/api/pilot.hpp"
#include "host/api/simulate.hpp"
#include "host/run/collective.hpp"
#include "host/run/memory_guard.hpp"
#include "host/run/run.hpp"
#include "host/run/saved_work.hpp"
#include "host/support/file_io.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/stopwatch.hpp"
#include "host/support/text.hpp"
#include "jostle/options.hpp"

namespace jostle {
namespace {

void check_none_missing(const std::map<std::int64_t, std::filesystem::path>& present, std::int64_t count) {
  constexpr std::size_t kMostNamed = 50;
  std::vector<std::string> gaps;
  std::int64_t expected = 0;
  const auto note_gap = [&](std::int64_t next) {
    if (next > expected)
      gaps.push_back(next == expected + 1 ? fmt::to_string(expected) : fmt::format("{}-{}", expected, next - 1));
    expected = next + 1;
  };
  for (const auto& [index, path] : present) note_gap(index);
  note_gap(count);
  if (gaps.empty()) return;
  if (gaps.size() > kMostNamed) {
    gaps.resize(kMostNamed);
    gaps.emplace_back("...");
  }
  refuse("{} of {} shards are missing: {}", count - std::ssize(present), count, fmt::join(gaps, ","));
}

}  // namespace

ShardReport simulate_shard(const Study& study, Shard shard, const std::filesystem::path& part,
                           const Execution& execution) {
  const StandardFloatMode mode;
  parse_shard(fmt::format("{}/{}", shard.index, shard.count));
  if (lower_extension(part) != ".json")
    refuse_value("a shard's output", part.string(), "a .json file, which merge reads");
  if (execution.keep_final) refuse("a shard's final states need a file; give final a file name");
  if (is_same_file(part, execution.checkpoint)) refuse("{} cannot be both the part and the checkpoint", part.string());
  Plan plan = make_plan(study);
  check_before_result(study, plan, execution);
  const FileLock lock(part);
  check_part_path(part, plan, shard);
  SingleProcess process;
  const Outcome outcome =
      run(plan, execution, process,
          {.shard = shard, .find_ranges = [&] { return find_histogram_ranges(plan, execution, {}); }});
  save_work(part, SavedWork::Kind::part, plan, shard, {}, outcome.ledger);
  const Span own = share_of(plan, shard);
  return {own.begin, own.size(), outcome.report};
}

Result merge(const std::vector<std::filesystem::path>& parts, const InterruptCheck& check) {
  const StandardFloatMode mode;
  const Stopwatch watch;
  if (parts.empty()) refuse("there are no parts to merge");
  std::optional<SavedWork> first;
  Plan plan;
  std::optional<Forest> forest;
  bool mixed = false;
  std::map<std::int64_t, std::filesystem::path> present;
  for (const std::filesystem::path& path : parts) {
    if (check) check();
    const SavedWork part(path, SavedWork::Kind::part);
    if (!first) {
      first = part;
      plan = plan_of_stored(part.study(), part.numerics());
      require_memory_for_merge(plan, part.shard().count);
      forest.emplace(plan);
    }
    part.require_study(first->study_text(), parts[0].string());
    if (part.shard().count != first->shard().count) {
      refuse("{} is one of {} shards, and {} is one of {}", path.string(), part.shard().count, parts[0].string(),
             first->shard().count);
    }
    if (const auto [other, added] = present.emplace(part.shard().index, path); !added) {
      refuse("{} and {} overlap: both are shard {}", other->second.string(), path.string(), other->first);
    }
    if (check) check();
    Ledger ledger = part.ledger(plan);
    // Parts of two versions join only if the older ones are what this release would give.
    if (part.numerics() != plan.recording.numerics && !mixed) {
      mixed = true;
      if (part.numerics() == kNumericsVersion) {
        first->require_todays_bits(plan, first->ledger(plan));
        const std::vector<Interval> ranges = plan.histogram_ranges;
        plan = plan_of_stored(part.study(), kNumericsVersion);
        plan.histogram_ranges = ranges;
      } else {
        part.require_todays_bits(plan, ledger);
      }
    }
    forest->add(std::move(ledger.done));
  }
  check_none_missing(present, first.value().shard().count);
  Result result = summarise(plan, forest.value(), check);
  result.report = {fmt::format("{} parts", parts.size()), watch.seconds()};
  return result;
}

}  // namespace jostle
