#pragma once

#include <string>

namespace centroda::detail {

// The cores' worth of time that the process's cgroups allow, rounded up; 0 if unlimited. A quota
// may be set on its own group or on any above it. `root` is where cgroups are mounted, and
// `membership` is a file like /proc/self/cgroup.
int cgroup_cores(const std::string& root, const std::string& membership);

}  // namespace centroda::detail
