// The GPU gives the same bytes as the CPU, even in a double well, where one rounding can change a trajectory's side.
#include <cstdlib>
#include <jostle/jostle.hpp>

#include "check.hpp"

namespace {

std::string json_from(const jostle::Study& study, jostle::Backend backend) {
  std::ostringstream json;
  jostle::print(json, jostle::simulate(study, {.backend = backend}), jostle::Format::json);
  return json.str();
}

}  // namespace

int main() {
  if (const jostle::Machine machine = jostle::devices(); machine.gpus.empty()) {
    constexpr int kSkipped = 77;
    const char* required = std::getenv("JOSTLE_REQUIRE_GPU");
    std::cout << "There is no GPU to validate: " << machine.why_no_gpu << '\n';
    return required != nullptr && std::string(required) == "1" ? 1 : kSkipped;
  }

  const jostle::Study quadratic{.trajectories = 100'003};
  const jostle::Study double_well{
      .noise = 1, .x0 = -1, .steps = 2000, .trajectories = 10'007, .record_every = 100, .loss = "(x^2-1)^2/4"};
  Checks check;
  for (const auto& [name, study] : {std::pair("quadratic", quadratic), {"double well", double_well}}) {
    check.that(std::string(name) + ": the GPU and the CPU give the same bytes",
               json_from(study, jostle::Backend::cuda) == json_from(study, jostle::Backend::cpu));
  }
  return check.exit_code();
}
