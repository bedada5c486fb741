// The tape of a whole study, with the numbers that its inputs stand for.
#pragma once

#include <string>
#include <vector>

#include "host/expression/tape.hpp"
#include "host/study/option_table.hpp"

namespace jostle {

/// What an Op::setting stands for: a fixed number, or the value of a sweep's axis.
struct SettingNumber {
  double value = 0;
  int axis = -1;
};

/// A node that must obey a setting's rule in every cell.
struct Requirement {
  std::string name;
  Rule rule;
  int node;
};

struct Formulas {
  std::vector<Node> nodes;
  std::vector<SettingNumber> numbers;
  std::vector<std::vector<double>> schedules;
  /// Long vectors of params and settings, long matrices, and data.
  std::vector<Array> arrays;
  std::vector<Requirement> requirements;
};

}  // namespace jostle
