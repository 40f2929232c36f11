#include <pybind11/pybind11.h>

#include <exception>
#include <new>

#include "arrays.hpp"
#include "cda.hpp"
#include "centroda/execution.hpp"
#include "centroda/standardize.hpp"
#include "cross_validation.hpp"
#include "distributed.hpp"
#include "incremental.hpp"
#include "lfda.hpp"
#include "logistic.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace centroda;
  using namespace centroda::bindings;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr failure) {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError,
                      "centroda could not allocate memory. Lower scikit-learn's working_memory "
                      "setting, or fit a smaller model.");
    }
  });

  py::enum_<Standardize>(module, "Standardize")
      .value("automatic", Standardize::automatic)
      .value("always", Standardize::always)
      .value("never", Standardize::never);
  bind_cda(module);
  bind_logistic(module);
  bind_cross_validation(module);
  bind_distributed(module);
  module.def("default_thread_count", &default_thread_count);
  module.def("check_matrix", [](const py::handle& x) { check(Matrix(x).view()); });
  bind_lfda(module);
  bind_incremental(module);
}
