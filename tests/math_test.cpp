// The errors that docs/models.md states, against long double.
#include "jostle/model/loss_functions.hpp"

#include <cmath>
#include <limits>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

template <class Real>
class Math : public testing::Test {
 protected:
  using Limits = std::numeric_limits<Real>;
  static constexpr bool kDouble = sizeof(Real) == sizeof(double);

  /// In units in the last place, after allowing an absolute error.
  static double error(Real got, long double want, long double allowed = 0) {
    if (!std::isfinite(static_cast<Real>(want))) return got == static_cast<Real>(want) ? 0 : 1e9;
    const int exponent = std::max(std::ilogb(want == 0 ? Limits::min() : want), Limits::min_exponent - 1);
    const long double excess = std::abs(got - want) - allowed;
    return std::isnan(got) ? 1e9 : static_cast<double>(excess / std::ldexp(1.0L, exponent - Limits::digits + 1));
  }

  /// Over arguments of both signs, whose sizes are spread evenly between two powers of two.
  static double worst(double lowest, double highest, const std::function<double(Real)>& error_at) {
    std::mt19937_64 random(1);
    double found = 0;
    for (int i = 0; i < (is_long_run() ? 10'000'000 : 200'000); ++i) {
      const auto x = static_cast<Real>(std::exp2(std::uniform_real_distribution<long double>(lowest, highest)(random)));
      found = std::max(found, error_at(i % 2 == 0 ? x : -x));
    }
    return found;
  }

  static void expect_same(Real got, Real want, Real x, Real y = 0) {
    EXPECT_TRUE(std::isnan(want) ? std::isnan(got) : error(got, want) <= 3)
        << got << " for " << want << " at " << x << ", " << y;
  }
};

using Reals = testing::Types<double, float>;
TYPED_TEST_SUITE(Math, Reals);

TYPED_TEST(Math, Exp) {
  EXPECT_LT(this->worst(-30, 10, [](TypeParam x) { return TestFixture::error(math::exp(x), expl(x)); }), 1.5);
  EXPECT_LT(this->worst(-60, 10, [](TypeParam x) { return TestFixture::error(math::expm1(x), expm1l(x)); }), 3);
}

TYPED_TEST(Math, Log) {
  const auto error = [](TypeParam x) { return TestFixture::error(math::log(std::abs(x)), logl(std::abs(x))); };
  EXPECT_LT(this->worst(-1, 1, error), 1);
  EXPECT_LT(this->worst(this->kDouble ? -1074 : -149, this->kDouble ? 1023 : 127, error), 1);
}

TYPED_TEST(Math, Tanh) {
  EXPECT_LT(this->worst(-40, 8, [](TypeParam x) { return TestFixture::error(math::tanh(x), tanhl(x)); }), 4);
}

TYPED_TEST(Math, SinAndCos) {
  const auto error = [](TypeParam x) {
    const long double allowed = std::ldexp(std::abs(x) * 1.0L, TestFixture::kDouble ? -104 : -46);
    if (std::abs(math::sin(x)) > 1 || std::abs(math::cos(x)) > 1) return 1e9;
    return std::max(TestFixture::error(math::sin(x), sinl(x), allowed),
                    TestFixture::error(math::cos(x), cosl(x), allowed));
  };
  EXPECT_LT(this->worst(-30, 6, error), 3);
  EXPECT_LT(this->worst(6, this->kDouble ? 1023 : 127, error), 3);
}

TYPED_TEST(Math, Pow) {
  std::mt19937_64 random(2);
  const auto error = [&](TypeParam x) {
    const auto exponent =
        static_cast<TypeParam>(std::uniform_real_distribution<double>(-1, 1)(random) * (random() % 2 == 0 ? 4 : 300));
    const double logarithm = std::abs(exponent * std::log(std::abs(x)));
    return TestFixture::error(math::pow(std::abs(x), exponent), powl(std::abs(x), exponent)) - logarithm / 16;
  };
  EXPECT_LT(this->worst(-2, 2, error), 2);
  EXPECT_LT(this->worst(-100, 100, error), 2);
}

TYPED_TEST(Math, FunctionsOfLosses) {
  using Real = TypeParam;
  const double top = this->kDouble ? 1023 : 127;
  const auto worst_of = [&](double highest, Real (*ours)(Real), long double (*exact)(long double)) {
    const auto error = [&](Real x) {
      return std::isnan(exact(x)) && std::isnan(ours(x)) ? 0 : TestFixture::error(ours(x), exact(x));
    };
    return std::max({this->worst(-60, -4, error), this->worst(-4, 4, error), this->worst(4, highest, error)});
  };
  EXPECT_LT(worst_of(top, math::log1p, log1pl), 1);
  EXPECT_LT(worst_of(top, math::log2, log2l), 1);
  EXPECT_LT(worst_of(top, math::log10, log10l), 1);
  EXPECT_LT(worst_of(top, math::atan, atanl), 3);
  EXPECT_LT(worst_of(top, math::erf, erfl), 2);
  EXPECT_LT(worst_of(10, math::sinh, sinhl), 4);
  EXPECT_LT(worst_of(10, math::cosh, coshl), 2);
  EXPECT_LT(worst_of(6, math::tan, tanl), 6);
  EXPECT_LT(worst_of(13, math::sigmoid, [](long double x) { return 1 / (1 + expl(-x)); }), 3);
  EXPECT_LT(worst_of(13, math::softplus, [](long double x) { return log1pl(expl(x)); }), 3);
  EXPECT_LT(worst_of(13, math::log_cosh, [](long double x) { return log1pl(2 * sinhl(x / 2) * sinhl(x / 2)); }), 7);
}

TYPED_TEST(Math, FunctionsOfTwoArguments) {
  using Real = TypeParam;
  std::mt19937_64 random(3);
  const auto other = [&](Real x) {
    return static_cast<Real>(x * std::uniform_real_distribution<double>(-2, 2)(random));
  };
  const auto of_hypot = [&](Real x) {
    const Real y = other(x);
    return TestFixture::error(math::hypot(x, y), hypotl(x, y));
  };
  EXPECT_LT(this->worst(this->kDouble ? -1070 : -145, this->kDouble ? 1021 : 125, of_hypot), 1.5);
  const auto of_mod = [&](Real x) {
    const Real y = other(3);
    const long double rest = fmodl(x, y);
    return std::abs(x / y) > 1e6
               ? 0
               : TestFixture::error(math::mod(x, y), rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest);
  };
  EXPECT_LT(this->worst(-10, 15, of_mod), 1);
  const auto of_logaddexp = [&](Real x) {
    const Real y = other(x);
    return TestFixture::error(math::logaddexp(x, y), logl(expl(x) + expl(y)), 2 * TestFixture::Limits::epsilon());
  };
  EXPECT_LT(this->worst(-10, 11, of_logaddexp), 1);
}

TYPED_TEST(Math, SpecialValuesAreThoseOfC) {
  using Limits = std::numeric_limits<TypeParam>;
  const TypeParam inf = Limits::infinity();
  const std::vector<TypeParam> specials{0,
                                        1,
                                        -1,
                                        2,
                                        -2,
                                        3,
                                        -3,
                                        0.5,
                                        -0.5,
                                        inf,
                                        -inf,
                                        Limits::quiet_NaN(),
                                        Limits::max(),
                                        -Limits::max(),
                                        Limits::denorm_min()};
  for (const TypeParam x : specials) {
    this->expect_same(math::exp(x), std::exp(x), x);
    this->expect_same(math::log(x), std::log(x), x);
    this->expect_same(math::tanh(x), std::tanh(x), x);
    this->expect_same(math::log1p(x), std::log1p(x), x);
    this->expect_same(math::log2(x), std::log2(x), x);
    this->expect_same(math::sinh(x), std::sinh(x), x);
    this->expect_same(math::cosh(x), std::cosh(x), x);
    this->expect_same(math::atan(x), std::atan(x), x);
    this->expect_same(math::erf(x), std::erf(x), x);
    if (std::abs(x) != Limits::max()) this->expect_same(math::sin(x), std::sin(x), x);
    if (std::abs(x) != Limits::max()) this->expect_same(math::cos(x), std::cos(x), x);
    for (const TypeParam y : specials) this->expect_same(math::pow(x, y), std::pow(x, y), x, y);
  }
  EXPECT_EQ(math::exp(TypeParam(0)), 1);
  EXPECT_EQ(math::cos(TypeParam(0)), 1);
  EXPECT_EQ(math::log(TypeParam(1)), 0);
  EXPECT_EQ(math::pow(TypeParam(2), TypeParam(10)), 1024);
}

JOSTLE_ON_EVERY_BACK_END(Functions);

TEST_P(Functions, GiveTheReferenceBitsOverTheWholeRange) {
  for (const std::string precision : {"precision=double", "precision=single"}) {
    // With one trajectory a cell, each statistic is one value of the function.
    std::vector<std::string> options{precision, "steps=0", "trajectories=1", "sweep=x0=-3:3:41",
                                     "sweep=a=-760,-104,-90,-20,0,1,20,88,709,800"};
    for (const std::string f :
         {"exp(x*a)",   "log(y)",      "sin(y)",   "cos(y)",   "tanh(y)",        "pow(y,x)",    "pow(x,a)",
          "sqrt(y)",    "floor(y)",    "min(y,x)", "x/y",      "log1p(y)",       "log2(y)",     "log10(y)",
          "sigmoid(y)", "softplus(y)", "sinh(y)",  "cosh(y)",  "log(cosh(y))",   "tan(y)",      "atan(y)",
          "erf(y)",     "expm1(y)",    "round(y)", "mod(y,x)", "logaddexp(y,x)", "hypot(x*a,x)"}) {
      std::string text = f;
      if (const std::size_t y = text.rfind('y'); y != std::string::npos && !text.starts_with("hypot"))
        text.replace(y, 1, "(x*exp(x-x*x/x+a))");
      options.push_back("observe=" + text);
    }
    const Study study = study_of(options);
    EXPECT_EQ(bytes_of(run(study)), bytes_of(reference(study)));
  }
}

}  // namespace
}  // namespace jostle::test
