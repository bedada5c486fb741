// One step of a study, and all that is observed of it, written on a tape.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/plan/formulas.hpp"
#include "jostle/model/noise.hpp"
#include "jostle/study.hpp"
#include "jostle/version.hpp"

namespace jostle {

/// The integers here are nodes of the tape. The state is x's coordinates, then v's, then the optimiser's own.
struct Recording : Formulas {
  /// A study that an earlier release stored is recorded by the rules of that release.
  int numerics = kNumericsVersion;
  std::vector<model::Draw> draws;

  int dimensions = 1;
  std::vector<int> start;
  /// The literal 0.
  int zero = -1;
  /// The state after the update.
  std::vector<int> next;
  int stop = -1;
  std::vector<int> observables, averages;
  std::vector<std::string> observable_names, average_names;
  std::vector<int> gradient;
  /// By name, each coordinate of the settings that the study has.
  std::map<std::string, std::vector<int>, std::less<>> settings;
  /// Those of the user's draws, such as z[1], that do not reach the gradient.
  std::vector<std::string> idle_draws;
};

/// Takes a resolved study, and fills in its `noise`.
Recording record(Study& study, int numerics);

}  // namespace jostle
