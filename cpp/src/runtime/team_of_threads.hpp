#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace centroda::detail {

// Lets threads wait for a condition on atomic variables.
class Signal {
 public:
  template <class Condition>
  void wait_for(Condition holds) {
    const auto end = std::chrono::steady_clock::now() + kAwake;
    while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
    if (holds()) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, holds);
  }

  // After a change. The lock keeps it from falling between a waiter's last look and its sleep.
  void notify() {
    {
      const std::lock_guard lock(mutex_);
    }
    changed_.notify_all();
  }

 private:
  // Waking a thread takes tens of microseconds, as long as a parallel loop of a small fit. So a
  // waiter stays awake for a few times that.
  static constexpr std::chrono::microseconds kAwake{200};

  std::mutex mutex_;
  std::condition_variable changed_;
};

// A team of std::threads. They live as long as one call into the library, so a fork never
// inherits any.
class TeamOfThreads {
 public:
  ~TeamOfThreads() {
    closing_ = true;
    opened_.notify();
    for (std::thread& thread : threads_) thread.join();
  }

  // As Team::run. A round is open only while the caller works, so a thread that is slow to wake
  // misses it, and is not waited for.
  void run(int size, const std::function<void(int)>& job) {
    for (int worker = static_cast<int>(threads_.size()) + 1; worker < size; ++worker) {
      threads_.emplace_back(&TeamOfThreads::serve, this, worker);
    }
    job_ = &job;
    size_ = size;
    ++phase_;
    opened_.notify();
    job(0);
    ++phase_;
    left_.wait_for([&] { return n_inside_ == 0; });
  }

 private:
  // A thread counts itself in before its last look at the phase, and the caller closes the round
  // before it looks at the count. So either the thread finds it closed, or the caller waits.
  void serve(int worker) {
    std::uint64_t seen = 0;
    while (true) {
      opened_.wait_for([&] { return closing_ || phase_ != seen; });
      if (closing_) return;
      seen = phase_;
      if (seen % 2 == 0) continue;
      ++n_inside_;
      if (phase_ == seen && worker < size_) (*job_)(worker);
      if (--n_inside_ == 0) left_.notify();
    }
  }

  std::vector<std::thread> threads_;
  const std::function<void(int)>* job_ = nullptr;
  int size_ = 0;
  std::atomic<std::uint64_t> phase_{0};  // odd while a round is open
  std::atomic<int> n_inside_{0};
  std::atomic<bool> closing_{false};
  Signal opened_, left_;
};

}  // namespace centroda::detail
