#include "host/backends/cuda/compiler/team_layout.hpp"

#include <algorithm>
#include <set>

#include "jostle/model/reductions.hpp"
#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// What every card gives a block without being asked.
constexpr std::int64_t kSharedBytesOfABlock = 48 << 10;

/// The buffers and the inputs whose entries pass between members.
struct Exchanged {
  std::set<int> buffers, inputs;

  void add(const Program& program, const std::vector<Pass>& passes, int team) {
    for (const Pass& pass : passes) {
      add(program, pass.body, team);
      if (pass.kind != Pass::Kind::operation) continue;
      const Op op = program.nodes[pass.nodes[0]].op;
      if (model::is_reduction(op) && team <= kWarpSize) continue;
      for (const Located in : pass.in) in.buffer >= 0 ? buffers.insert(in.buffer) : inputs.insert(in.node);
      if (op == Op::matrix_product || op == Op::transposed_product) buffers.insert(pass.out[0].buffer);
    }
  }
};

std::int64_t in_whole_lines(std::int64_t entries) { return divide_up(entries, kWarpSize) * kWarpSize; }

}  // namespace

TeamLayout::TeamLayout(const Ensemble& ensemble, int team_size)
    : passes(divide_into_passes(ensemble, [](Op) { return true; })),
      team(team_size),
      threads_per_block(team > kWarpSize ? team : kThreadsPerBlock) {
  Exchanged exchanged;
  for (const PassList* list : {&passes.start, &passes.quiet, &passes.recorded})
    exchanged.add(ensemble, list->passes, team);
  const std::int64_t real_bytes = ensemble.single ? sizeof(float) : sizeof(double);
  const auto place = [&](std::int64_t bytes) -> Home {
    bytes = divide_up(bytes, 8) * 8;
    if ((shared_bytes + bytes) * (threads_per_block / team) < kSharedBytesOfABlock)
      return {Home::Memory::shared, std::exchange(shared_bytes, shared_bytes + bytes)};
    return {Home::Memory::global, std::exchange(global_bytes, global_bytes + divide_up(bytes, 128) * 128)};
  };
  const auto is_private = [&](int length, bool is_exchanged) {
    return length == 1 || (!is_exchanged && length <= kMostPrivateEntries * team);
  };
  const int longest = std::ranges::max(ensemble.nodes, {}, &Node::length).length;
  results = place(team > kWarpSize ? divide_up(longest, model::kRunLength) * real_bytes : 0);
  for (int buffer = 0; buffer < std::ssize(passes.buffers); ++buffer) {
    const int length = passes.buffers[buffer].length;
    buffers.push_back(is_private(length, exchanged.buffers.contains(buffer)) ? Home{} : place(length * real_bytes));
  }
  for (int id = 0; id < std::ssize(ensemble.nodes); ++id) {
    const Node& node = ensemble.nodes[id];
    if (node.op != Op::draw && node.op != Op::start_draw) continue;
    draws[id] = is_private(node.length, exchanged.inputs.contains(id))
                    ? Home{}
                    : place(node.length * std::int64_t{sizeof(model::Words)});
  }
}

std::vector<std::int64_t> matrix_offsets(const Ensemble& ensemble) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t i = 0; i < ensemble.matrices.size(); ++i)
    offsets.push_back(offsets.back() +
                      (ensemble.matrices[i] ? in_whole_lines(std::ssize(ensemble.formulas.arrays[i].values())) : 0));
  return offsets;
}

ArrayOffsets::ArrayOffsets(const Ensemble& ensemble) : firsts(ensemble.arrays.size()) {
  for (const bool is_shared : {true, false}) {
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      const Node& node = ensemble.formulas.nodes[ensemble.arrays[i]];
      if ((node.depends == 0) != is_shared) continue;
      firsts[i] = shared_entries + entries_per_cell;
      (is_shared ? shared_entries : entries_per_cell) += in_whole_lines(node.length);
    }
  }
}

}  // namespace jostle::cuda
