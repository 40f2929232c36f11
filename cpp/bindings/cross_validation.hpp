#pragma once

#include <pybind11/pybind11.h>

namespace centroda::bindings {

void bind_cross_validation(pybind11::module_& module);

}  // namespace centroda::bindings
