#include "runtime/cores.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "centroda/execution.hpp"
#include "runtime/team.hpp"

namespace centroda {

int detail::cgroup_cores(const std::string& root) {
  double quota = 0, period = 0;
  if (!(std::ifstream(root + "/cpu.max") >> quota >> period)) {
    std::ifstream(root + "/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream(root + "/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : 0;
}

int default_thread_count() {
  static const int quota = detail::cgroup_cores("/sys/fs/cgroup");
  const int preferred = std::max(1, detail::Team::preferred_size());
  return quota > 0 ? std::min(preferred, quota) : preferred;
}

}  // namespace centroda
