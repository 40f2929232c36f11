#pragma once

#include <vector>

#include "centroda/cda.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// For each target, Σ weight (x - centre) as classes by features, in one read of X.
std::vector<std::vector<double>> sum_classes(const MatrixView& x,
                                             const std::vector<const Target*>& targets,
                                             const std::vector<double>& centre, Workers& workers);

// Σ weight · score · (x - centre), where a row's score is line · (x - centre).
std::vector<double> sum_along(const MatrixView& x, const double* weights,
                              const std::vector<double>& centre, const std::vector<double>& line,
                              Workers& workers);

}  // namespace centroda::detail
