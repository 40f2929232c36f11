#pragma once

// What the labels say of each feature by itself.

#include "backend/targets.hpp"
#include "matrix/arrays.hpp"

namespace centroda::detail {

struct Evidence {
  // The spread of the classes' means, over the variance that chance would give them.
  Eigen::ArrayXd chi_square;
  double freedom = 0;             // the mean χ² of noise
  Eigen::ArrayX<bool> is_strong;  // beyond what the luckiest noise among the features would have

  // `sums` holds Σ weight (x - mean), as classes by features.
  Evidence(const Spreads& spreads, const ClassTotals& totals, std::vector<double> sums);
};

}  // namespace centroda::detail
