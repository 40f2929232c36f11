#pragma once

#include <pybind11/pybind11.h>

#include "centroda/cda.hpp"

namespace centroda::bindings {

// From "ovo", "ovr" or a SciPy CSC matrix of classes by problems.
std::variant<Coding, Code> to_coding(const pybind11::handle& coding);

// From a centroda._training.Target, which must outlive the result.
Target to_target(const pybind11::handle& target, Index n_rows);

// The model's and the summary's arrays, by name.
pybind11::dict to_dict(CdaFit fit);

void bind_cda(pybind11::module_& module);

}  // namespace centroda::bindings
