#include "module.hpp"

#include <chrono>
#include <exception>
#include <new>

#include "runtime/budget.hpp"

centroda::Execution centroda::bindings::to_execution(const py::handle& settings) {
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

PYBIND11_MODULE(_core, module) {
  using namespace centroda;
  using namespace centroda::bindings;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr failure) {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const LapackError& error) {
      py::set_error(py::module_::import("numpy.linalg").attr("LinAlgError"), error.what());
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError,
                      "centroda could not allocate memory. Lower scikit-learn's working_memory "
                      "setting, or fit a smaller model.");
    }
  });

  bind_fit(module);
  bind_predict(module);
  bind_cross_validation(module);
  bind_groups(module);
  bind_distributed(module);
  module.def("default_thread_count", &default_thread_count);
  module.def("offer_for_targets",
             [](Index bytes) { return detail::Budget(bytes).offer(detail::Use::targets); });
  module.def("check_matrix", [](const py::handle& x) { check(Matrix(x).view()); });
  bind_lfda(module);
  bind_incremental(module);
}
