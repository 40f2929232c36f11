#include "runtime/workers.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

constexpr double kWorkWorthThreads = 5e4;
constexpr int kMostThreads = 1024;
constexpr std::chrono::milliseconds kPollInterval{20};

int thread_count(const Execution& execution, double work) {
  if (execution.n_threads < 0) {
    refuse("n_threads=", execution.n_threads, " is negative. Pass 0 to use every core.");
  }
  if (execution.memory_budget <= 0) {
    refuse("memory_budget=", execution.memory_budget, " must be a positive number of bytes.");
  }
  if (work < kWorkWorthThreads) return 1;
  const int asked = execution.n_threads > 0 ? execution.n_threads : default_thread_count();
  return std::min(asked, kMostThreads);
}

}  // namespace

Workers::Workers(const Execution& execution, double work)
    : budget(execution.memory_budget),
      execution_(execution),
      count_(thread_count(execution, work)) {}

void Workers::run(Index n_tasks, const void* body, void (*call)(const void*, Index, int)) {
  if (count_ == 1 || n_tasks <= 1) {
    for (Index task = 0; task < n_tasks; ++task) {
      call(body, task, 0);
      poll();
    }
    return;
  }
  std::atomic<Index> next_task{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  // Always the whole team: OpenMP ends and restarts threads when the size changes.
  team_.run(count_, [&](int worker) {
    try {
      for (Index task = next_task++; task < n_tasks && !failed; task = next_task++) {
        call(body, task, worker);
        if (worker == 0) poll();
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void Workers::report(double share) {
  share_ = std::clamp(share, share_, 1.0);
  if (!execution_.progress) return;
  last_report_ = std::chrono::steady_clock::now();
  if (!execution_.progress(share_)) throw Cancelled();
}

void Workers::poll() {
  if (execution_.progress && std::chrono::steady_clock::now() - last_report_ > kPollInterval) {
    report(share_);
  }
}

}  // namespace centroda::detail
