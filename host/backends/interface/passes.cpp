#include "host/backends/interface/passes.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace jostle {
namespace {

/// Computes each value once, and as late as it can, which leaves the fewest to be stored between loops.
class Scheduler {
 public:
  /// With `outer`, it schedules one sample, and finds there whatever is the same for all.
  Scheduler(const Program& program, bool (*fits_in_loop)(Op), std::vector<PassBuffer>& buffers,
            const std::vector<int>& outputs, const Scheduler* outer = nullptr)
      : program_(program),
        nodes_(program.nodes),
        fits_in_loop_(fits_in_loop),
        buffers_(buffers),
        outer_(outer),
        outputs_(outputs.begin(), outputs.end()) {
    for (const int id : needed_by(nodes_, outputs)) {
      for (const int operand : nodes_[id].used()) readers_[operand].push_back(id);
    }
  }

  /// Each in a buffer, even if it is an input.
  std::vector<int> buffers_for(const std::vector<int>& ids) {
    compute(ids);
    std::vector<Located> copies;
    std::vector<int> found;
    for (const int id : ids) {
      found.push_back(locate(id).buffer >= 0 ? locate(id).buffer : add_buffer(id));
      if (locate(id).buffer < 0) copies.push_back({id, found.back()});
    }
    write(copies);
    return found;
  }

  void write_slots(const std::vector<int>& ids) {
    std::vector<Located> copies;
    std::vector<Located> outputs;
    for (int slot = 0; slot < std::ssize(ids); ++slot) {
      const int id = ids[slot];
      if (nodes_[id].op == Op::state && program_.slot_at(nodes_[id].index) == slot) continue;
      outputs.push_back({id, slot});
      // Two slots may swap.
      if (nodes_[id].op == Op::state) copies.push_back({id, add_buffer(id)});
    }
    write(copies);
    for (const Located copy : copies) buffer_of_[copy.node] = copy.buffer;
    write(outputs);
  }

  std::vector<Pass> passes;

 private:
  [[nodiscard]] bool is_outer(int id) const { return outer_ != nullptr && !nodes_[id].varies_by_sample(); }
  [[nodiscard]] bool is_ready(int id) const {
    return nodes_[id].used().empty() || is_outer(id) || buffer_of_.contains(id);
  }
  [[nodiscard]] bool fits(int id) const { return model::works_by_entry(nodes_[id].op) && fits_in_loop_(nodes_[id].op); }

  [[nodiscard]] Located locate(int id) const {
    if (is_outer(id)) return outer_->locate(id);
    if (buffer_of_.contains(id)) return {id, buffer_of_.at(id)};
    return {id, nodes_[id].op == Op::state ? program_.slot_at(nodes_[id].index) : -1};
  }

  int add_buffer(int id) {
    buffers_.push_back({nodes_[id].length, outer_ != nullptr});
    return static_cast<int>(buffers_.size()) - 1;
  }

  /// The nodes that one loop would compute for these, and those that it would read.
  struct Loop {
    std::set<int> computed, read;
  };

  [[nodiscard]] Loop loop_for(std::vector<int> waiting, int length) const {
    Loop loop;
    while (!waiting.empty()) {
      const int id = waiting.back();
      waiting.pop_back();
      if (is_ready(id) || !fits(id) || nodes_[id].length != length) {
        loop.read.insert(id);
      } else if (loop.computed.insert(id).second) {
        waiting.append_range(nodes_[id].used());
      }
    }
    return loop;
  }

  /// What must be there before a node that fits no loop.
  [[nodiscard]] std::vector<int> needs_of(int id) const {
    std::vector<int> needs(std::from_range, nodes_[id].used());
    if (!model::is_mean_of_samples(nodes_[id].op)) return needs;
    for (const int inner : program_.nodes_of_sample(id)) needs.append_range(nodes_[inner].used());
    std::erase_if(needs, [&](int need) { return nodes_[need].varies_by_sample(); });
    return needs;
  }

  void compute(const std::vector<int>& ids) {
    std::set<int> alone;
    std::vector<int> needs;
    std::vector<Located> in_loops;
    for (const int id : ids) {
      if (is_ready(id)) continue;
      if (fits(id)) in_loops.push_back({id});
      if (!fits(id) && alone.insert(id).second) needs.append_range(needs_of(id));
    }
    if (!needs.empty()) compute(needs);
    std::map<Op, std::vector<int>> means;
    for (const int id : alone) {
      if (is_ready(id)) continue;
      model::is_mean_of_samples(nodes_[id].op) ? means[nodes_[id].op].push_back(id) : add_operation(id);
    }
    for (const auto& [op, together] : means) add_samples(together);
    write(in_loops);
  }

  void add_operation(int id) {
    Pass pass{.kind = Pass::Kind::operation, .length = nodes_[id].length, .nodes = {id}};
    for (const int operand : nodes_[id].used()) pass.in.push_back(locate(operand));
    pass.out = {{id, buffer_of_[id] = add_buffer(id)}};
    passes.push_back(std::move(pass));
  }

  void add_samples(const std::vector<int>& means) {
    Pass pass{.kind = Pass::Kind::samples, .nodes = means};
    std::vector<int> terms;
    std::vector<Located> sums;
    for (const int id : means) {
      pass.out.push_back({id, add_buffer(id)});
      terms.push_back(nodes_[id].operands[0]);
      sums.push_back({terms.back(), pass.out.back().buffer});
    }
    Scheduler sample(program_, fits_in_loop_, buffers_, terms, this);
    sample.write(sums);
    pass.body = std::move(sample.passes);
    for (const Located mean : pass.out) buffer_of_[mean.node] = mean.buffer;
    passes.push_back(std::move(pass));
  }

  /// An output without a buffer gets a new one. Numbers come last, since a vector may read a slot that they replace.
  void write(const std::vector<Located>& outputs) {
    std::map<int, std::vector<int>, std::greater<>> by_length;
    for (const Located output : outputs) by_length[nodes_[output.node].length].push_back(output.node);
    std::vector<int> needs;
    for (const auto& [length, ids] : by_length) needs.append_range(loop_for(ids, length).read);
    if (!needs.empty()) compute(needs);
    for (const auto& [length, ids] : by_length) {
      std::vector<Located> of_length = outputs;
      std::erase_if(of_length, [&](Located output) {
        return nodes_[output.node].length != length || (output.buffer < 0 && is_ready(output.node));
      });
      if (!of_length.empty()) add_loop(of_length, length);
    }
  }

  void add_loop(const std::vector<Located>& outputs, int length) {
    std::vector<int> ids;
    Pass pass{.kind = Pass::Kind::by_entry, .length = length};
    for (const Located output : outputs) {
      ids.push_back(output.node);
      if (output.buffer >= 0) pass.out.push_back(output);
    }
    const Loop loop = loop_for(ids, length);
    for (const int id : loop.read) pass.in.push_back(locate(id));
    for (const int id : needed_by(nodes_, ids)) {
      if (!loop.computed.contains(id)) continue;
      pass.nodes.push_back(id);
      const bool has_place = std::ranges::contains(pass.out, id, &Located::node);
      const auto reads_later = [&](int reader) { return !loop.computed.contains(reader); };
      if ((outputs_.contains(id) && !has_place) || std::ranges::any_of(readers_[id], reads_later))
        pass.out.push_back({id, buffer_of_[id] = add_buffer(id)});
    }
    passes.push_back(std::move(pass));
  }

  const Program& program_;
  const std::vector<Node>& nodes_;
  bool (*fits_in_loop_)(Op);
  std::vector<PassBuffer>& buffers_;
  const Scheduler* outer_;
  std::set<int> outputs_;
  std::map<int, std::vector<int>> readers_;
  std::map<int, int> buffer_of_;
};

void for_each_buffer(Pass& pass, const auto& visit) {
  for (std::vector<Located>* list : {&pass.in, &pass.out}) {
    for (Located& located : *list) {
      if (located.buffer >= 0) visit(located.buffer);
    }
  }
  for (Pass& inner : pass.body) for_each_buffer(inner, visit);
}

/// Lets values that are never needed at the same time share a buffer.
class BufferSharing {
 public:
  BufferSharing(Passes& passes, int slots)
      : own_(passes.buffers), shared_(passes.buffers), new_number_(own_.size(), -1) {
    shared_.resize(slots);
    for (int slot = 0; slot < slots; ++slot) new_number_[slot] = slot;
  }

  void share(PassList& list) {
    std::map<int, std::size_t> last_use;
    const std::array sinks{&list.exits, &list.summed, &list.traced, &list.observed};
    for (const std::vector<int>* buffers : sinks) {
      for (const int buffer : *buffers) last_use[buffer] = std::max<std::size_t>(list.update, 1) - 1;
    }
    number(list.passes, false, last_use);
    const auto renumber = [&](int& buffer) { buffer = new_number_[buffer]; };
    for (Pass& pass : list.passes) for_each_buffer(pass, renumber);
    for (std::vector<int>* buffers : sinks) std::ranges::for_each(*buffers, renumber);
  }

 private:
  void number(std::span<Pass> passes, bool in_sample, std::map<int, std::size_t> last_use) {
    for (std::size_t i = 0; i < passes.size(); ++i)
      for_each_buffer(passes[i], [&](int buffer) { last_use[buffer] = std::max(last_use[buffer], i); });
    std::multimap<std::size_t, int> ends;
    for (std::size_t i = 0; i < passes.size(); ++i) {
      for_each_buffer(passes[i], [&](int buffer) {
        if (new_number_[buffer] >= 0 || own_[buffer].is_per_sample != in_sample) return;
        const auto spare = free_.extract(own_[buffer]);
        new_number_[buffer] = spare ? spare.mapped() : static_cast<int>(shared_.size());
        if (!spare) shared_.push_back(own_[buffer]);
        ends.emplace(last_use[buffer], buffer);
      });
      number(passes[i].body, true, {});
      while (const auto ended = ends.extract(i)) free_.emplace(own_[ended.mapped()], new_number_[ended.mapped()]);
    }
  }

  std::vector<PassBuffer> own_;
  std::vector<PassBuffer>& shared_;
  std::vector<int> new_number_;
  std::multimap<PassBuffer, int> free_;
};

}  // namespace

Passes divide_into_passes(const Program& program, bool (*fits_in_loop)(Op)) {
  Passes all;
  for (const Slot& slot : program.slots) all.buffers.push_back({slot.length});
  Scheduler start(program, fits_in_loop, all.buffers, program.starts());
  start.write_slots(program.starts());
  all.start.passes = std::move(start.passes);
  for (const bool has_row : {false, true}) {
    PassList& list = has_row ? all.recorded : all.quiet;
    std::vector<int> sinks = program.outputs(has_row);
    Scheduler tick(program, fits_in_loop, all.buffers, sinks);
    sinks.resize(sinks.size() - program.slots.size());
    const std::vector<int> buffers = tick.buffers_for(sinks);
    const auto summed = buffers.begin() + std::ssize(program.exits);
    const auto traced = summed + std::ssize(program.summed);
    const auto observed = traced + std::ssize(program.traced);
    list.exits = {buffers.begin(), summed};
    list.summed = {summed, traced};
    list.traced = {traced, observed};
    list.observed = {observed, buffers.end()};
    list.update = tick.passes.size();
    tick.write_slots(program.nexts());
    list.passes = std::move(tick.passes);
  }
  BufferSharing sharing(all, static_cast<int>(program.slots.size()));
  for (PassList* list : {&all.start, &all.quiet, &all.recorded}) sharing.share(*list);
  return all;
}

}  // namespace jostle
