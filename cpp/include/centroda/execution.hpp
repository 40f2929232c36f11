#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>

#include "centroda/export.hpp"

namespace centroda {

/// How a call may use the machine. Results are bit-identical for any n_threads.
struct Execution {
  /// 0 uses the cores that the process may use: its affinity, cgroup quota and OMP_NUM_THREADS.
  int n_threads = 0;

  /// Bytes of working memory, beside the data and the result. Work is split to fit, but one
  /// problem always runs.
  std::int64_t memory_budget = std::int64_t{512} << 20;

  /// Called often, on the calling thread, with the share of the work done, from 0 to 1.
  /// Returning false makes the call throw Cancelled; an exception passes through.
  std::function<bool(double)> progress;
};

class CENTRODA_EXCEPTION Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("The progress callback cancelled the work.") {}
};

/// The number of threads that n_threads = 0 stands for.
CENTRODA_EXPORT int default_thread_count();

}  // namespace centroda
