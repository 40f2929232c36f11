#pragma once

#include <string>

namespace centroda::detail {

// The cores' worth of time that the cgroup mounted at `root` allows, rounded up; 0 if unlimited.
int cgroup_cores(const std::string& root);

}  // namespace centroda::detail
