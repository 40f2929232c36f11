#pragma once

// How far the values of X lie from a centre, summed by feature or by row.

#include <vector>

#include "matrix/moments.hpp"

namespace centroda::detail {

// Σ_i weight_i |x_ij - mean_j| for each feature, under each weighting and the mean of its moments.
std::vector<std::vector<double>> sum_deviations(const MatrixView& x, const Weightings& weights,
                                                const std::vector<Moments>& moments,
                                                Workers& workers);

// Σ_j ((x_ij - centre_j) scale_j)² for each row.
std::vector<double> squared_lengths(const MatrixView& x, const std::vector<double>& centre,
                                    const std::vector<double>& scale, Workers& workers);

}  // namespace centroda::detail
