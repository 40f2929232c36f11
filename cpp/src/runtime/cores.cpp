#include "runtime/cores.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>

#include "centroda/execution.hpp"
#include "runtime/team.hpp"

namespace centroda {
namespace {

constexpr double kUnlimited = std::numeric_limits<int>::max();

// Of one group's folder, in version 2 or 1 of cgroups.
double quota_in(const std::string& folder) {
  double quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::min(quota / period, kUnlimited) : kUnlimited;
}

// The least quota from `group` up to the mount. A container may see only the lower part of the
// tree under the group's full name, so each of the name's tails is tried too.
double least_quota(const std::string& mount, const std::string& group) {
  double least = quota_in(mount);
  std::error_code ignored;
  for (auto start = group.find('/'); start != group.npos; start = group.find('/', start + 1)) {
    std::string tail = group.substr(start);
    if (!std::filesystem::is_directory(mount + tail, ignored)) continue;
    for (; !tail.empty(); tail.erase(tail.rfind('/')))
      least = std::min(least, quota_in(mount + tail));
    break;
  }
  return least;
}

}  // namespace

// Each line is id:controllers:group. Version 2 names no controllers.
int detail::cgroup_cores(const std::string& root, const std::string& membership) {
  std::string unified, of_cpu;
  std::ifstream lines(membership);
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    if (controllers.empty()) unified = group;
    if (("," + controllers + ",").find(",cpu,") != std::string::npos) of_cpu = group;
  }
  const double least = std::min(least_quota(root, unified), least_quota(root + "/cpu", of_cpu));
  return least < kUnlimited ? static_cast<int>(std::ceil(least)) : 0;
}

int default_thread_count() {
  static const int quota = detail::cgroup_cores("/sys/fs/cgroup", "/proc/self/cgroup");
  const int preferred = std::max(1, detail::Team::preferred_size());
  return quota > 0 ? std::min(preferred, quota) : preferred;
}

}  // namespace centroda
