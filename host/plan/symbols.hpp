// What the names in a study's expressions stand for.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/expression/bind.hpp"
#include "host/plan/recording.hpp"

namespace jostle {

/// One value for each coordinate.
using Coordinates = std::vector<Value>;

class Symbols {
 public:
  /// Parses every expression of the study, which tells how many coordinates it has.
  Symbols(const Study& study, Recording& recording);
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols() = default;

  Tape& tape() { return tape_; }
  Value time() { return tape_.input(Op::time, 0, kOnTime); }
  /// Group 0 is x, group 1 is v, and the optimiser's own state follows.
  Coordinates state(int group);
  Value draw(model::Law law, model::Purpose purpose, int index);

  /// A run-time number, so that changing it changes no kernel. `axis` sweeps it, unless it is -1.
  Value number(double value, int axis);
  /// A setting's values, fused and with its rule on record. Empty if the study does not give it.
  Coordinates setting(const std::string& name);
  [[nodiscard]] std::vector<std::string> given_settings() const;
  /// Makes a name known to the expressions that are read from now on.
  void define(const std::string& name, Coordinates values) { defined_[name] = std::move(values); }

  /// The entries of an expression that may use these names and the params, simplified but not yet fused.
  std::vector<Value> read(std::string_view option, const std::string& text, std::vector<std::string> names);
  /// The same, repeated for each coordinate unless it is a list.
  Coordinates read_coordinates(std::string_view option, const std::string& text, std::vector<std::string> names);
  Value read_one(std::string_view option, const std::string& text, std::vector<std::string> names);

  /// A misspelt param or sweep would otherwise do nothing, silently.
  void check_all_params_used() const;

 private:
  const Syntax& syntax_of(std::string_view option, const std::string& text);
  void count_coordinates(std::string_view option, const std::string& text);
  [[nodiscard]] Coordinates for_each_coordinate(std::string_view option, std::vector<Value> entries,
                                                bool is_list) const;
  Coordinates values_of(std::string_view name, const SettingField& field);
  void check_use_of_setting(const Syntax& syntax, const Token& token) const;
  Value look_up(const Syntax& syntax, const Token& token);

  const Study& study_;
  Recording& recording_;
  Tape tape_;
  std::map<std::pair<std::string, std::string>, Syntax> parsed_;
  std::map<std::string, Coordinates> defined_, settings_;
  std::vector<std::string> being_read_;
  std::map<std::string, Value> params_;
  std::set<std::string> mentioned_;
};

}  // namespace jostle
