#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/team.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace centroda::detail {

// The threads live as long as one call into the library, so a fork never inherits any.
struct Team::State {
  std::mutex mutex;
  std::condition_variable started, finished;
  std::vector<std::thread> threads;
  const std::function<void(int)>* job = nullptr;
  std::uint64_t round = 0;
  int size = 0;
  int running = 0;
  bool closing = false;

  void serve(int worker, std::uint64_t last_round) {
    std::unique_lock lock(mutex);
    while (true) {
      started.wait(lock, [&] { return closing || round != last_round; });
      if (closing) return;
      last_round = round;
      if (worker >= size) continue;
      lock.unlock();
      (*job)(worker);
      lock.lock();
      if (--running == 0) finished.notify_one();
    }
  }
};

Team::Team() : state_(std::make_unique<State>()) {}

Team::~Team() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->closing = true;
  }
  state_->started.notify_all();
  for (std::thread& thread : state_->threads) thread.join();
}

void Team::run(int size, const std::function<void(int)>& job) {
  State& state = *state_;
  for (int worker = static_cast<int>(state.threads.size()) + 1; worker < size; ++worker) {
    state.threads.emplace_back(&State::serve, &state, worker, state.round);
  }
  std::unique_lock lock(state.mutex);
  state.job = &job;
  state.size = size;
  state.running = size - 1;
  ++state.round;
  lock.unlock();
  state.started.notify_all();
  job(0);
  lock.lock();
  state.finished.wait(lock, [&] { return state.running == 0; });
}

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
