#include "module.hpp"

#include <exception>
#include <new>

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
  bind_distributed(module);
  module.def("default_thread_count", &default_thread_count);
  module.def("check_matrix", [](const py::handle& x) { check(Matrix(x).view()); });
  bind_lfda(module);
  bind_incremental(module);
}
