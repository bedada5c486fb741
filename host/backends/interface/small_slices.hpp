#pragma once

#include <memory>

#include "host/backends/interface/runner.hpp"

namespace jostle {

/// A runner with a tiny budget, so that a check of a small study has many tasks and slices, as a large one would.
class SmallSlices final : public Runner {
 public:
  SmallSlices(std::unique_ptr<Runner> inner, double work) : inner_(std::move(inner)), work_(work) {}

  [[nodiscard]] Budget budget() const override {
    Budget budget = inner_->budget();
    budget.work = work_;
    budget.fill = 1;
    budget.trajectories_together = 0;
    return budget;
  }
  [[nodiscard]] std::unique_ptr<Runner> another_for(const Ensemble& ensemble) const override {
    return std::make_unique<SmallSlices>(inner_->another_for(ensemble), work_);
  }
  [[nodiscard]] bool may_fail() const override { return inner_->may_fail(); }
  [[nodiscard]] MergeNodes merge_function() const override { return inner_->merge_function(); }
  bool queue(const Slice& slice) override { return inner_->queue(slice); }
  std::int64_t run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) override {
    return inner_->run(slice, tallies, keys);
  }
  void set_state(std::vector<double> state) override { inner_->set_state(std::move(state)); }
  std::vector<double> state() override { return inner_->state(); }

 private:
  std::unique_ptr<Runner> inner_;
  double work_;
};

}  // namespace jostle
