// What this process may use of its machine.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace jostle {

/// From the affinity mask, where a cluster's scheduler puts its allocation.
std::vector<int> allowed_cores();
/// No more than a cgroup's quota pays for.
int usable_cores();

/// What Slurm, Docker and their like allow. Infinity stands for no limit.
struct CgroupLimits {
  double bytes, cores;
};

/// From /proc/self/cgroup and /sys/fs/cgroup below this root, in either version. A parent's limit binds too.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");

bool has_memory_for(double bytes);
/// Throws InvalidInput if `what` would need more memory than this process may have.
void require_memory(double bytes, std::string_view what, std::string_view way_out);

}  // namespace jostle
