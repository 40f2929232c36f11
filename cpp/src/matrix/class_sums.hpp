#pragma once

#include <vector>

#include "centroda/cda.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// For each target, Σ weight (x - centre) as classes by features, in one read of X.
std::vector<std::vector<double>> sum_classes(const MatrixView& x,
                                             const std::vector<const Target*>& targets,
                                             const std::vector<double>& centre, Workers& workers);

}  // namespace centroda::detail
