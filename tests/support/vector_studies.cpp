#include "tests/support/vector_studies.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "host/study/resolve.hpp"

namespace jostle::test {

Array test_matrix(std::size_t rows, std::size_t columns) {
  std::vector<double> values;
  for (std::size_t i = 1; i <= rows; ++i) {
    for (std::size_t j = 1; j <= columns; ++j) {
      const auto product = static_cast<double>(i * j);
      values.push_back(std::numbers::sqrt2 * std::cos(product + product * product / 7));
    }
  }
  return {values, {rows, columns}};
}

std::string random_vector_loss(std::mt19937_64& random, int length, bool smooth) {
  const auto by_entry = [&](const std::vector<std::string>& names) {
    return fmt::format("({}+0.5*{})", random_expression(random, names, 2, smooth), names[0]);
  };
  const std::vector<std::string> whole{"x", "h", "roll(x,3)", "x[1]", "x[-1]", "mean(x)", "i/100"};
  const std::string cut = std::to_string(1 + random() % (length - 1));
  const auto term = [&] {
    return pick<std::string>(
        random, {"mean" + by_entry(whole), fmt::format("dot({},{})/{}", by_entry(whole), by_entry({"h", "x"}), length),
                 "norm" + by_entry(whole), "max(x*h)-min(x)", "logsumexp" + by_entry(whole), "log(sum(exp(x)))",
                 "mean" + by_entry({"x[" + cut + ":]", "x[:-" + cut + "]", "h[" + cut + ":]"}),
                 "mean" + by_entry({"(A@x/10)", "x[0]"}), "mean(tanh(sin(A@x)@A)*x)"});
  };
  return fmt::format("{}+sin({})", term(), term());
}

void add_arrays(Study& study, int rows) {
  const auto length = static_cast<std::size_t>(study.dimensions);
  if (is_mentioned(study, "h")) study.param["h"] = "1/(1+i/7)";
  if (is_mentioned(study, "A")) study.param["A"] = test_matrix(rows, length);
  if (is_mentioned(study, "a")) study.data.emplace("a", test_matrix(rows, length));
  if (is_mentioned(study, "y")) study.data.emplace("y", test_matrix(rows, 1));
}

Study random_vector_study(std::mt19937_64& random) {
  const auto sometimes = [&](int one_in) { return random() % one_in == 0; };
  const auto choose = [&](const std::vector<std::string>& choices) { return pick(random, choices); };
  const bool has_data = sometimes(2);
  const int length = pick<int>(
      random, has_data ? std::vector{2, 5, 16, 17, 40, 300} : std::vector{17, 31, 33, 64, 130, 257, 1025, 2100});
  std::vector<std::string> options{fmt::format("dimensions={}", length),
                                   "steps=" + choose({"0", "1", "5", "14"}),
                                   "trajectories=" + (length > 200 ? choose({"1", "5"}) : choose({"3", "20", "131"})),
                                   "first_trajectory=" + choose({"0", "250", "4294967290"}),
                                   fmt::format("seed={}", random()),
                                   "record_every=" + choose({"1", "3", "100"}),
                                   "precision=" + choose({"double", "double", "single"}),
                                   "x0=" + choose({"0.5", "sin(i)", "z[:]", "u[:]-u[0]"})};
  const auto maybe = [&](int one_in, const std::vector<std::vector<std::string>>& choices) {
    if (sometimes(one_in)) options.append_range(pick(random, choices));
  };
  const std::string of_sample =
      has_data ? choose({"softplus(-y*dot(a,x))", "(dot(a+0.1*z[:],x)/9-y+u)^2", "y*x[1]+a[0]*t*x[0]"})
               : choose({"0", "0", "dot(z[:],h*x)^2/9", "z*sum(sin(x))"});
  const bool has_samples = of_sample != "0";
  if (has_samples || !sometimes(3))
    options.push_back(
        fmt::format("loss={}+{}", of_sample, sometimes(2) ? "sum(h*x^2)" : random_vector_loss(random, length, false)));
  if (has_samples) maybe(1, {{}, {"batch=2"}, {"batch=7"}, {"batch=37"}, {"sweep=batch=1,3,8"}});
  if (has_data) maybe(1, {{}, {"order=reshuffle"}, {"order=once"}, {"order=cyclic"}});
  maybe(1, {{},
            {"optimizer=adam"},
            {"optimizer=lion"},
            {"optimizer=baoab"},
            {"update=v = beta*v + g(x + 0.1*g/norm(g)); x -= lr*v"},
            {"state=m=x", "state=n=1",
             "update=old = m; m = x; x = old; n += mean(g); x[1] = sin(n); x[:-1] -= lr[0]*g[1:] + 0.1*u[1:]"}});
  maybe(2, {{"noise=0.5"},
            {"noise=abs(x)/(1+t)"},
            {"noise=1/(1+i)", "distribution=student", "dof=3"},
            {"noise=1", "distribution=uniform"}});
  maybe(2, {{"lr=0.1/(1+t)"}, {"lr=0.1/(1+t+i)"}, {"sweep=lr=0.01:0.2:3"}, {"lr=0.1*(1+i)^-k", "sweep=k=0.5,1"}});
  maybe(3, {{"clip=1"}, {"bounds=-1:2"}, {"weight_decay=0.1"}, {"x0_spread=0.3"}});
  maybe(3, {{"stop=x[0]<0.3"}, {"stop=low=min(x)<-2", "stop=high=x[1]>0.6 or t==9"}});
  maybe(1, {{"observe=o=norm(x)"}, {"observe=o=loss", "observe=x[:2]"}, {"observe=o=norm(grad)", "observe=g[1]"}});
  maybe(3, {{"histogram=o=0:9:7"}, {"quantiles=0,0.3,1"}});
  Study study = study_of(options);
  if (study.steps > 1 && sometimes(3)) study.average = {{"m", "mean(x^2)"}, {"t"}};
  add_arrays(study, pick<int>(random, {3, 19, 50}));
  return study;
}

void expect_mean(const Series& series, std::size_t row, double expected, double error_of_expected) {
  EXPECT_NEAR(series.mean.at(row), expected, 4 * std::hypot(series.sem[row], error_of_expected)) << "at row " << row;
  EXPECT_LT(series.sem[row], 0.05 * std::abs(expected));
}

}  // namespace jostle::test
