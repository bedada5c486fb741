#include "tests/support/helpers.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "host/support/text.hpp"
#include "tests/support/emulated_device.hpp"

namespace jostle::test {
namespace {

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr && std::string(std::getenv(variable)) == "1";
}

}  // namespace

std::string bytes_of(const Result& result) {
  std::ostringstream text;
  print(text, result, Format::json);
  if (result.final)
    text << fmt::format("{}\n{}\n{}\n", fmt::join(result.final->x, ","), fmt::join(result.final->v, ","),
                        fmt::join(result.final->stop_step, ","));
  return text.str();
}

Result reference(const Study& study, Execution execution) {
  execution.backend = Backend::reference;
  return simulate(study, execution);
}

Study study_of(const std::vector<std::string>& options) {
  Study study;
  Execution ignored;
  for (const std::string& option : options)
    set_option(study, ignored, option.substr(0, option.find('=')), option.substr(option.find('=') + 1));
  return study;
}

std::string random_expression(std::mt19937_64& random, const std::vector<std::string>& names, int depth, bool smooth) {
  if (depth == 0)
    return random() % 4 == 0 ? pick<std::string>(random, {"2", "0.5", "3", "1.25", "1"}) : pick(random, names);
  std::vector<std::string> forms{"(A+B)",
                                 "(A-B)",
                                 "A*B",
                                 "(A*B+C)",
                                 "(A-B*C)",
                                 "(-A)",
                                 "(A)^2",
                                 "(A)^3",
                                 "(A/3)",
                                 "sin(A)",
                                 "cos(A)",
                                 "tanh(A)",
                                 "(A/(2+(B)^2))",
                                 "exp(-(A)^2)",
                                 "log(1+(A)^2)",
                                 "sqrt(1+(A)^2)",
                                 "pow(1+(A)^2,tanh(B))",
                                 "softplus(A)",
                                 "sigmoid(A)",
                                 "logaddexp(A,B)",
                                 "atan(A)",
                                 "erf(A)",
                                 "hypot(A,1)",
                                 "log(cosh(A))",
                                 "log1p((A)^2)"};
  if (!smooth) {
    forms.insert(forms.end(), {"abs(A)", "sign(A)", "floor(A)", "round(A*0.77)", "mod(A,1.7)", "min(A,B)", "max(A,B)",
                               "if(A<B,C,A)", "(A>=B)", "(A>0 and B!=1)", "(not A<B or C==0)"});
  }
  std::string text;
  for (const char c : pick(random, forms))
    text += c >= 'A' && c <= 'C' ? random_expression(random, names, static_cast<int>(random() % depth), smooth)
                                 : std::string(1, c);
  return text;
}

namespace {

/// With the options for its states, the scalar n and the vector m.
std::vector<std::string> random_rule(std::mt19937_64& random) {
  const auto choose = [&](const std::vector<std::string>& choices) { return pick(random, choices); };
  std::vector<std::string> names{"x",    "v",    "g",    "m",      "n",       "t",       "lr",
                                 "z[:]", "u[1]", "loss", "g(x-m)", "norm(v)", "dot(m,g)"};
  std::string update = "update=";
  for (int statement = 0; statement < 3; ++statement) {
    const std::string value = random_expression(random, names, 2, false);
    update +=
        choose({"m = 0.5*m + 0.1*", "m -= 0.1*", "x *= 1 - 0.01*", "v = ", "n += 0.1*mean"}) + "(" + value + ")\n";
  }
  update += choose({"old = m; m = v; v = old", "m = m + 0*x", "v = beta*v + g", "n = x[0]; m = x"});
  return {"state=m=" + choose({"0", "x", "x*u[:]", "z[0]"}), "state=n=" + choose({"1", "z[3]", "exp(sum(x))"}),
          "update=pull = beta*m*n", update + "; v += 0.1*g; x -= lr*tanh(v + pull)"};
}

}  // namespace

Study random_study(std::mt19937_64& random) {
  const auto sometimes = [&](int one_in) { return random() % one_in == 0; };
  const auto choose = [&](const std::vector<std::string>& choices) { return pick(random, choices); };
  const bool plane = sometimes(3);
  const std::string x = plane ? "x[1]" : "x";
  std::vector<std::string> state = plane ? std::vector<std::string>{"x[0]", "x[1]"} : std::vector<std::string>{"x"};
  std::vector<std::string> options{plane ? "x0=[0.5,-1]" : "x0=0.7",
                                   "steps=" + choose({"0", "1", "3", "4", "9", "22", "37"}),
                                   "trajectories=" + choose({"1", "2", "77", "256", "300", "1024", "1500"}),
                                   "first_trajectory=" + choose({"0", "0", "200", "4294967000", "4611686018427387500"}),
                                   fmt::format("seed={}", random()),
                                   "record_every=" + choose({"1", "1", "3", "8", "100"}),
                                   "precision=" + choose({"double", "double", "single"}),
                                   "optimizer=" + choose({"momentum", "momentum", "nesterov", "qhm", "adam", "adamw"})};
  const bool has_released_rule = !sometimes(2);
  const auto maybe = [&](int one_in, const std::vector<std::string>& more) {
    if (sometimes(one_in)) options.insert(options.end(), more.begin(), more.end());
  };
  if (has_released_rule) {
    maybe(4, {options.back() == "optimizer=momentum"
                  ? "dampening=0.3"
                  : (options.back().starts_with("optimizer=adam") ? "amsgrad=true" : "v0=1")});
  } else {
    options.pop_back();
    maybe(1, sometimes(3) ? std::vector{"optimizer=" + choose({"sgd", "signsgd", "rmsprop", "lion", "baoab"})}
                          : random_rule(random));
    maybe(3, {plane ? "x0=2*u[:]-1" : "x0=sin(z)+u[1]", "v0=z[:]", plane ? "dimensions=2" : "dimensions=1"});
  }
  std::vector<std::string> inputs = state;
  if (sometimes(3)) inputs.insert(inputs.end(), {"z", "u[1]", "t"});
  const std::string loss = fmt::format("a*({})^2+{}", x, random_expression(random, inputs, 3, false));
  maybe(1, sometimes(4) ? std::vector<std::string>{"curvature=1.5"}
                        : std::vector<std::string>{"loss=" + loss, choose({"param=a=0.4", "sweep=a=0.1,1,30"})});
  maybe(1, {"noise=" + choose({"0.5", "1", "1/(1+t)", fmt::format("abs({})", x)})});
  maybe(2, {choose({"lr=if(t<5,0.1,0.01)", "sweep=lr=0.01:0.2:5",
                    has_released_rule ? "sweep=beta=0:0.9:11" : "sweep=lr=0.01:0.1:11"})});
  maybe(2, pick<std::vector<std::string>>(
               random,
               {{"distribution=uniform"}, {"distribution=student", "dof=3"}, {"distribution=stable", "alpha=1.3"}}));
  maybe(4, {"x0_spread=0.3"});
  maybe(5, {"weight_decay=0.1"});
  maybe(5, {"clip=1"});
  maybe(5, {"bounds=-1:2"});
  maybe(3, {"stop=" + choose({x + "<-0.2", x + ">=0.9 or t==20", "t>7", "not " + x + "<5"})});
  state.insert(state.end(), {"t", "loss", plane ? "v[0]" : "v", plane ? "grad[1]" : "grad"});
  maybe(2, {"observe=x", "observe=o=" + random_expression(random, state, 2, false)});
  maybe(4, {"histogram=" + x + choose({"=-1:1:7", "=0.01:3:5:log"})});
  maybe(4, {"quantiles=0,0.3,1"});
  Study study = study_of(options);
  if (study.steps > 1 && sometimes(3)) {
    study.average = {{"m", random_expression(random, state, 2, false)}, {"x"}};
    study.burn_in = study.steps / 3;
  }
  if (study.steps > 2 && sometimes(3)) study.correlate = {{x, study.steps / 2}};
  if (study.steps > 0 && sometimes(3))
    study.density = {{{x, Interval{-1, 1}, 9}}, {{"t", Interval{1, 9}, 3, true}, {{x, Interval{0, 1}, 4}}}};
  if (study.record_every == 1 && sometimes(4)) study.record = {study.steps / 4, study.steps / 3};
  study.independent = !study.sweep.empty() && sometimes(4);
  return study;
}

std::vector<std::map<std::string, std::string>> read_cases(const std::string& name) {
  std::ifstream file("tests/cases/" + name);
  std::vector<std::string> header;
  std::vector<std::map<std::string, std::string>> rows;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::vector<std::string> fields(1);
    bool quoted = false;
    for (const char c : trim(line)) {
      quoted = quoted != (c == '"');
      if (c == ',' && !quoted) {
        fields.emplace_back();
      } else if (c != '"') {
        fields.back() += c;
      }
    }
    if (header.empty()) {
      header = fields;
      continue;
    }
    auto& row = rows.emplace_back();
    for (std::size_t i = 0; i < header.size(); ++i) row[header[i]] = fields.at(i);
  }
  if (rows.empty()) throw std::runtime_error("cannot read " + name + "; run the tests from the repository's root");
  return rows;
}

bool is_long_run() { return is_set("JOSTLE_LONG"); }

void require_gpu() {
  setenv("JOSTLE_FRESH_GPU_BUFFERS", "1", 1);
  const std::string why_not = devices().why_no_gpu;
  if (why_not.empty()) return;
  if (is_set("JOSTLE_REQUIRE_GPU")) FAIL() << why_not;
  GTEST_SKIP() << why_not;
}

void OnEveryBackEnd::SetUp() {
  if (GetParam() == "cuda") require_gpu();
}

std::vector<std::string> OnEveryBackEnd::names() {
  std::vector<std::string> all{"large_emulator", "small_emulator", "cuda"};
  for (const cpu::Target& target : cpu::supported_targets()) all.emplace_back(target.name);
  return all;
}

RunnerFactory OnEveryBackEnd::factory(const std::string& name) {
  return [name](const Plan& plan, double ticks) {
    for (const cpu::Target& target : cpu::supported_targets()) {
      if (name == target.name) return runners_on_target({plan, ticks}, 2, target);
    }
    if (!name.ends_with("emulator"))
      return choose_runners({plan, ticks}, {.backend = name == "cuda" ? Backend::cuda : Backend::reference});
    Runners runners{{}, name};
    runners.all.push_back(cuda::make_runner(
        plan, name == "large_emulator" ? emulated_device(132, 80LL << 30) : emulated_device(1, 1 << 19)));
    return runners;
  };
}

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "jostle-XXXXXX";
  path_ = mkdtemp(name.data());
}

std::vector<std::string> Folder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) found.push_back(entry.path().filename());
  std::ranges::sort(found);
  return found;
}

}  // namespace jostle::test
