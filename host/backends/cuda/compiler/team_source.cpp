// Prints a program's passes as the Model of kernels/cuda/team_steps.hpp.
#include <algorithm>
#include <set>

#include "host/backends/cuda/compiler/kernel_source.hpp"
#include "host/backends/cuda/compiler/source_text.hpp"
#include "host/backends/cuda/compiler/team_layout.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

using Memory = TeamLayout::Home::Memory;

class TeamPrinter {
 public:
  TeamPrinter(const Ensemble& ensemble, int team)
      : ensemble_(ensemble), nodes_(ensemble.nodes), layout_(ensemble, team) {}

  [[nodiscard]] const TeamLayout& layout() const { return layout_; }

  std::string members() {
    std::string text = declarations() + numbers_of_state();
    text += method("start(Where& at)", passes_text(passes_.start.passes));
    for (const auto& [name, list] : {std::pair("quiet", &passes_.quiet), {"recorded", &passes_.recorded}}) {
      std::string sinks = passes_text(std::span(list->passes).first(list->update));
      int sink = 0;
      for (const std::vector<int>* buffers : {&list->exits, &list->summed, &list->traced, &list->observed}) {
        for (const int buffer : *buffers) sinks += fmt::format("    sinks[{}] = b{}[0];\n", sink++, buffer);
      }
      text += method(fmt::format("{}_sinks(Where& at, Real* sinks)", name), sinks);
      text +=
          method(fmt::format("{}_update(Where& at)", name), passes_text(std::span(list->passes).subspan(list->update)));
    }
    text += fmt::format(
        "  JOSTLE_DEVICE i64 timed_row(i64 row) {{ return {}; }}\n",
        ensemble_.clock < 0 ? "row" : fmt::format("static_cast<i64>(b{}[0])", ensemble_.slot_at(ensemble_.clock)));
    text += constant("kRunsQuietTicks", coordinates_never_meet());
    return coordinates_never_meet() ? text + quiet_ticks_text() : text;
  }

 private:
  /// What the passes in hand have been given already.
  struct Scope {
    /// C++ for the number of the sample, and for its row.
    std::string sample = "at.tick", row{};
    std::set<int> draws_reached{};
    bool is_in_sample = false, has_row = false;
  };

  static std::string method(std::string_view head, std::string_view body) {
    return fmt::format("  JOSTLE_DEVICE void {} {{\n{}  }}\n", head, body);
  }
  static std::string for_each(int length, std::string_view body) {
    return fmt::format("    Members::for_each<{}>([&](int k, int j) {{\n{}    }});\n", length, body);
  }
  static std::string memory_text(std::string_view type, TeamLayout::Home home) {
    return fmt::format("reinterpret_cast<{}*>(at.{}_memory + {})", type,
                       home.memory == Memory::shared ? "shared" : "global", home.offset);
  }

  [[nodiscard]] std::string sampling_text() const {
    return fmt::format("{{{}, model::RowOrder{{{}}}}}", ensemble_.sampling.rows,
                       static_cast<int>(ensemble_.sampling.order));
  }

  [[nodiscard]] std::string declarations() const {
    const auto own_entries = [&](int length) { return length == 1 ? 1 : divide_up(length, layout_.team); };
    std::string text;
    for (std::size_t i = 0; i < layout_.buffers.size(); ++i) {
      if (layout_.buffers[i].memory == Memory::registers)
        text += fmt::format("  Real b{}[{}];\n", i, own_entries(passes_.buffers[i].length));
    }
    for (const auto& [id, home] : layout_.draws) {
      text += fmt::format("  i64 block{} = -1;\n", id);
      if (home.memory == Memory::registers)
        text += fmt::format("  model::Words words{}[{}];\n", id, own_entries(nodes_[id].length));
    }
    return text;
  }

  [[nodiscard]] std::string numbers_of_state() const {
    std::string body;
    for (int i = 0; i < std::ssize(ensemble_.slots); ++i) {
      const Slot& slot = ensemble_.slots[i];
      body += for_each(slot.length, fmt::format("      visit({}, {} + j, {}, {});\n", buffer_entry(i), slot.first,
                                                slot.is_watched, slot.length > 1 ? "true" : "Members::member() == 0"));
    }
    return "  template <class Visit>\n" + method("for_each_number(Where& at, Visit visit)", body);
  }

  [[nodiscard]] std::string buffer_entry(int buffer) const {
    if (layout_.buffers[buffer].memory != Memory::registers)
      return memory_text("Real", layout_.buffers[buffer]) + "[j]";
    return fmt::format("b{}[{}]", buffer, passes_.buffers[buffer].length == 1 ? "0" : "k");
  }

  [[nodiscard]] std::string draw_entry(int id, std::string_view word) const {
    return fmt::format("draw_from_stored<Real>(model::Draw{}.law, {})", draw_text(ensemble_.draw_of(nodes_[id])), word);
  }

  [[nodiscard]] std::string number_of_draw(int id, const Scope& scope) const {
    return nodes_[id].varies_by_sample() ? scope.sample : "at.tick";
  }

  /// In terms of k and j.
  [[nodiscard]] std::string entry(Located value, const Scope& scope) const {
    if (value.buffer >= 0) return buffer_entry(value.buffer);
    const Node& node = nodes_[value.node];
    switch (node.op) {
      case Op::literal: return literal_text(node.literal);
      case Op::shared: return fmt::format("at.shared({})", node.index);
      case Op::per_cell: return fmt::format("at.per_cell({}, {})", node.index, ensemble_.per_cell_count);
      case Op::timed: return fmt::format("at.timed({}, {})", node.index, ensemble_.timed_count);
      case Op::array:
        return fmt::format("at.array({}, {})[j]", arrays_.firsts[node.index], arrays_.cell_stride(node.index));
      case Op::datum:
        return fmt::format("at.matrix({} + row * {})[{}]", matrices_[node.index] + node.offset,
                           ensemble_.formulas.arrays[node.index].columns(), node.length == 1 ? "0" : "j");
      default:
        const TeamLayout::Home home = layout_.draws.at(value.node);
        const std::string number = number_of_draw(value.node, scope);
        return draw_entry(
            value.node, home.memory == Memory::registers
                            ? fmt::format("word_at(words{}[{}], {})", value.node, node.length == 1 ? "0" : "k", number)
                            : fmt::format("{}[({} & 3) * {} + j]", memory_text("u32", home), number, node.length));
    }
  }

  /// Draws its noise and finds its row, where that has not been done.
  std::string prepare(Located value, Scope& scope) const {
    const Node& node = nodes_[value.node];
    if (value.buffer < 0 && node.op == Op::datum && !std::exchange(scope.has_row, true))
      return fmt::format(
          "    const i64 row = {};\n",
          scope.row.empty() ? fmt::format("at.row_of({}, {})", sampling_text(), scope.sample) : scope.row);
    if (value.buffer >= 0 || !layout_.draws.contains(value.node) || !scope.draws_reached.insert(value.node).second)
      return {};
    const TeamLayout::Home home = layout_.draws.at(value.node);
    std::string body = fmt::format("      const model::Words words = at.draw({}, j, static_cast<u32>(block{}));\n",
                                   draw_text(ensemble_.draw_of(node)), value.node);
    body += home.memory == Memory::registers
                ? fmt::format("      words{}[k] = words;\n", value.node)
                : fmt::format("      for (int i = 0; i < 4; ++i) {}[i * {} + j] = word_at(words, i);\n",
                              memory_text("u32", home), node.length);
    return fmt::format("    if (block{0} != {1} >> 2) {{\n    block{0} = {1} >> 2;\n{2}    }}\n", value.node,
                       number_of_draw(value.node, scope), for_each(node.length, body));
  }

  [[nodiscard]] std::string operations(const Pass& pass) const {
    std::string text;
    for (const int id : pass.nodes) text += fmt::format("      const Real n{} = {};\n", id, operation_text(nodes_[id]));
    return text;
  }

  [[nodiscard]] std::string loop_text(const Pass& pass, const Scope& scope) const {
    std::string body;
    for (const Located in : pass.in) body += fmt::format("      const Real n{} = {};\n", in.node, entry(in, scope));
    body += operations(pass);
    for (const Located out : pass.out)
      body += fmt::format("      {} {} n{};\n", buffer_entry(out.buffer),
                          passes_.is_added_to(out, scope.is_in_sample) ? "+=" : "=", out.node);
    return for_each(pass.length, body);
  }

  [[nodiscard]] std::string whole_operation_text(const Pass& pass, const Scope& scope) const {
    const Node& node = nodes_[pass.nodes[0]];
    const int read = nodes_[node.operands[0]].length;
    const std::string first = entry(pass.in.front(), scope);
    const std::string out = buffer_entry(pass.out[0].buffer);
    const std::string entry_at = fmt::format("[&](int j) -> Real {{ return {}; }}", first);
    std::string text;
    if (model::is_reduction(node.op)) {
      text = fmt::format(
          "    {} = Members::reduce<Op::{}, {}>([&](int k, int j) {{ return Terms<Real>{{{}, {}}}; }}, {});\n", out,
          name_of(node.op), read, first, entry(pass.in.back(), scope), memory_text("Real", layout_.results));
      if (layout_.team <= kWarpSize) return text;
    } else if (node.op == Op::matrix_product || node.op == Op::transposed_product) {
      const Array& matrix = ensemble_.formulas.arrays[node.index];
      text = fmt::format("    Members::{}<{}, {}>(at.matrix({}), {}, {});\n",
                         node.op == Op::matrix_product ? "multiply" : "multiply_transposed", matrix.rows(),
                         matrix.columns(), matrices_[node.index], entry_at,
                         memory_text("Real", layout_.buffers[pass.out[0].buffer]));
    } else {
      const std::string from = node.op == Op::roll ? fmt::format("(j + {}) % {}", read - node.offset, read)
                                                   : fmt::format("j + {}", node.offset);
      text =
          for_each(node.length,
                   fmt::format("      const int from = {};\n      {} = from >= 0 && from < {} ? {}(from) : Real(0);\n",
                               from, out, read, entry_at));
    }
    return fmt::format("    Members::sync();\n{}    Members::sync();\n", text);
  }

  [[nodiscard]] std::string samples_text(const Pass& pass) const {
    const bool of_all_rows = nodes_[pass.nodes[0]].op == Op::data_mean;
    std::string before;
    std::string after;
    for (const Located out : pass.out) {
      before += for_each(nodes_[out.node].length, fmt::format("      {} = -Real(0);\n", buffer_entry(out.buffer)));
      after += for_each(nodes_[out.node].length,
                        fmt::format("      {} /= static_cast<Real>(count);\n", buffer_entry(out.buffer)));
    }
    return fmt::format(
        "    {{\n    const model::Batch batch = model::batch_of_step({}, at.tick, static_cast<int>({}));\n"
        "    const int count = {};\n{}    for (int sample = 0; sample < count; ++sample) {{\n{}    }}\n{}    }}\n",
        sampling_text(), ensemble_.batch < 0 ? "1" : entry({ensemble_.batch}, {}),
        of_all_rows ? std::to_string(ensemble_.sampling.rows) : "batch.size", before,
        passes_text(
            pass.body,
            {.sample = "(batch.first_sample + sample)", .row = of_all_rows ? "sample" : "", .is_in_sample = true}),
        after);
  }

  [[nodiscard]] std::string passes_text(std::span<const Pass> passes) const { return passes_text(passes, {}); }
  [[nodiscard]] std::string passes_text(std::span<const Pass> passes, Scope scope) const {
    std::string text;
    for (const Pass& pass : passes) {
      for (const Located in : pass.in) text += prepare(in, scope);
      if (pass.kind == Pass::Kind::samples) scope.draws_reached.clear();
      text += pass.kind == Pass::Kind::by_entry
                  ? loop_text(pass, scope)
                  : (pass.kind == Pass::Kind::samples ? samples_text(pass) : whole_operation_text(pass, scope));
    }
    return text;
  }

  /// Then an entry can go through all the ticks up to a row in registers, where otherwise it would be in memory.
  [[nodiscard]] bool coordinates_never_meet() const {
    const std::vector<Pass>& passes = passes_.quiet.passes;
    if (passes.size() != 1 || passes_.quiet.update != 0 || ensemble_.has_exit() || !ensemble_.summed.empty() ||
        !ensemble_.traced.empty())
      return false;
    return passes[0].length > kMostPrivateEntries * layout_.team &&
           std::ranges::none_of(passes[0].in, [&](Located in) { return nodes_[in.node].op == Op::datum; });
  }

  [[nodiscard]] std::string quiet_ticks_text() const {
    const Pass& pass = passes_.quiet.passes[0];
    std::string loads;
    std::string draws;
    std::string step;
    std::string stores;
    for (const Located in : pass.in) {
      const Node& node = nodes_[in.node];
      if (layout_.draws.contains(in.node)) {
        loads += fmt::format("      model::Words w{};\n", in.node);
        draws += fmt::format("      w{} = at.draw({}, {}, block);\n", in.node, draw_text(ensemble_.draw_of(node)),
                             node.length == 1 ? "0" : "j");
        step += fmt::format("      const Real n{} = {};\n", in.node,
                            draw_entry(in.node, fmt::format("word_at(w{}, i)", in.node)));
      } else {
        (node.op == Op::timed ? step : loads) += fmt::format("      Real n{} = {};\n", in.node, entry(in, {}));
      }
    }
    step += operations(pass);
    for (const Located out : pass.out) {
      loads += fmt::format("      Real next{};\n", out.buffer);
      step += fmt::format("      next{} = n{};\n", out.buffer, out.node);
      stores += fmt::format("      {} = next{};\n", buffer_entry(out.buffer), out.buffer);
    }
    for (const Located in : pass.in) {
      if (std::ranges::contains(pass.out, in.buffer, &Located::buffer))
        step += fmt::format("      n{} = next{};\n", in.node, in.buffer);
    }
    return method(
        "run_quiet_ticks(Where& at, i64 from, i64 end)",
        for_each(
            pass.length,
            fmt::format(
                "{}      for_each_tick(at, from, end, [&](u32 block) {{\n{}      }}, [&](int i) {{\n{}      }});\n{}",
                loads, draws, step, stores)));
  }

  const Ensemble& ensemble_;
  const std::vector<Node>& nodes_;
  TeamLayout layout_;
  const Passes& passes_ = layout_.passes;
  ArrayOffsets arrays_{ensemble_};
  std::vector<std::int64_t> matrices_ = matrix_offsets(ensemble_);
};

}  // namespace

std::string team_source(const Ensemble& ensemble, int team, bool with_keys) {
  /// With 128 registers each.
  constexpr int kThreadsOfAMultiprocessor = 512;
  TeamPrinter printer(ensemble, team);
  const TeamLayout& layout = printer.layout();
  std::string members = constant("kTeam", team) + constant("kThreads", layout.threads_per_block);
  members += constant("kSharedBytes", layout.shared_bytes);
  members += fmt::format("  static constexpr i64 kGlobalBytes = {};\n", layout.global_bytes);
  members += constant("kExits", ensemble.exits.size());
  members += constant("kSums", ensemble.summed.size());
  members += constant("kTraced", ensemble.traced.size());
  members += constant("kDensityCounters", ensemble.density_counters());
  members += constant("kObservables", ensemble.observed.size());
  members += constant("kHistograms", ensemble.histograms.size());
  members += constant("kCounters", ensemble.counters_per_row());
  members += constant("kKeys", with_keys);
  members += table_text("HistogramLayout", "histogram", ensemble.histograms, histogram_text);
  return fmt::format(R"(#include "kernels/cuda/team_steps.hpp"

namespace jostle::cuda {{
namespace {{
struct Model {{
  using Real = {real};
  using Members = Team<{team}, Real>;
  using Where = Position<{team}, Real, {seed_per_cell}>;
{members}}};
}}  // namespace

extern "C" JOSTLE_TEAM_KERNEL({threads}, {blocks}) void steps(const StepLaunch launch) {{ run_teams<Model>(launch); }}
}}  // namespace jostle::cuda
)",
                     fmt::arg("real", ensemble.single ? "float" : "double"), fmt::arg("team", team),
                     fmt::arg("seed_per_cell", ensemble.has_seed_per_cell),
                     fmt::arg("members", members + printer.members()), fmt::arg("threads", layout.threads_per_block),
                     fmt::arg("blocks", std::max(kThreadsOfAMultiprocessor / layout.threads_per_block, 1)));
}

}  // namespace jostle::cuda
