// A program's passes as actions on a group: machine code for the loops, and calls between them.
#pragma once

#include <functional>
#include <set>

#include "host/backends/cpu/compiler/machine_code.hpp"
#include "host/backends/cpu/loops/group.hpp"

namespace jostle::cpu {

template <class Real>
class LoopStepper {
 public:
  /// Falls back on a call for each operation where machine code could not run.
  static std::unique_ptr<LoopStepper> make(const Ensemble& ensemble, LoopKernels<Real> kernels);
  LoopStepper(const Ensemble& ensemble, const LoopKernels<Real>& kernels);
  LoopStepper(const LoopStepper&) = delete;
  LoopStepper& operator=(const LoopStepper&) = delete;
  ~LoopStepper() = default;

  Group<Real>& group() { return group_; }
  void start() { run(start_); }
  /// Returns which of the group's buffers hold the sinks' values, until the update.
  const PassList& compute_sinks(bool has_row) {
    run(sinks_.at(has_row ? 1 : 0));
    return has_row ? passes_.recorded : passes_.quiet;
  }
  void update(bool has_row) { run(updates_.at(has_row ? 1 : 0)); }

 private:
  using Actions = std::vector<std::function<void()>>;

  /// A list of actions that is being written.
  struct Draft {
    Actions actions{};
    bool in_sample = false;
    std::set<int> tables_pointed{};
    /// Of the pass in hand.
    std::set<int> scratch_in_use{};
  };

  static void run(const Actions& actions) {
    for (const std::function<void()>& action : actions) action();
  }

  Actions actions_for(std::span<const Pass> passes, bool in_sample = false);
  int table_for(Located value, Draft& draft);
  int scratch_table(int length, Draft& draft);
  /// A table whose first pointer leads to all instances, as in a buffer of this length.
  int flat_table(Located value, int length, Draft& draft);
  [[nodiscard]] bool is_same_for_all(Located value) const;
  void add_copy(int from, int from_length, int to, int length, Draft& draft);
  void add_sum(int from, Located sum, int length, Draft& draft);
  void add_copies(const Pass& pass, Draft& draft);
  Operand operand_for(Located value, int length, Draft& draft);
  void add_chain(const Pass& pass, Draft& draft);
  void add_operation(const Pass& pass, Draft& draft);
  void add_samples(const Pass& pass, Draft& draft);

  const Ensemble& ensemble_;
  LoopKernels<Real> kernels_;
  Passes passes_;
  Group<Real> group_;
  FixedNumbers fixed_{{}, sizeof(Real)};
  std::vector<std::vector<Instruction>> chains_;
  std::vector<int> chain_lengths_, scratch_buffers_;
  std::optional<MachineCode> code_;
  std::vector<Real> literals_;
  std::shared_ptr<char> spills_;
  Frame frame_;
  Actions start_;
  std::array<Actions, 2> sinks_, updates_;
};

}  // namespace jostle::cpu
