#include <cstdlib>
#include <thread>

#include "runtime/team.hpp"
#include "runtime/team_of_threads.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace centroda::detail {

struct Team::State : TeamOfThreads {};

Team::Team() : state_(std::make_unique<State>()) {}
Team::~Team() = default;

void Team::run(int size, const std::function<void(int)>& job) { state_->run(size, job); }

int Team::preferred_size() {
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const long size = std::strtol(text, nullptr, 10);
    if (size > 0) return static_cast<int>(size);
  }
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace centroda::detail
