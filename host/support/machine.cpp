#include "host/support/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "host/support/text.hpp"

namespace jostle {
namespace {

struct AffinityMask {
  AffinityMask() { sched_getaffinity(0, sizeof sets, sets.data()); }
  std::array<cpu_set_t, 16> sets{};
};

/// The word at this position in a file. "max", -1 and a missing file all mean that there is no limit.
double limit_in(const std::filesystem::path& file, int position = 0) {
  std::ifstream text(file);
  std::string word;
  for (int i = 0; i <= position; ++i) text >> word;
  const double limit = read_number(word).value_or(-1);
  return limit > 0 ? limit : HUGE_VAL;
}

double cores_of(double quota, double period) { return std::isinf(quota) ? quota : quota / period; }

const CgroupLimits& own_limits() {
  static const CgroupLimits limits = read_cgroup_limits();
  return limits;
}

double installed_bytes() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double available_bytes() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({installed_bytes(), own_limits().bytes, static_cast<double>(address_space.rlim_cur)});
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::filesystem::path& root) {
  CgroupLimits limits{HUGE_VAL, HUGE_VAL};
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = split(fields[1], ',');
    const bool unified = fields[1].empty();
    // A container may see only its own group, at the top, so each folder up to there is tried.
    for (std::filesystem::path group =
             std::filesystem::path(line.substr(fields[2].data() - line.data())).relative_path();
         ; group = group.parent_path()) {
      const std::filesystem::path folder = root / "sys/fs/cgroup" / fields[1] / group;
      if (unified || std::ranges::contains(controllers, "memory"))
        limits.bytes = std::min(limits.bytes, limit_in(folder / (unified ? "memory.max" : "memory.limit_in_bytes")));
      if (unified)
        limits.cores = std::min(limits.cores, cores_of(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1)));
      if (std::ranges::contains(controllers, "cpu"))
        limits.cores = std::min(
            limits.cores, cores_of(limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us")));
      if (group.empty()) break;
    }
  }
  return limits;
}

bool has_memory_for(double bytes) {
  // Any machine has this much, and a small call need not ask.
  return bytes < 0x1p24 || bytes <= available_bytes();
}

void require_memory(double bytes, std::string_view what, std::string_view way_out) {
  if (has_memory_for(bytes)) return;
  refuse("{} would need about {:.3g} GB of memory, and {} {:.3g} GB; {}", what, bytes / 1e9,
         available_bytes() < installed_bytes() ? "this job is limited to" : "this machine has", available_bytes() / 1e9,
         way_out);
}

std::vector<int> allowed_cores() {
  const AffinityMask mask;
  std::vector<int> cores;
  for (int core = 0; core < std::ssize(mask.sets) * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof mask.sets, mask.sets.data())) cores.push_back(core);
  }
  return cores;
}

int usable_cores() {
  const AffinityMask mask;
  const double allowed = CPU_COUNT_S(sizeof mask.sets, mask.sets.data());
  return std::max(static_cast<int>(std::min(allowed, std::ceil(own_limits().cores))), 1);
}

}  // namespace jostle
