#pragma once

#include <functional>
#include <memory>

namespace centroda::detail {

// The threads behind Workers: OpenMP's or our own, chosen when the library is built. Our own
// also stand in for OpenMP's in a process that was forked before it loaded the library.
class Team {
 public:
  Team();
  ~Team();

  // Runs job(worker) on up to `size` threads, the caller as worker 0. The job must not throw, and
  // worker 0 must be able to do it alone.
  void run(int size, const std::function<void(int)>& job);

  // The size that the threading runtime has been asked for, or the cores in the affinity mask.
  static int preferred_size();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace centroda::detail
