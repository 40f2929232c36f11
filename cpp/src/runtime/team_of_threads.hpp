#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace centroda::detail {

// A team of std::threads. They live as long as one call into the library, so a fork never
// inherits any.
class TeamOfThreads {
 public:
  ~TeamOfThreads() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    started_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  // As Team::run.
  void run(int size, const std::function<void(int)>& job) {
    for (int worker = static_cast<int>(threads_.size()) + 1; worker < size; ++worker) {
      threads_.emplace_back(&TeamOfThreads::serve, this, worker, round_);
    }
    std::unique_lock lock(mutex_);
    job_ = &job;
    size_ = size;
    running_ = size - 1;
    ++round_;
    lock.unlock();
    started_.notify_all();
    job(0);
    lock.lock();
    finished_.wait(lock, [&] { return running_ == 0; });
  }

 private:
  void serve(int worker, std::uint64_t last_round) {
    std::unique_lock lock(mutex_);
    while (true) {
      started_.wait(lock, [&] { return closing_ || round_ != last_round; });
      if (closing_) return;
      last_round = round_;
      if (worker >= size_) continue;
      lock.unlock();
      (*job_)(worker);
      lock.lock();
      if (--running_ == 0) finished_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable started_, finished_;
  std::vector<std::thread> threads_;
  const std::function<void(int)>* job_ = nullptr;
  std::uint64_t round_ = 0;
  int size_ = 0;
  int running_ = 0;
  bool closing_ = false;
};

}  // namespace centroda::detail
