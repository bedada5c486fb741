#include "host/cli/core_binding.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "host/support/text.hpp"

namespace jostle::cli {

void undo_default_core_binding() {
  constexpr std::array kRequests{"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_set",
                                 "OMPI_MCA_hwloc_base_cpu_list",       "OMPI_MCA_rmaps_base_mapping_policy",
                                 "OMPI_MCA_rmaps_base_cpus_per_proc",  "OMPI_MCA_orte_rankfile"};
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!is_set("OMPI_MCA_orte_bound_at_launch") || !is_set("OMPI_COMM_WORLD_SIZE") ||
      std::ranges::any_of(kRequests, is_set))
    return;
  if (read_whole(std::getenv("OMPI_COMM_WORLD_SIZE")).value_or(0) > 2) return;
  std::array<cpu_set_t, 16> launchers{};
  if (sched_getaffinity(getppid(), sizeof launchers, launchers.data()) == 0)
    sched_setaffinity(0, sizeof launchers, launchers.data());
}

}  // namespace jostle::cli
