#include "host/plan/dimensions.hpp"

#include <algorithm>
#include <map>

#include "host/expression/tape.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/support/text.hpp"
#include "jostle/compiled_gradient.hpp"

namespace jostle {
namespace {

/// Goes through the expressions with lengths in place of values.
class LengthFinder {
 public:
  LengthFinder(const Study& study, const ParseOption& syntax_of) : study_(study), syntax_of_(syntax_of) {
    for (const char* name : {"x", "v", "g", "grad", "i"}) shapes_[name] = {kLikeX};
    for (const auto& [name, array] : study.data) shapes_[name] = {static_cast<int>(array.columns())};
    for (const auto& [name, param] : study.param) shapes_.erase(name);
    for (const auto& [name, start] : study.state) shapes_[name] = {};
    for (const auto& [name, start] : study.state) {
      if (!start.empty()) shapes_[name] = shape_of(syntax_of("state", start));
    }
    for (const auto& [option, text] : expressions_of(study)) {
      const Shape shape = shape_of(syntax_of(option, text));
      if (option == "gradient" || find_setting(option) != nullptr) meet({kLikeX}, shape);
    }
  }

  /// The least that the indices allow, and the length of the first array that x meets, or 0.
  int by_indices = 1, by_arrays = 0;

 private:
  static constexpr int kLikeX = 0;
  /// Of a slice whose length is not known until that of x is.
  static constexpr int kUnknown = -1;

  struct Shape {
    int length = 1;
    /// Of a matrix, whose `length` is its rows.
    int columns = 0;
  };

  Shape meet(Shape a, Shape b) {
    if (a.length == 1 || b.length == 1) return {a.length == 1 ? b.length : a.length};
    const auto [least, most] = std::minmax(a.length, b.length);
    if (least == kLikeX && by_arrays == 0 && a.columns + b.columns == 0) by_arrays = most;
    return {most};
  }

  Shape shape_of_whole(const std::string& name) {
    if (shapes_.contains(name) || !study_.param.contains(name)) return shapes_.contains(name) ? shapes_[name] : Shape{};
    // Set first, since params may go round in a circle.
    Shape& shape = shapes_[name];
    const Param::Value& value = study_.param.at(name).value();
    if (const auto* text = std::get_if<std::string>(&value)) shape = shape_of(syntax_of_("param", *text));
    if (const auto* array = std::get_if<Array>(&value)) {
      shape = {static_cast<int>(array->rows()), static_cast<int>(array->columns())};
      if (!is_matrix(*array)) shape = {static_cast<int>(array->values().size())};
    }
    return shape;
  }

  Shape shape_of_name(const Syntax& syntax, const Token& token) {
    const int first = token.index.value_or(0);
    if (token.text == "x" && token.has_brackets()) {
      const int needed = std::max({first + 1, -first, std::abs(token.slice_end.value_or(0))});
      if (needed > kMostDimensions)
        syntax.refuse_at(token.offset, fmt::format("the limit is {} coordinates, x[0] to x[{}]", kMostDimensions,
                                                   kMostDimensions - 1));
      by_indices = std::max(by_indices, needed);
    }
    if (!token.is_slice) return token.index ? Shape{} : shape_of_whole(token.text);
    if (token.slice_end && (first < 0) == (*token.slice_end < 0)) return {std::max(*token.slice_end - first, 1)};
    if (first != 0 || token.slice_end) return {kUnknown};
    return token.text == "z" || token.text == "u" ? Shape{kLikeX} : shape_of_whole(token.text);
  }

  Shape shape_of_operation(const Token& token, std::span<const Shape> arguments) {
    const std::string& name = token.text;
    if (name == "@" && arguments[0].columns > 0) {
      meet({arguments[0].columns}, arguments[1]);
      return {arguments[0].length};
    }
    if (name == "@" && arguments[1].columns > 0) {
      meet({arguments[1].length}, arguments[0]);
      return {arguments[1].columns};
    }
    Shape shape{name == "g" || name == "grad" || name == "loss" ? kLikeX : 1};
    for (const Shape argument : arguments) shape = meet(shape, argument);
    const bool folds = arguments.size() == 1 && (name == "min" || name == "max" || name == "logsumexp");
    const bool gives_number = std::ranges::contains(std::array{"sum", "mean", "dot", "norm", "loss", "@"}, name);
    return folds || gives_number ? Shape{} : shape;
  }

  Shape shape_of(const Syntax& syntax) {
    std::vector<Shape> stack;
    for (const Token& token : syntax.tokens) {
      const std::span arguments = std::span(stack).last(token.arguments);
      Shape shape;
      if (token.kind == Token::Kind::name) shape = shape_of_name(syntax, token);
      if (token.kind == Token::Kind::function || token.kind == Token::Kind::operation)
        shape = shape_of_operation(token, arguments);
      if (token.kind == Token::Kind::assignment) {
        shape = meet(shape_of_name(syntax, token), arguments[0]);
        if (!token.has_brackets() && token.text != "x" && token.text != "v") shapes_[token.text] = shape;
      }
      stack.resize(stack.size() - token.arguments);
      stack.push_back(shape);
    }
    if (syntax.is_list && syntax.option != "param") by_indices = std::max(by_indices, syntax.entries);
    return syntax.is_list ? Shape{syntax.entries} : (stack.empty() ? Shape{} : stack.back());
  }

  const Study& study_;
  const ParseOption& syntax_of_;
  std::map<std::string, Shape> shapes_;
};

}  // namespace

int find_dimensions(const Study& study, const ParseOption& syntax_of) {
  const LengthFinder found(study, syntax_of);
  std::int64_t listed = 0;
  for (const StudyOption& option : study_option_table()) {
    const auto* field = std::get_if<SettingField>(&option.field);
    const auto* list = field == nullptr ? nullptr : std::get_if<std::vector<double>>(&(study.*field->member).value());
    if (list == nullptr) continue;
    listed = std::max(listed, std::ssize(*list));
    const bool may_be_schedule = field->in_time && std::ssize(*list) == study.steps && study.steps > kMostWrittenOut;
    if (may_be_schedule && study.dimensions == 0) {
      refuse(
          "{} lists {} values, as many as there are steps. For one at each step, use a Schedule; for that many "
          "coordinates, give dimensions too",
          option.about.name, list->size());
    }
  }
  std::int64_t dimensions = std::max<std::int64_t>(listed, found.by_indices);
  if (listed == 0 && study.dimensions == 0) dimensions = std::max<std::int64_t>(dimensions, found.by_arrays);
  if (study.dimensions > 0) {
    if (dimensions > study.dimensions)
      refuse("dimensions is {}, and the study's lists and indices need {}", study.dimensions, dimensions);
    if (study.functor && study.functor->dimensions != study.dimensions)
      refuse("dimensions is {}, and the functor has {}", study.dimensions, study.functor->dimensions);
    dimensions = study.dimensions;
  }
  if (study.functor) {
    if (dimensions > study.functor->dimensions)
      refuse("the study has {} coordinates, and its functor has {}", dimensions, study.functor->dimensions);
    dimensions = study.functor->dimensions;
  }
  const int most = study.functor ? kMostFunctorDimensions : kMostDimensions;
  if (dimensions > most) refuse("the study has {} coordinates; the limit is {}", dimensions, most);
  return static_cast<int>(dimensions);
}

}  // namespace jostle
