#pragma once

#include <vector>

#include "centroda/execution.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

/// Whether to divide each feature by its standard deviation. `automatic` does so when a few
/// features hold the variance, (Σ var)² / Σ var² < 30, as in a table of mixed units.
enum class Standardize { automatic, always, never };

struct FeatureScales {
  std::vector<double> mean;
  std::vector<double> scale;  ///< What to multiply each feature by: 1 / deviation, or 1.
  double total_variance = 0;  ///< Of the scaled features.
};

/// The standardising that a fit would choose, for inputs to a kernel. `weights` may be null.
FeatureScales feature_scales(const MatrixView& x, const double* weights, Standardize standardize,
                             const Execution& execution = {});

}  // namespace centroda
