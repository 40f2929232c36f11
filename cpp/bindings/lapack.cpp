#include <pybind11/pybind11.h>

#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "module.hpp"

namespace centroda::bindings {
namespace {

namespace py = pybind11;

// A capsule is named by its C signature, "void (char *, int *, ...)". It fits if it has as many
// arguments as ours, with a plain int wherever ours has one.
template <class... Arguments>
bool signature_fits(const std::string& signature) {
  std::istringstream list(signature.substr(signature.find('(') + 1));
  std::vector<bool> integers;
  for (std::string type; std::getline(list >> std::ws, type, ',');) {
    integers.push_back(type.rfind("int *", 0) == 0);
  }
  return integers == std::vector<bool>{std::is_same_v<Arguments, int*>...};
}

template <class... Arguments>
void fill(void (*&routine)(Arguments...), const py::dict& capsules, const char* name) {
  const auto capsule = capsules[name].cast<py::capsule>();
  if (!signature_fits<Arguments...>(capsule.name())) {
    throw py::import_error(std::string("SciPy's ") + name + " has the signature " + capsule.name() +
                           ", but LFDA needs 32-bit integers. Install SciPy's standard build.");
  }
  routine = reinterpret_cast<void (*)(Arguments...)>(capsule.get_pointer());
}

}  // namespace

Lapack scipy_lapack() {
  const py::dict blas = py::module_::import("scipy.linalg.cython_blas").attr("__pyx_capi__");
  const py::dict lapack = py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__");
  Lapack table;
  fill(table.dgemm, blas, "dgemm");
  fill(table.dsyrk, blas, "dsyrk");
  fill(table.dtrsm, blas, "dtrsm");
  fill(table.dposv, lapack, "dposv");
  fill(table.dpstrf, lapack, "dpstrf");
  fill(table.dgeqrf, lapack, "dgeqrf");
  fill(table.dorgqr, lapack, "dorgqr");
  fill(table.dsygvd, lapack, "dsygvd");
  fill(table.dsygvx, lapack, "dsygvx");
  return table;
}

}  // namespace centroda::bindings
