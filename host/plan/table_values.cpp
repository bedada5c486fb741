#include "host/plan/table_values.hpp"

#include <algorithm>
#include <map>

#include "host/expression/whole_vectors.hpp"
#include "host/plan/requirements.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kMostLanes = 256;

struct Lane {
  std::int64_t cell, tick;
};

void fill_input(const Ensemble& ensemble, const Node& node, std::span<const Lane> lanes, double* out) {
  if (node.op == Op::time) {
    std::ranges::transform(lanes, out, [](Lane lane) { return static_cast<double>(lane.tick); });
  } else if (node.op == Op::schedule) {
    // The last tick makes no update, but an observable may name the setting there.
    const std::vector<double>& table = ensemble.formulas.schedules[node.index];
    std::ranges::transform(lanes, out, [&](Lane lane) { return table[std::min(lane.tick, std::ssize(table) - 1)]; });
  } else if (node.op == Op::literal || node.depends == 0) {
    std::fill_n(out, lanes.size(), node.op == Op::literal ? node.literal : ensemble.formulas.numbers[node.index].value);
  } else {
    const auto& [values, repeat] = ensemble.axes[ensemble.formulas.numbers[node.index].axis];
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      out[i] =
          i > 0 && lanes[i].cell == lanes[i - 1].cell ? out[i - 1] : values[lanes[i].cell / repeat % values.size()];
    }
  }
}

/// A number that is taken from a long vector. No such vector changes with t.
void fill_from_vector(const Ensemble& ensemble, int id, std::span<const Lane> lanes, double* out, ApplyToLanes apply) {
  const bool varies = ensemble.formulas.nodes[id].depends != 0;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const bool is_new = i == 0 || (varies && lanes[i].cell != lanes[i - 1].cell);
    out[i] = is_new ? entries_of(ensemble, id, lanes[i].cell, apply)[0] : out[i - 1];
  }
}

}  // namespace

std::vector<double> entries_of(const Ensemble& ensemble, int vector, std::int64_t cell, ApplyToLanes apply) {
  const Formulas& formulas = ensemble.formulas;
  std::map<int, std::vector<double>> values;
  for (const int id : needed_by(formulas.nodes, {&vector, 1})) {
    const Node& node = formulas.nodes[id];
    std::vector<double>& out = values[id] = std::vector<double>(node.length);
    if (node.op == Op::array) {
      std::ranges::copy(formulas.arrays[node.index].values(), out.begin());
    } else if (node.used().empty()) {
      fill_input(ensemble, node, std::array{Lane{cell, 0}}, out.data());
    } else if (model::works_by_entry(node.op)) {
      std::array<std::vector<double>, 3> in;
      for (std::size_t i = 0; i < in.size(); ++i) {
        in.at(i) = values[node.operands.at(i < node.used().size() ? i : 0)];
        in.at(i).resize(node.length, double{in.at(i)[0]});
      }
      apply(node.op, out.data(), in[0].data(), in[1].data(), in[2].data(), node.length);
    } else {
      const bool has_matrix = node.op == Op::matrix_product || node.op == Op::transposed_product;
      evaluate_whole<double>(node, values[node.operands[0]],
                             has_matrix ? formulas.arrays[node.index].values() : values[node.operands[1]], out);
    }
  }
  return std::move(values[vector]);
}

std::vector<double> tabulate(const Ensemble& ensemble, std::span<const int> nodes, Span cells, Span ticks,
                             ApplyToLanes apply) {
  if (nodes.empty()) return {};
  const std::vector<Node>& tape = ensemble.formulas.nodes;
  const std::vector<int> order = needed_by(tape, nodes);
  const std::int64_t total = cells.size() * ticks.size();
  const std::int64_t width = std::min(total, kMostLanes);
  std::vector<double> work(order.size() * width);
  std::vector<double*> values(tape.size());
  for (std::size_t i = 0; i < order.size(); ++i) values[order[i]] = &work[i * width];

  std::vector<double> table(total * nodes.size());
  std::vector<Lane> lanes;
  Lane next{cells.begin, ticks.begin};
  for (std::int64_t first = 0; first < total; first += width) {
    lanes.resize(std::min(width, total - first));
    for (Lane& lane : lanes) {
      lane = next;
      if (++next.tick == ticks.end) next = {next.cell + 1, ticks.begin};
    }
    for (const int id : order) {
      const Node& node = tape[id];
      if (node.length > 1) continue;
      if (!model::works_by_entry(node.op)) {
        node.used().empty() ? fill_input(ensemble, node, lanes, values[id])
                            : fill_from_vector(ensemble, id, lanes, values[id], apply);
        continue;
      }
      const auto operand = [&](int i) { return node.operands.at(i) < 0 ? nullptr : values[node.operands.at(i)]; };
      apply(node.op, values[id], operand(0), operand(1), operand(2), static_cast<int>(lanes.size()));
    }
    for (std::size_t n = 0; n < nodes.size(); ++n) {
      for (std::size_t i = 0; i < lanes.size(); ++i) table[(first + i) * nodes.size() + n] = values[nodes[n]][i];
    }
  }
  return table;
}

std::vector<double> tabulate_timed(const Ensemble& ensemble, Span cells, Span ticks, ApplyToLanes apply) {
  if (ensemble.timed.empty()) return {};
  if (!ensemble.timed_varies_by_cell) cells = {0, 1};
  std::vector<int> nodes = ensemble.timed;
  nodes.append_range(scheduled_nodes(ensemble));
  std::vector<double> values = tabulate(ensemble, nodes, cells, ticks, apply);
  check_scheduled_values(ensemble, cells, ticks, values);
  std::size_t kept = 0;
  for (std::size_t first = 0; first < values.size(); first += nodes.size()) {
    for (std::size_t i = 0; i < ensemble.timed.size(); ++i) values[kept++] = values[first + i];
  }
  values.resize(kept);
  return values;
}

}  // namespace jostle
