// One step of a study, and all that is observed of it, written on a tape.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "host/plan/formulas.hpp"
#include "jostle/model/noise.hpp"
#include "jostle/model/sampling.hpp"
#include "jostle/study.hpp"
#include "jostle/version.hpp"

namespace jostle {

/// A named part of the state.
struct Variable {
  std::string name;
  /// Where its numbers are in a state table.
  int first_slot, size;
};

/// The integers here are nodes of the tape.
struct Recording : Formulas {
  /// A study that an earlier release stored is recorded by the rules of that release.
  int numerics = kNumericsVersion;
  std::vector<model::Draw> draws;

  int dimensions = 1;
  /// x, then v if the rule has one, then a preset's own, then the user's.
  std::vector<Variable> variables;
  /// The inputs of kind Op::state, in order, of which a long vector has one; and their starts.
  std::vector<int> state, start;
  /// The literal 0.
  int zero = -1;
  /// The state after the update.
  std::vector<int> next;
  std::vector<int> exits;
  /// Of a rare exit.
  int score = -1;
  std::vector<int> observables, averages, traced;
  std::vector<std::string> observable_names, average_names;
  std::vector<int> gradient;
  /// The size of a batch, or -1 if that is always 1.
  int batch = -1;
  model::Sampling sampling;
  /// By name, each coordinate of the settings that the study has.
  std::map<std::string, std::vector<int>, std::less<>> settings;
  /// Those of the user's draws, such as z[1], that do not reach the gradient.
  std::vector<std::string> idle_draws;

  [[nodiscard]] bool starts_infinite(std::size_t slot) const {
    const Node& node = nodes[start[slot]];
    return std::isinf((node.op == Op::spread ? nodes[node.operands[0]] : node).literal);
  }
  /// A further part of the state, which starts at 0 and stays as it is until its `next` is set.
  Value add_state(Tape& tape, int length = 1);
  [[nodiscard]] bool has_v() const { return variables.size() > 1 && variables[1].name == "v"; }
};

/// Takes a resolved study, and fills in its `noise`.
Recording record(Study& study, int numerics);

}  // namespace jostle
