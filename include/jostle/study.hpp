#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/array.hpp"

namespace jostle {

/// A setting of the model: a number, an expression, one of those for each coordinate, or a table over time.
///
///     .lr = 0.05    .lr = "if(t<10, 0.05, 0.005)"    .lr = Parameter::schedule(rates)
///     .x0 = {1, 2}    .x0 = "[1, 2*a]"    .x0 = "2*u[:]-1"
class JOSTLE_API Parameter {
 public:
  struct Schedule {
    std::vector<double> values;
    bool operator==(const Schedule&) const = default;
  };
  using Value = std::variant<std::monostate, double, std::vector<double>, std::string, Schedule>;

  /// Not set: the study decides.
  Parameter() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Parameter(Number number) : value_(static_cast<double>(number)) {}
  Parameter(std::vector<double> per_coordinate) : value_(std::move(per_coordinate)) {}
  Parameter(std::initializer_list<double> per_coordinate) : value_(std::vector<double>(per_coordinate)) {}
  /// Text that is only a number, or a list of numbers, is stored as such.
  template <std::convertible_to<std::string> Text>
  Parameter(const Text& text) : value_(from_text(text)) {}

  /// values[t] is used by update t, counted from 0, so a study needs `steps` values or more.
  static Parameter schedule(std::vector<double> values) {
    Parameter parameter;
    parameter.value_ = Schedule{std::move(values)};
    return parameter;
  }

  [[nodiscard]] bool is_set() const { return value_.index() != 0; }
  [[nodiscard]] const Value& value() const { return value_; }
  bool operator==(const Parameter&) const = default;

 private:
  static Value from_text(const std::string& text);
  Value value_;
};

/// A named constant: a number, an array, or an expression of `i` and other params.
class JOSTLE_API Param {
 public:
  using Value = std::variant<double, std::string, Array>;

  Param() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Param(Number number) : value_(static_cast<double>(number)) {}
  Param(Array array) : value_(std::move(array)) {}
  Param(const std::vector<double>& vector) : value_(Array(vector)) {}
  /// As on the command line: "0.5", "1/(i+1)", "[1,2]", "[[1,0],[0,1]]" or "@s.npy".
  template <std::convertible_to<std::string> Text>
  Param(const Text& text) : value_(from_text(text)) {}

  /// These throw std::bad_variant_access unless it is one number.
  operator const double&() const { return std::get<double>(value_); }
  operator double&() { return std::get<double>(value_); }

  [[nodiscard]] const Value& value() const { return value_; }
  template <std::same_as<Param> Other>
  bool operator==(const Other& other) const {
    return value_ == other.value_;
  }

 private:
  static Value from_text(const std::string& text);
  Value value_;
};

struct Params : std::map<std::string, Param> {
  using map::map;
  template <std::same_as<double> Number>
  Params(const std::map<std::string, Number>& numbers) : map(numbers.begin(), numbers.end()) {}
};

enum class Precision : std::uint8_t { float64, float32 };
enum class Optimizer : std::uint8_t {
  momentum,
  nesterov,
  qhm,
  adam,
  adamw,
  sgd,
  signsgd,
  rmsprop,
  lion,
  langevin,
  baoab
};
enum class Distribution : std::uint8_t { normal, uniform, student, stable };
enum class Order : std::uint8_t { replace, reshuffle, once, cyclic };

struct Interval {
  double low = 0;
  double high = 0;
};

struct NamedExpression {
  std::string name;
  /// If empty, the name is the expression, or a state starts at 0.
  std::string expression{};
};

/// One axis of a sweep: a setting or a param, and the values that it takes.
struct Axis {
  std::string name;
  std::vector<double> values{};
};

/// `count` values from `first` to exactly `last`, with the bits that `first:last:count` has on the command line.
JOSTLE_API std::vector<double> linear_range(double first, double last, std::int64_t count);
JOSTLE_API std::vector<double> log_range(double first, double last, std::int64_t count);

struct HistogramSpec {
  /// The name of an observable.
  std::string name;
  /// If absent, each cell takes its range from a pilot run of trajectories 0 to 4095, or 0 to 63 above 16 coordinates.
  std::optional<Interval> range{};
  std::int64_t bins = 64;
  bool log = false;
};

/// Counts over every step after the burn-in, of one quantity or of two together. Each needs a range, and its name may
/// also be an expression.
struct DensitySpec {
  HistogramSpec x;
  std::optional<HistogramSpec> y{};
};

struct CorrelationSpec {
  /// An observable, or an expression.
  std::string name;
  /// The longest, in steps.
  std::int64_t lags = 0;
};

/// A gradient written in C++: see jostle/functor.hpp.
struct CompiledGradient;

/// Everything that decides the answer. docs/reference.md describes each field; new ones are only ever appended.
struct Study {
  Parameter lr = 0.05;
  Parameter beta = 0.9;
  /// If not set: 0.5, or 0 when the loss, the gradient or the update rule draws its own `z` or `u`.
  Parameter noise{};
  Parameter x0 = 5.0;
  Parameter v0 = 0.0;
  /// Of the built-in loss, curvature * x^2 / 2. If not set: 2.
  Parameter curvature{};
  std::int64_t steps = 50;
  std::int64_t trajectories = 1'000'000;
  std::int64_t first_trajectory = 0;
  std::uint64_t seed = 0;
  std::int64_t record_every = 1;
  Precision precision = Precision::float64;

  std::string loss{};
  std::string gradient{};
  std::shared_ptr<const CompiledGradient> functor{};
  Params param{};
  Parameter x0_spread{};

  Optimizer optimizer = Optimizer::momentum;
  Parameter dampening{};
  Parameter weight_decay{};
  Parameter nu{};
  Parameter beta2{};
  Parameter eps{};
  bool amsgrad = false;
  Parameter clip{};
  std::optional<Interval> bounds{};

  Distribution distribution = Distribution::normal;
  Parameter dof{};
  Parameter alpha{};

  std::vector<NamedExpression> observe{};
  std::vector<Axis> sweep{};
  bool zip = false;
  /// An expression, or several exits parted by ';', each of which may have a name: "left = x<-1; right = x>1".
  std::string stop{};
  std::vector<HistogramSpec> histogram{};
  std::vector<double> quantiles{};
  std::vector<NamedExpression> average{};
  std::int64_t burn_in = 0;

  /// The memory of an update rule besides x and v: each name with its start.
  std::vector<NamedExpression> state{};
  /// Statements that take the place of `optimizer`, such as "v = beta*v + g; x -= lr*v".
  std::string update{};
  /// The length of x. If 0, it follows from the lists and indices in the study.
  std::int64_t dimensions = 0;
  Parameter temperature{};
  Parameter friction{};

  /// The name of an exit whose probability is to be estimated by multilevel splitting.
  std::string rare{};
  /// How near a trajectory is to that exit. If empty, it follows from the exit's comparison.
  std::string score{};

  /// In the loss and the gradient, each name is one row. All have the same number of rows.
  std::map<std::string, Array> data{};
  /// The samples that each gradient is the mean of: a whole number, or "all". If not set: 1.
  Parameter batch{};
  Order order = Order::replace;

  /// The steps that have a row, in place of `record_every`. The first and the last always do.
  std::vector<std::int64_t> record{};
  std::vector<DensitySpec> density{};
  std::vector<CorrelationSpec> correlate{};
  /// Each cell of the sweep has noise of its own, so that their errors may be added.
  bool independent = false;
};

}  // namespace jostle
