#pragma once

// The parts of the extension, and what they share.

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "centroda/detail/distributed.hpp"
#include "centroda/lfda.hpp"
#include "fit/named_options.hpp"

namespace centroda::bindings {

using pybind11::literals::operator""_a;

// From a centroda._execution.Execution, which must outlive the result. Its callback may be called
// without the GIL; it reports progress to Python and raises a pending KeyboardInterrupt.
Execution to_execution(const py::handle& settings);

// The result of work(execution), during which other Python threads run.
template <class Work>
auto without_gil(const py::handle& settings, Work work) {
  const Execution execution = to_execution(settings);
  const py::gil_scoped_release released;
  return work(execution);
}

// The BLAS and LAPACK that SciPy ships. Needs the GIL.
Lapack scipy_lapack();

// From a dict of numbers and texts, in which None stands for the default.
detail::OptionReader to_options(const py::handle& options);
decltype(detail::FitRequest::options) take_linear(detail::OptionReader& in);
py::object to_dict(const std::optional<WildRows>& found);
py::dict to_dict(const LfdaSummary& summary);

// From a SciPy CSC matrix of classes by problems.
Code to_code(const py::handle& code);
// From such a matrix, "ovo", "ovr" or None.
std::variant<Coding, Code> to_coding(const py::handle& coding);
// From a centroda._linear.targets.Target, which must outlive the result.
Target to_target(const py::handle& target, Index n_rows);
// From a centroda._linear.targets.Request, likewise.
detail::FitRequest to_request(const py::handle& given, Index n_rows);
detail::Indices to_indices(const py::handle& array);
LogisticModelView to_model(const py::handle& coef, const py::handle& intercept);
// From a centroda.dask._cluster.Cluster.
detail::Cluster to_cluster(const py::handle& cluster);

void bind_fit(py::module_& module);
void bind_predict(py::module_& module);
void bind_cross_validation(py::module_& module);
void bind_groups(py::module_& module);
void bind_distributed(py::module_& module);
void bind_lfda(py::module_& module);
void bind_incremental(py::module_& module);

}  // namespace centroda::bindings
