#pragma once

#include <pybind11/pybind11.h>

#include <vector>

#include "centroda/logistic.hpp"

namespace centroda::bindings {

// From centroda._targets.Target. Its arrays must outlive the result.
LogisticTarget to_logistic_target(const pybind11::handle& target, Index n_rows);

// From alphas, and pairs of coef and intercept that must outlive the result.
LogisticPath to_path(const pybind11::handle& alphas, const pybind11::handle& starts);

pybind11::list to_list(std::vector<LogisticFit> fits);

void bind_logistic(pybind11::module_& module);

}  // namespace centroda::bindings
