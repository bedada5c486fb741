#include "host/plan/recording.hpp"

#include <algorithm>
#include <limits>

#include "host/expression/algebra.hpp"
#include "host/expression/derivative.hpp"
#include "host/expression/nan_tests.hpp"
#include "host/plan/symbols.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/support/text.hpp"
#include "jostle/model/distributions.hpp"
#include "jostle/model/optimizers.hpp"

namespace jostle {
namespace {

using model::Law;
using model::Purpose;

std::vector<int> ids_of(const std::vector<Value>& values) {
  std::vector<int> ids;
  for (const Value& value : values) ids.push_back(value.id);
  return ids;
}

class Recorder {
 public:
  Recorder(Study& study, int numerics)
      : study_(study), recording_{{}, numerics}, symbols_(study, recording_), dimensions_(recording_.dimensions) {}

  Recording record() && {
    const Coordinates gradient = record_gradient();
    symbols_.define("grad", gradient);
    recording_.gradient = ids_of(gradient);
    choose_default_noise();
    record_start();
    record_update(clipped(with_noise(gradient)));
    record_observations();
    symbols_.check_all_params_used();
    recording_.nodes = symbols_.tape().nodes();
    return std::move(recording_);
  }

 private:
  Coordinates setting(const char* name) { return symbols_.setting(name); }
  Value literal(double number) { return symbols_.tape().literal(number); }

  Coordinates record_gradient() {
    const std::vector<std::string> scope{"x", "t", "z", "u", "steps"};
    Coordinates gradient;
    if (!study_.loss.empty()) {
      const Value loss = symbols_.read_one("loss", study_.loss, scope);
      symbols_.define("loss", {algebra::fuse(loss)});
      for (const Value x : symbols_.state(0))
        gradient.push_back(algebra::fuse(algebra::derivative(loss, x, recording_.numerics)));
    } else if (!study_.gradient.empty()) {
      gradient = symbols_.read("gradient", study_.gradient, scope);
      if (std::ssize(gradient) != dimensions_) {
        refuse("the study has {0} coordinates, so gradient must be a list of {0} expressions", dimensions_);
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
    const Coordinates x = symbols_.state(0);
    Coordinates gradient;
    Value twice_loss;
    for (int i = 0; i < dimensions_; ++i) {
      gradient.push_back(curvature[i] * x[i]);
      twice_loss = i == 0 ? gradient[i] * x[i] : fma(gradient[i], x[i], twice_loss);
    }
    symbols_.define("loss", {twice_loss * 0.5});
    return gradient;
  }

  void record_start() {
    recording_.zero = literal(0).id;
    Coordinates x0 = setting("x0");
    const Coordinates spread = setting("x0_spread");
    for (int i = 0; i < std::ssize(spread); ++i)
      x0[i] = fma(spread[i], symbols_.draw(Law::normal, Purpose::start, i), x0[i]);
    recording_.start = ids_of(x0);
    for (const Value v0 : setting("v0")) recording_.start.push_back(v0.id);
  }

  Value unit_noise(int i, const Coordinates& shape) {
    if (study_.distribution == Distribution::normal) return symbols_.draw(Law::normal, Purpose::gradient_noise, i);
    const Value u = symbols_.draw(Law::uniform, Purpose::gradient_noise, i);
    if (study_.distribution == Distribution::uniform) return model::centred_uniform(u);
    const Value radius = symbols_.draw(Law::uniform, Purpose::gradient_noise_radius, i);
    return study_.distribution == Distribution::student ? model::student(shape[i], u, radius)
                                                        : model::stable(shape[i], u, radius);
  }

  /// A gradient with draws of its own is spared drawing additive noise, unless that is asked for.
  void choose_default_noise() {
    std::vector<bool> reaches_gradient(recording_.draws.size());
    for (const int id : needed_by(symbols_.tape().nodes(), recording_.gradient)) {
      if (const Node& node = symbols_.tape().nodes()[id]; node.op == Op::draw) reaches_gradient[node.index] = true;
    }
    for (std::size_t i = 0; i < reaches_gradient.size(); ++i) {
      const auto [law, stream] = recording_.draws[i];
      const model::u32 index =
          stream - model::stream_of(law == Law::normal ? Purpose::normal_draw : Purpose::uniform_draw, 0);
      const char* name = law == Law::normal ? "z" : "u";
      if (!reaches_gradient[i]) recording_.idle_draws.push_back(index == 0 ? name : fmt::format("{}[{}]", name, index));
    }
    if (is_given(study_, "noise")) return;
    const bool own_draws = recording_.draws.size() > (recording_.numerics > 1 ? recording_.idle_draws.size() : 0);
    if (own_draws && study_.distribution != Distribution::normal)
      refuse("distribution shapes the additive noise, so set noise too");
    if (!own_draws) study_.noise = 0.5;
  }

  Coordinates with_noise(Coordinates gradient) {
    if (!is_given(study_, "noise")) return gradient;
    const Coordinates noise = setting("noise");
    const Coordinates shape = setting(study_.distribution == Distribution::student ? "dof" : "alpha");
    for (int i = 0; i < dimensions_; ++i)
      gradient[i] = model::noisy_gradient(gradient[i], noise[i], unit_noise(i, shape));
    return gradient;
  }

  Coordinates clipped(Coordinates g) {
    const Coordinates clip = setting("clip");
    if (clip.empty()) return g;
    if (clip.front() != clip.back()) refuse("clip limits the whole gradient's norm, so it is one value and not a list");
    if (dimensions_ == 1) return {min(max(g[0], -clip[0]), clip[0])};
    const auto sum_of_squares = [&] {
      Value squares = g[0] * g[0];
      for (int i = 1; i < dimensions_; ++i) squares = fma(g[i], g[i], squares);
      return squares;
    };
    Value largest_scale = literal(1);
    if (recording_.numerics > 1) {
      // Where the squares overflow, the norm is taken again of entries that a power of two has shrunk.
      const bool single = study_.precision == Precision::float32;
      const double largest = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
      const double shrink = single ? 0x1p-67 : 0x1p-520;
      const Value overflows = less(literal(largest), sum_of_squares());
      const Value factor = select(overflows, literal(shrink), literal(1));
      for (Value& entry : g) entry = min(max(entry, literal(-largest)), literal(largest)) * factor;
      largest_scale = select(overflows, literal(1 / shrink), literal(1));
    }
    const Value scale = min(clip[0] / sqrt(sum_of_squares()), largest_scale);
    for (Value& entry : g) entry = entry * scale;
    return g;
  }

  /// As in torch, neither the first update nor one without momentum is dampened.
  Value dampened(Value g, Value dampening, Value beta) {
    Tape& tape = symbols_.tape();
    const Value applies = tape.record(Op::not_equal, symbols_.time() * beta, literal(0));
    return (1 - applies * dampening) * g;
  }

  void record_update(const Coordinates& gradient) {
    const Coordinates lr = setting("lr");
    const Coordinates beta = setting("beta");
    const Coordinates decay = setting("weight_decay");
    const Coordinates dampening = setting("dampening");
    const Coordinates nu = setting("nu");
    const Coordinates beta2 = setting("beta2");
    const Coordinates eps = setting("eps");
    const int groups = is_adam(study_) ? (study_.amsgrad ? 4 : 3) : 2;
    recording_.start.resize(static_cast<std::size_t>(groups) * dimensions_, literal(0).id);
    recording_.next.resize(recording_.start.size());
    const Coordinates bounds = record_bounds();

    for (int i = 0; i < dimensions_; ++i) {
      const auto set_next = [&](int group, Value value) { recording_.next[group * dimensions_ + i] = value.id; };
      const model::Rates<Value> rates{lr[i], beta[i]};
      model::Point<Value> p{symbols_.state(0)[i], symbols_.state(1)[i]};
      Value g = gradient[i];
      if (study_.optimizer == Optimizer::adamw) {
        p.x = p.x * (1 - lr[i] * decay[i]);
      } else if (!decay.empty()) {
        g = fma(decay[i], p.x, g);
      }
      if (is_adam(study_)) {
        constexpr Rule kAdamBeta{"below 1 for Adam", 0, kLargestBelowOne};
        recording_.requirements.push_back({"beta", kAdamBeta, beta[i].id});
        Value second = model::moving_average(symbols_.state(2)[i], beta2[i], g * g);
        set_next(2, second);
        if (study_.amsgrad) {
          second = max(second, symbols_.state(3)[i]);
          set_next(3, second);
        }
        p = model::adam(p, g, second, rates, {beta2[i], eps[i], symbols_.time()});
      } else if (study_.optimizer == Optimizer::qhm) {
        p = model::quasi_hyperbolic(p, g, rates, nu[i]);
      } else if (study_.optimizer == Optimizer::nesterov) {
        p = model::nesterov(p, g, rates);
      } else {
        p = model::momentum(p, dampening.empty() ? g : dampened(g, dampening[i], beta[i]), rates);
      }
      set_next(0, bounds.empty() ? p.x : min(max(p.x, bounds[0]), bounds[1]));
      set_next(1, p.v);
    }
  }

  Coordinates record_bounds() {
    if (!study_.bounds) return {};
    return {symbols_.number(study_.bounds->low, -1), symbols_.number(study_.bounds->high, -1)};
  }

  Value observation(const char* option, const std::string& text) {
    std::vector<std::string> scope{"x", "v", "t", "loss", "grad", "steps"};
    std::ranges::copy(symbols_.given_settings(), std::back_inserter(scope));
    return algebra::fuse(symbols_.read_one(option, text, scope));
  }

  void record_named(const char* option, const std::vector<NamedExpression>& entries, std::vector<std::string>& names,
                    std::vector<int>& nodes) {
    const auto add = [&](const std::string& name, const std::string& text) {
      if (std::ranges::count(names, name) > 0) refuse("{} names '{}' twice", option, excerpt(name));
      if (names.size() == kMostObservables) refuse("{} passes the limit of {} entries", option, kMostObservables);
      names.push_back(name);
      const Value value = observation(option, text);
      nodes.push_back((recording_.numerics > 1 ? with_nan_passing_tests(value) : value).id);
    };
    for (const auto& [name, expression] : entries) {
      const std::string& text = expression.empty() ? name : expression;
      if (dimensions_ == 1 || (text != "x" && text != "v" && text != "grad")) {
        add(name, text);
        continue;
      }
      for (int i = 0; i < dimensions_; ++i) add(fmt::format("{}[{}]", name, i), fmt::format("{}[{}]", text, i));
    }
  }

  void record_observations() {
    const std::vector<NamedExpression> defaults{{"x"}, {"v"}};
    record_named("observe", study_.observe.empty() ? defaults : study_.observe, recording_.observable_names,
                 recording_.observables);
    record_named("average", study_.average, recording_.average_names, recording_.averages);
    if (!study_.stop.empty()) recording_.stop = observation("stop", study_.stop).id;
  }

  Study& study_;
  Recording recording_;
  Symbols symbols_;
  int dimensions_;
};

}  // namespace

Recording record(Study& study, int numerics) { return Recorder(study, numerics).record(); }

}  // namespace jostle
