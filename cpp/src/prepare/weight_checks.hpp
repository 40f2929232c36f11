#pragma once

// Weights that cannot do what they were probably meant to.

#include <algorithm>
#include <cmath>

#include "passes/passes.hpp"

namespace centroda::detail {

// The classes' mean weights differ by more than their spread within the classes explains, and not
// merely so as to balance the classes.
inline bool holds_class_costs(const TargetStats& stats) {
  constexpr double kLeastRatio = 1.25, kSpreads = 4;
  const auto totals = as_array(stats.class_weights), rows = as_array(stats.class_rows);
  const Eigen::ArrayXd means = totals / rows;
  if (totals.maxCoeff() < kLeastRatio * totals.minCoeff()) return false;
  const double within = (as_array(stats.class_squares) / means.square() - rows).sum() / rows.sum();
  return means.maxCoeff() >
         (kLeastRatio + kSpreads * std::sqrt(std::max(within, 0.0))) * means.minCoeff();
}

// Weights count as rows. These are a tenth of a row or less, and leave two classes' penalty above
// that of 100 rows at the default alpha.
inline bool is_swamped(const TargetStats& stats, double alpha) {
  const double total = as_array(stats.class_weights).sum();
  const double of_a_pair = 2 * total / static_cast<double>(stats.class_weights.size());
  return total < 0.1 * as_array(stats.class_rows).sum() && alpha / of_a_pair > 0.03 / 100;
}

}  // namespace centroda::detail
