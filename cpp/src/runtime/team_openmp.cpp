#include <omp.h>

#include <new>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/team.hpp"

#ifdef __unix__
#include <pthread.h>
#endif

namespace centroda::detail {
namespace {

// A forked child inherits OpenMP's record of its threads but not the threads, and would wait
// for them for ever.
void release_threads_before_fork() {
#ifdef __unix__
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
}

// OpenMP ends the process when it cannot start a thread, so try first where that can be caught.
void check_threads_can_start(int size) {
  thread_local int proven_size = 1;
  if (size <= proven_size) return;
  std::vector<std::thread> threads;
  threads.reserve(size);
  bool started = true;
  try {
    for (int i = 1; i < size; ++i) threads.emplace_back([] {});
  } catch (const std::exception&) {
    started = false;
  }
  for (std::thread& thread : threads) thread.join();
  if (!started) throw std::bad_alloc();
  proven_size = size;
}

}  // namespace

struct Team::State {};

Team::Team() { release_threads_before_fork(); }
Team::~Team() = default;

void Team::run(int size, const std::function<void(int)>& job) {
  check_threads_can_start(size);
#pragma omp parallel num_threads(size)
  job(omp_get_thread_num());
}

int Team::preferred_size() { return omp_get_max_threads(); }

}  // namespace centroda::detail
