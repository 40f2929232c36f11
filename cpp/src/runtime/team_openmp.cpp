#include <omp.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/team.hpp"
#include "runtime/team_of_threads.hpp"

#ifdef __unix__
#include <pthread.h>
#endif

namespace centroda::detail {
namespace {

#ifdef __unix__
// Whether this process was forked and has not run a new program since: PF_FORKNOEXEC among the
// flags, which proc(5) puts seventh after the name in parentheses.
bool is_forked_child() noexcept {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::FILE* file = std::fopen("/proc/self/stat", "r");
  if (!file) return false;
  std::array<char, 256> line{};
  const bool read = std::fread(line.data(), 1, line.size() - 1, file) > 0;
  std::fclose(file);
  const char* field = read ? std::strrchr(line.data(), ')') : nullptr;
  for (int i = 0; i < 7 && field; ++i) field = std::strchr(field + 1, ' ');
  return field && (std::strtoul(field, nullptr, 10) & kForkedWithoutExec) != 0;
}
#endif

// A forked child inherits OpenMP's record of its threads but not the threads, and would wait for
// them for ever. Another library, such as PyTorch, may have started them, so they are released
// before every fork from the moment that this library is loaded. If it is loaded after the fork,
// the record may be wrong already, and OpenMP must be left alone.
bool make_openmp_safe_to_fork() noexcept {
#ifdef __unix__
  if (is_forked_child()) return false;
  return pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr) == 0;
#else
  return true;
#endif
}

const bool kOpenMpIsSafe = make_openmp_safe_to_fork();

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

struct Team::State : TeamOfThreads {};

Team::Team() : state_(kOpenMpIsSafe ? nullptr : std::make_unique<State>()) {}
Team::~Team() = default;

void Team::run(int size, const std::function<void(int)>& job) {
  if (state_) return state_->run(size, job);
  check_threads_can_start(size);
#pragma omp parallel num_threads(size)
  job(omp_get_thread_num());
}

int Team::preferred_size() { return omp_get_max_threads(); }

}  // namespace centroda::detail
