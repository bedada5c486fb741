// Times whole calls of the C++ API.
//
//     time_library [--benchmark_...] simulate|functor|replay=INDICES|save=FILE|merge=FOLDER [OPTION=TEXT]...
#include <benchmark/benchmark.h>

#include <functional>
#include <jostle/functor.hpp>
#include <span>

namespace {

struct DoubleWell {
  template <class Real>
  [[nodiscard]] Real gradient(Real x) const {
    return x * jostle::math::fma(x, x, Real(-1));
  }
};

std::pair<std::string, std::string> sides_of(const std::string& argument) {
  const std::size_t sign = argument.find('=');
  return {argument.substr(0, sign), sign == std::string::npos ? "" : argument.substr(sign + 1)};
}

std::function<void()> call_for(const std::string& job, jostle::Study study, const jostle::Execution& execution) {
  const auto [name, text] = sides_of(job);
  if (name == "replay")
    return [=, indices = jostle::parse_indices(text)] { jostle::replay(study, indices, execution); };
  if (name == "save") return [result = jostle::simulate(study, execution), path = text] { jostle::save(result, path); };
  if (name == "merge") {
    const std::vector<std::filesystem::path> parts(std::filesystem::directory_iterator(text), {});
    return [=] { jostle::merge(parts); };
  }
  if (name == "functor") study.functor = jostle::functor(DoubleWell{});
  return [=] { jostle::simulate(study, execution); };
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a bad option should end the benchmark
  benchmark::Initialize(&argc, argv);
  if (argc < 2) return 2;
  jostle::Study study;
  jostle::Execution execution;
  for (const char* argument : std::span(argv + 2, argc - 2)) {
    const auto [name, text] = sides_of(argument);
    jostle::set_option(study, execution, name, text);
  }
  const std::function<void()> call = call_for(argv[1], study, execution);
  call();  // Start-up and compilation are not timed, as for the peers.
  benchmark::RegisterBenchmark(argv[1],
                               [&](benchmark::State& state) {
                                 while (state.KeepRunning()) call();
                               })
      ->UseRealTime()
      ->Unit(benchmark::kSecond);
  benchmark::RunSpecifiedBenchmarks();
}
