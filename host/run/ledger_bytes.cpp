#include "host/run/ledger_bytes.hpp"

#include <bit>
#include <cstring>

#include "host/support/canonical.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

class Writer {
 public:
  void number(std::int64_t value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }

  template <class T>
  void array(const std::vector<T>& values) {
    number(std::ssize(values));
    if (!values.empty()) bytes_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }

  void real(double value) { number(std::bit_cast<std::int64_t>(with_one_nan(value))); }

  void array(const std::vector<double>& values) {
    number(std::ssize(values));
    for (const double value : values) real(value);
  }

  void array(const std::vector<model::Moments<double>>& nodes) {
    number(std::ssize(nodes));
    for (const model::Moments<double>& node : nodes) {
      for (const double value : {node.count, node.mean, node.m2}) real(value);
    }
  }

  void subtree(Subtree subtree) {
    number(subtree.start);
    number(subtree.level);
  }

  void tally(const Tally& tally) {
    array(tally.moments);
    array(tally.counters);
    number(tally.diverged);
    array(tally.quantiles);
    number(std::ssize(tally.sketches));
    for (const Sketch& sketch : tally.sketches) {
      number(static_cast<std::int64_t>(sketch.lowest));
      number(static_cast<std::int64_t>(sketch.highest));
      array(sketch.buckets);
    }
  }

  std::string bytes() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

void expect(bool holds) {
  if (!holds) refuse("its data does not fit its study");
}

/// Checks every size and count, so that no file can make a run read or write out of bounds.
class Reader {
 public:
  Reader(std::string_view bytes, const Plan& plan) : bytes_(bytes), plan_(plan) {}

  [[nodiscard]] bool at_end() const { return bytes_.empty(); }

  std::int64_t number(std::int64_t least = INT64_MIN, std::int64_t most = INT64_MAX) {
    std::int64_t value = 0;
    copy(&value, sizeof value);
    expect(least <= value && value <= most);
    return value;
  }

  /// Of entries that take eight bytes or more.
  std::int64_t length() { return number(0, std::ssize(bytes_) / 8); }

  template <class T>
  std::vector<T> array(std::optional<std::int64_t> size) {
    std::vector<T> values(length());
    expect(!size || std::ssize(values) == *size);
    if (!values.empty()) copy(values.data(), values.size() * sizeof(T));
    return values;
  }

  Subtree subtree() {
    const Subtree whole = Subtree::around(plan_.trajectories, plan_.lowest_level());
    const Subtree read{number(0), static_cast<int>(number(plan_.lowest_level(), whole.level))};
    expect(read.start >> read.level << read.level == read.start && !intersect(read.span(), plan_.trajectories).empty());
    return read;
  }

  Tally tally(bool whole) {
    const std::int64_t most = plan_.trajectories.size();
    Tally tally;
    tally.moments = array<model::Moments<double>>(plan_.moment_count());
    for (const auto& node : tally.moments) expect(node.count >= 0 && node.count <= static_cast<double>(most));
    tally.counters = array<std::int64_t>(plan_.row_counters() + plan_.density_counters());
    for (std::int64_t i = 0; i < std::ssize(tally.counters); ++i)
      expect(tally.counters[i] >= 0 && tally.counters[i] / (i < plan_.row_counters() ? 1 : plan_.ticks()) <= most);
    tally.diverged = number(0, most);
    tally.quantiles = array<double>(std::nullopt);
    expect(tally.quantiles.empty() ||
           (whole && std::ssize(tally.quantiles) == plan_.columns() * std::ssize(plan_.quantile_levels)));
    const std::int64_t sketches = plan_.has_quantiles() && tally.quantiles.empty() ? plan_.columns() : 0;
    tally.sketches.resize(number(sketches, sketches));
    for (Sketch& sketch : tally.sketches) {
      sketch = {static_cast<std::uint64_t>(number()), static_cast<std::uint64_t>(number()),
                array<Sketch::Bucket>(std::nullopt)};
      expect(sketch.buckets.empty() || sketch.lowest <= sketch.highest);
      const int shift = sketch.shift();
      std::int64_t total = 0;
      for (const auto [prefix, count] : sketch.buckets) {
        expect(count > 0 && count <= most - total && prefix >= sketch.lowest >> shift &&
               prefix <= sketch.highest >> shift);
        total += count;
      }
    }
    return tally;
  }

  Task task() {
    Task task;
    task.cells.begin = number(0, plan_.cells - 1);
    task.cells.end = number(task.cells.begin + 1, plan_.cells);
    task.subtree = subtree();
    task.tick = number(0, plan_.ticks_of_work() - 1);
    if (task.tick == 0) return task;
    task.state = array<double>(std::nullopt);
    expect(task.tick >= plan_.ticks() ||
           static_cast<double>(task.state.size()) == task.width(plan_) * plan_.state_slots());
    for (std::int64_t i = 0; i < task.cells.size(); ++i) task.tallies.push_back(tally(false));
    return task;
  }

 private:
  void copy(void* to, std::size_t size) {
    expect(size <= bytes_.size());
    std::memcpy(to, bytes_.data(), size);
    bytes_.remove_prefix(size);
  }

  std::string_view bytes_;
  const Plan& plan_;
};

}  // namespace

std::string encode_ledger(const Ledger& ledger, const Plan& plan) {
  Writer out;
  out.array(plan.histogram_ranges);
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    out.number(std::ssize(ledger.done.roots(cell)));
    for (const Forest::Root& root : ledger.done.roots(cell)) {
      out.subtree(root.subtree);
      out.tally(root.tally);
    }
  }
  out.number(std::ssize(ledger.pending));
  for (const Task& task : ledger.pending) {
    out.number(task.cells.begin);
    out.number(task.cells.end);
    out.subtree(task.subtree);
    out.number(task.tick);
    if (task.tick == 0) continue;
    out.array(task.state);
    for (const Tally& tally : task.tallies) out.tally(tally);
  }
  return std::move(out).bytes();
}

Ledger decode_ledger(std::string_view bytes, Plan& plan) {
  Reader in(bytes, plan);
  plan.histogram_ranges = in.array<Interval>(plan.cells * std::ssize(plan.histograms));
  for (std::size_t i = 0; i < plan.histogram_ranges.size(); ++i) {
    const auto [low, high] = plan.histogram_ranges[i];
    expect(low < high && math::is_finite(high - low) &&
           (low > 0 || !plan.histograms[i % plan.histograms.size()].logarithmic));
  }
  Ledger ledger{Forest(plan)};
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    for (std::int64_t roots = in.length(); roots > 0; --roots) {
      const Subtree subtree = in.subtree();
      ledger.done.add(cell, {subtree, in.tally(ledger.done.is_whole(subtree))});
    }
  }
  for (std::int64_t tasks = in.length(); tasks > 0; --tasks) ledger.pending.push_back(in.task());
  expect(in.at_end());
  return ledger;
}

}  // namespace jostle
