#include <chrono>

#include "module.hpp"

namespace centroda::bindings {

Execution to_execution(const py::handle& settings) {
  using Clock = std::chrono::steady_clock;
  Execution execution;
  execution.n_threads = settings.attr("n_threads").cast<int>();
  execution.memory_budget = settings.attr("memory_budget").cast<std::int64_t>();
  // Taking the GIL is slow while other Python threads run, so short fits never do.
  execution.progress = [settings, last = Clock::now()](double share) mutable {
    if (Clock::now() - last < std::chrono::milliseconds(50)) return true;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const py::object progress = settings.attr("progress");
    if (!progress.is_none()) progress(share);
    last = Clock::now();
    return true;
  };
  return execution;
}

}  // namespace centroda::bindings
