// What the names in a study's expressions stand for.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/expression/bind.hpp"
#include "host/plan/constants.hpp"
#include "host/plan/recording.hpp"

namespace jostle {

/// One value for each coordinate or, above 16, one for all, which may be a number that they share.
using Coordinates = Entries;

/// Where a text stands. Each place has draws of its own, and a preset does not see the user's params. Only a sample,
/// which is the loss or the gradient, sees the data.
enum class Place : std::uint8_t { elsewhere, sample, start, rule, preset };

class Symbols {
 public:
  /// Parses every expression of the study, which tells how many coordinates it has.
  Symbols(const Study& study, Recording& recording);
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols() = default;

  Tape& tape() { return tape_; }
  [[nodiscard]] const Coordinates& position() const { return defined_.at("x"); }
  Value draw(model::Law law, model::Purpose purpose, int index, int length = 1);
  [[nodiscard]] bool has_samples() const { return has_samples_; }

  Value number(double value) { return constants_.number(value); }
  /// Each of its entries must obey the rule, if the host can tell.
  void require(std::string_view name, Rule rule, Value value);
  /// A setting's values, fused and with its rule on record. Empty if the study does not give it.
  Coordinates setting(const std::string& name);
  [[nodiscard]] std::vector<std::string> given_settings() const;
  /// Makes a name known to the expressions that are read from now on.
  void define(const std::string& name, Coordinates values) { defined_[name] = std::move(values); }

  const Syntax& syntax_of(std::string_view option, const std::string& text);
  /// These names, and the params.
  Scope scope(std::vector<std::string> names, Place place = Place::elsewhere);
  /// Simplified but not yet fused. A list must have an entry for each coordinate.
  Quantity read(const Syntax& syntax, const Scope& scope);
  Value read_one(const Syntax& syntax, const Scope& scope);

  /// A misspelt param or sweep would otherwise do nothing, silently.
  void check_all_params_used() const;

 private:
  void check_length(std::string_view option, std::size_t entries) const;
  Coordinates values_of(std::string_view name, const SettingField& field);
  Quantity look_up(const Syntax& syntax, const Token& token, Place place);
  Quantity param(const Syntax& syntax, const Token& token);
  void refuse_circle(const Syntax& syntax, const Token& token) const;
  Quantity look_up_draw(const Syntax& syntax, const Token& token, Place place);
  Quantity look_up_setting(const Syntax& syntax, const Token& token, Place place);
  [[nodiscard]] const Coordinates& definition(const Syntax& syntax, const Token& token) const;
  Quantity at_point(const Syntax& syntax, const Token& token, const Quantity& point);

  const Study& study_;
  Recording& recording_;
  Tape tape_;
  Constants constants_{tape_, recording_};
  bool has_samples_;
  std::map<std::pair<std::string, std::string>, Syntax> parsed_;
  std::map<std::string, Coordinates> defined_;
  std::vector<std::string> being_read_;
  /// An array or an expression is empty until it is first read.
  std::map<std::string, std::optional<Quantity>> params_;
  std::set<std::string> mentioned_;
};

}  // namespace jostle
