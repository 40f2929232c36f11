#pragma once

#include <pybind11/pybind11.h>

#include "centroda/execution.hpp"

namespace centroda::bindings {

// From a centroda._execution.Execution, which must outlive the result. Its callback may be called
// without the GIL; it reports progress to Python and raises a pending KeyboardInterrupt.
Execution to_execution(const pybind11::handle& settings);

}  // namespace centroda::bindings
