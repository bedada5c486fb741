#include "host/plan/recording.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "host/expression/algebra.hpp"
#include "host/expression/gradient.hpp"
#include "host/expression/nan_tests.hpp"
#include "host/expression/reductions.hpp"
#include "host/plan/rule.hpp"
#include "host/study/exits.hpp"
#include "host/study/limits.hpp"
#include "host/study/questions.hpp"
#include "host/study/resolve.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/each_of.hpp"
#include "host/support/text.hpp"
#include "jostle/model/distributions.hpp"

namespace jostle {
namespace {

using model::Law;
using model::Purpose;

/// It is 0 where the condition begins to hold, and rises towards there. An `or` has none: its sides need not be on one
/// scale, and the levels would then follow one of them and silently lose the other.
std::optional<Value> score_of_condition(Value condition) {
  if (condition.is(Op::less) || condition.is(Op::less_equal)) return condition.operand(1) - condition.operand(0);
  // A side of `and` may be a test for being other than 0.
  if (condition.is(Op::not_equal) && condition.operand(1).is_literal(0))
    return score_of_condition(condition.operand(0));
  if (!condition.is(Op::min)) return std::nullopt;
  // A test of t alone says nothing of how near the state is.
  for (const int side : {0, 1}) {
    if (!condition.operand(side).node().varies_by_trajectory()) return score_of_condition(condition.operand(1 - side));
  }
  const std::optional<Value> first = score_of_condition(condition.operand(0));
  const std::optional<Value> second = score_of_condition(condition.operand(1));
  return first && second ? std::optional(min(*first, *second)) : std::nullopt;
}

class Recorder {
 public:
  Recorder(Study& study, int numerics)
      : study_(study),
        recording_{{}, numerics},
        symbols_(study, recording_),
        dimensions_(recording_.dimensions),
        values_(value_count(dimensions_)) {}

  Recording record() && {
    const Coordinates of_sample = record_gradient();
    record_batch(of_sample);
    const Coordinates gradient = define_means(Op::batch_mean, of_sample);
    recording_.gradient = each_of(gradient, &Value::id);
    choose_default_noise();
    symbols_.define("g", with_weight_decay(clipped(with_noise(gradient))));
    record_rule(study_, symbols_, recording_);
    record_bounds();
    require_bias_correction_to_exist();
    if (!study_.data.empty()) define_means(Op::data_mean, of_sample);
    record_observations();
    // Every study has these, and they must obey their rules even if its update does not read them.
    for (const char* name : {"lr", "beta"}) setting(name);
    symbols_.check_all_params_used();
    recording_.zero = literal(0).id;
    recording_.nodes = symbols_.tape().nodes();
    return std::move(recording_);
  }

 private:
  Coordinates setting(const char* name) { return symbols_.setting(name); }
  Value literal(double number) { return symbols_.tape().literal(number); }

  Coordinates record_gradient() {
    const auto scope = [&] { return symbols_.scope({"x", "t", "z", "u", "steps"}, Place::sample); };
    Coordinates gradient;
    if (!study_.loss.empty()) {
      const Value loss = symbols_.read_one(symbols_.syntax_of("loss", study_.loss), scope());
      loss_ = algebra::fuse(loss);
      gradient = algebra::gradient(loss, symbols_.position(), recording_.numerics);
    } else if (!study_.gradient.empty()) {
      gradient = bind(symbols_.syntax_of("gradient", study_.gradient), scope(), symbols_.tape()).entries;
      if (length_of(gradient) != dimensions_) {
        refuse("the study has {0} coordinates, so gradient must be a vector, or a list of {0} expressions",
               dimensions_);
      }
      for (Value& entry : gradient) entry = algebra::fuse(entry);
    } else if (study_.functor) {
      for (int i = 0; i < dimensions_; ++i) gradient.push_back(symbols_.tape().input(Op::functor, i, kOnState));
    } else {
      gradient = record_quadratic();
    }
    return gradient;
  }

  Coordinates record_quadratic() {
    choose_default_noise();
    const Coordinates curvature = setting("curvature");
    const Coordinates& x = symbols_.position();
    Coordinates gradient;
    if (dimensions_ > kMostWrittenOut) {
      loss_ = algebra::dot_of({curvature[0] * x[0]}, x) * 0.5;
      return {curvature[0] * x[0]};
    }
    Value twice_loss;
    for (int i = 0; i < dimensions_; ++i) {
      gradient.push_back(curvature[i] * x[i]);
      twice_loss = i == 0 ? gradient[i] * x[i] : fma(gradient[i], x[i], twice_loss);
    }
    loss_ = twice_loss * 0.5;
    return gradient;
  }

  void record_batch(const Coordinates& gradient) {
    if (!study_.data.empty()) {
      recording_.sampling = {
          static_cast<model::u32>(study_.data.begin()->second.rows()),
          takes_all_rows(study_) ? model::RowOrder::cyclic : static_cast<model::RowOrder>(study_.order)};
    }
    const Coordinates batch = setting("batch");
    if (batch.empty()) return;
    if (batch.front() != batch.back() || batch[0].length() > 1) refuse("batch is one number, and not a list");
    if (!symbols_.has_samples()) return;
    if (std::ranges::none_of(gradient, [](Value entry) { return entry.node().varies_by_sample(); }))
      refuse("batch applies only to a loss or a gradient that uses data, z or u; additive noise is drawn once a step");
    if (!has_batches_of_one(study_)) recording_.batch = batch[0].id;
  }

  /// Of `loss` and `grad`, over a batch or over all rows.
  Coordinates define_means(Op mean, Coordinates gradient) {
    if (loss_) symbols_.define("loss", {mean_of_samples(mean, *loss_)});
    for (Value& entry : gradient) entry = mean_of_samples(mean, entry);
    symbols_.define("grad", gradient);
    return gradient;
  }

  Value unit_noise(int i, const Coordinates& shape) {
    const auto draw = [&](Law law, Purpose purpose) {
      return symbols_.draw(law, purpose, i, value_length(dimensions_));
    };
    if (study_.distribution == Distribution::normal) return draw(Law::normal, Purpose::gradient_noise);
    const Value u = draw(Law::uniform, Purpose::gradient_noise);
    if (study_.distribution == Distribution::uniform) return model::centred_uniform(u);
    const Value radius = draw(Law::uniform, Purpose::gradient_noise_radius);
    return study_.distribution == Distribution::student ? model::student(shape[i], u, radius)
                                                        : model::stable(shape[i], u, radius);
  }

  /// A gradient or a rule with draws of its own is spared drawing additive noise, unless that is asked for.
  void choose_default_noise() {
    std::vector<bool> reaches_gradient(recording_.draws.size());
    for (const int id : needed_by(symbols_.tape().nodes(), recording_.gradient)) {
      if (const Node& node = symbols_.tape().nodes()[id]; node.op == Op::draw) reaches_gradient[node.index] = true;
    }
    for (std::size_t i = 0; i < reaches_gradient.size(); ++i) {
      const auto [law, stream] = recording_.draws[i];
      const int index = model::coordinate_of(stream);
      const char* name = law == Law::normal ? "z" : "u";
      if (!reaches_gradient[i]) recording_.idle_draws.push_back(index == 0 ? name : fmt::format("{}[{}]", name, index));
    }
    if (is_given(study_, "noise")) return;
    const std::shared_ptr<const Syntax> rule = rule_of(study_);
    const bool own_draws = recording_.draws.size() > (recording_.numerics > 1 ? recording_.idle_draws.size() : 0) ||
                           !study_.data.empty() || rule->find(Token::Kind::name, "z") != nullptr ||
                           rule->find(Token::Kind::name, "u") != nullptr;
    if (own_draws && study_.distribution != Distribution::normal)
      refuse("distribution shapes the additive noise, so set noise too");
    if (!own_draws) study_.noise = 0.5;
  }

  Coordinates with_noise(Coordinates gradient) {
    if (!is_given(study_, "noise")) return gradient;
    const Coordinates noise = setting("noise");
    const Coordinates shape = setting(study_.distribution == Distribution::student ? "dof" : "alpha");
    for (int i = 0; i < values_; ++i) gradient[i] = fma(noise[i], unit_noise(i, shape), gradient[i]);
    return gradient;
  }

  Coordinates clipped(Coordinates g) {
    const Coordinates clip = setting("clip");
    if (clip.empty()) return g;
    if (clip.front() != clip.back() || clip[0].length() > 1)
      refuse("clip limits the whole gradient's norm, so it is one value and not a list");
    if (dimensions_ == 1) return {min(max(g[0], -clip[0]), clip[0])};
    const auto sum_of_squares = [&] {
      if (dimensions_ > kMostWrittenOut) return algebra::dot_of(g, g);
      Value squares = g[0] * g[0];
      for (int i = 1; i < dimensions_; ++i) squares = fma(g[i], g[i], squares);
      return squares;
    };
    Value largest_scale = literal(1);
    if (recording_.numerics > 1) {
      // Where the squares overflow, the norm is taken again of entries that a power of two has shrunk.
      const bool single = study_.precision == Precision::float32;
      const double largest = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
      const auto [shrink, restore] = algebra::rescaling_for(sum_of_squares(), single);
      for (Value& entry : g) entry = min(max(entry, literal(-largest)), literal(largest)) * shrink;
      largest_scale = restore;
    }
    const Value scale = min(clip[0] / sqrt(sum_of_squares()), largest_scale);
    for (Value& entry : g) entry = entry * scale;
    return g;
  }

  /// A rule that names the weight decay applies it in its own way.
  Coordinates with_weight_decay(Coordinates g) {
    const Coordinates decay = setting("weight_decay");
    if (decay.empty() || rule_reads_setting(study_, "weight_decay")) return g;
    for (int i = 0; i < values_; ++i) g[i] = fma(decay[i], symbols_.position()[i], g[i]);
    return g;
  }

  void require_bias_correction_to_exist() {
    if (!is_adam_or_adamw(study_)) return;
    constexpr Rule kAdamBeta{"below 1 for Adam", 0, kLargestBelowOne};
    for (const Value beta : setting("beta")) symbols_.require("beta", kAdamBeta, beta);
  }

  void record_bounds() {
    if (!study_.bounds) return;
    const Value low = symbols_.number(study_.bounds->low);
    const Value high = symbols_.number(study_.bounds->high);
    for (int& next : std::span(recording_.next).first(values_)) next = min(max({low.tape, next}, low), high).id;
  }

  void record_named(const char* option, const std::vector<NamedExpression>& entries, const Scope& scope,
                    std::vector<std::string>& names, std::vector<int>& nodes) {
    for (const auto& [name, expression] : entries) {
      const Syntax& syntax = symbols_.syntax_of(option, expression.empty() ? name : expression);
      const Coordinates values =
          syntax.is_list ? Coordinates{symbols_.read_one(syntax, scope)} : symbols_.read(syntax, scope).entries;
      const int length = length_of(values);
      if (std::ssize(names) + length > kMostObservables) {
        refuse("{} passes the limit of {} entries{}", option, kMostObservables,
               length > kMostWrittenOut ? "; take a slice or a norm, or keep the final states" : "");
      }
      const std::string stem = expression.empty() && syntax.tokens.size() > 1 ? "(" + name + ")" : name;
      for (int i = 0; i < length; ++i) {
        const std::string entry = length == 1 ? name : fmt::format("{}[{}]", stem, i);
        if (std::ranges::contains(names, entry)) refuse("{} names '{}' twice", option, excerpt(entry));
        names.push_back(entry);
        const Value value = algebra::fuse(slice_of(values, i, 1)[0]);
        nodes.push_back((recording_.numerics > 1 ? with_nan_passing_tests(value) : value).id);
      }
    }
  }

  void record_observations() {
    const bool is_long = dimensions_ > kMostWrittenOut;
    if (study_.observe.empty() && !is_long) observe_x_and_v();
    if (study_.observe.empty() && !is_long && study_.average.empty() && study_.stop.empty() &&
        traced_names(study_).empty())
      return;
    std::vector<std::string> names = each_of(recording_.variables, &Variable::name);
    names.insert(names.end(), {"t", "loss", "grad", "g", "steps"});
    names.append_range(symbols_.given_settings());
    const Scope scope = symbols_.scope(std::move(names));
    record_named("observe", study_.observe.empty() && is_long ? default_observables_of_long_vector() : study_.observe,
                 scope, recording_.observable_names, recording_.observables);
    record_named("average", study_.average, scope, recording_.average_names, recording_.averages);
    record_traced(scope);
    for (const auto& [name, condition] : exits_of(study_))
      recording_.exits.push_back(algebra::fuse(symbols_.read_one(symbols_.syntax_of("stop", condition), scope)).id);
    if (!study_.rare.empty()) record_score(scope);
  }

  void record_traced(const Scope& scope) {
    const std::vector<std::string>& observed = recording_.observable_names;
    for (const auto& [option, name] : traced_names(study_)) {
      const auto found = std::ranges::find(observed, name);
      recording_.traced.push_back(
          found != observed.end()
              ? recording_.observables[found - observed.begin()]
              : with_nan_passing_tests(algebra::fuse(symbols_.read_one(symbols_.syntax_of(option, name), scope))).id);
    }
  }

  void record_score(const Scope& scope) {
    Tape& tape = symbols_.tape();
    const std::optional<Value> score =
        study_.score.empty() ? score_of_condition({&tape, recording_.exits[rare_exit_of(study_)]})
                             : algebra::fuse(symbols_.read_one(symbols_.syntax_of("score", study_.score), scope));
    if (!score) {
      refuse(
          "rare needs a score that rises towards {}, which is not one inequality or several joined by 'and'. With "
          "'or', better make each side an exit, and estimate them one at a time",
          study_.rare);
    }
    if ((score->node().depends & kOnState) == 0) refuse("the score of {} does not depend on the state", study_.rare);
    recording_.score = score->id;
    // A walker is tested again where it was copied, on new draws.
    const auto has_draws = [&](int id) { return (tape.nodes()[id].depends & kOnDraws) != 0; };
    if (has_draws(score->id) || std::ranges::any_of(recording_.exits, has_draws))
      refuse(
          "under rare, the exits and the score cannot use the draws of the coming step, as g does; keep g in a state, "
          "and test that");
  }

  [[nodiscard]] std::vector<NamedExpression> default_observables_of_long_vector() const {
    std::vector<NamedExpression> entries;
    if (loss_) entries.push_back({"loss"});
    if (recording_.has_v()) entries.push_back({"speed", "norm(v)"});
    if (entries.empty())
      refuse("this study has neither a loss nor v to observe by default, so give observe, such as norm(x)");
    return entries;
  }

  void observe_x_and_v() {
    for (const Variable& variable : std::span(recording_.variables).first(recording_.has_v() ? 2 : 1)) {
      for (int i = 0; i < dimensions_; ++i) {
        recording_.observable_names.push_back(dimensions_ == 1 ? variable.name
                                                               : fmt::format("{}[{}]", variable.name, i));
        recording_.observables.push_back(symbols_.tape().input(Op::state, variable.first_slot + i, kOnState).id);
      }
    }
  }

  Study& study_;
  Recording recording_;
  Symbols symbols_;
  int dimensions_;
  /// How many stand for x.
  int values_;
  /// Of one sample.
  std::optional<Value> loss_;
};

}  // namespace

Value Recording::add_state(Tape& tape, int length) {
  const Node last = tape.nodes()[state.back()];
  const Value added = tape.input(Op::state, last.index + last.length, kOnState, length);
  state.push_back(added.id);
  start.push_back(spread(tape.literal(0), length).id);
  next.push_back(added.id);
  return added;
}

Recording record(Study& study, int numerics) { return Recorder(study, numerics).record(); }

}  // namespace jostle
