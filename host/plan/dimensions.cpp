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
    for (const char* name : {"x", "v", "g", "grad"}) shapes_[name] = kLikeX;
    for (const auto& [name, array] : study.data) shapes_[name] = {static_cast<int>(array.columns())};
    for (const auto& [name, param] : study.param) shapes_.erase(name);
    for (const Axis& axis : study.sweep) shapes_[axis.name] = {};
    for (const auto& [name, start] : study.state) shapes_[name] = {};
    for (const auto& [name, start] : study.state) {
      if (!start.empty()) shapes_[name] = shape_of(syntax_of("state", start));
    }
    for (const auto& [option, text] : expressions_of(study)) {
      const Shape shape = shape_of(syntax_of(option, text));
      if (option == "gradient" || find_setting(option) != nullptr) meet(kLikeX, shape);
    }
  }

  /// The least that the indices allow, and the length of the first array that x meets, or 0.
  int by_indices = 1, by_arrays = 0;
  bool uses_index = false;

 private:
  struct Shape {
    int length = 1;
    /// Whether the length is counted from that of x, as in x[1:], where it is -1.
    bool adds_to_x = false;
    /// Of a matrix.
    int rows = 0, columns = 0;
  };
  static constexpr Shape kLikeX{0, true, 0, 0};

  Shape meet(Shape a, Shape b) {
    if (a.adds_to_x == b.adds_to_x) return {std::max(a.length, b.length), a.adds_to_x};
    const Shape open = a.adds_to_x ? a : b;
    const Shape known = a.adds_to_x ? b : a;
    if (known.length <= 1) return open;
    if (by_arrays == 0) by_arrays = known.length - open.length;
    return {known.length};
  }

  Shape shape_of_whole(const std::string& name) {
    if (shapes_.contains(name)) return shapes_[name];
    if (!study_.param.contains(name)) {
      uses_index = uses_index || name == "i";
      return name == "i" ? kLikeX : Shape{};
    }
    // Set first, since params may go round in a circle.
    Shape& shape = shapes_[name];
    const Param::Value& value = study_.param.at(name).value();
    if (const auto* text = std::get_if<std::string>(&value)) shape = shape_of(syntax_of_("param", *text));
    if (const auto* array = std::get_if<Array>(&value)) {
      if (is_vector(*array)) shape.length = static_cast<int>(array->values().size());
      if (is_matrix(*array)) {
        shape.rows = static_cast<int>(array->rows());
        shape.columns = static_cast<int>(array->columns());
      }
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
    if (first < 0) return {token.slice_end ? 1 : -first};
    const Shape whole = token.text == "z" || token.text == "u" ? kLikeX : shape_of_whole(token.text);
    return {whole.length - first + token.slice_end.value_or(0), whole.adds_to_x};
  }

  Shape shape_of_operation(const Token& token, std::span<const Shape> arguments) {
    const std::string& name = token.text;
    if (name == "@" && arguments[0].columns > 0) {
      meet({arguments[0].columns}, arguments[1]);
      return {arguments[0].rows};
    }
    if (name == "@" && arguments[1].columns > 0) {
      meet({arguments[1].rows}, arguments[0]);
      return {arguments[1].columns};
    }
    Shape shape = name == "g" || name == "grad" || name == "loss" ? kLikeX : Shape{};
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
      if (token.kind == Token::Kind::binding) shapes_[token.text] = arguments[0];
      stack.resize(stack.size() - token.arguments);
      if (token.kind < Token::Kind::assignment) stack.push_back(shape);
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
  if (found.uses_index && dimensions == 1 && listed == 0 && study.dimensions == 0 && !study.functor)
    refuse("i is 0, 1, 2... as long as x, and nothing says how long that is; give dimensions");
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
