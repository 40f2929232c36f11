#pragma once

// Rows so far out that they would set the scales, the penalty and the centroids by themselves.

#include <optional>
#include <vector>

#include "centroda/cda.hpp"
#include "prepare/scaling.hpp"

namespace centroda::detail {

// A row is outside if Σ_j ((x_j - centre_j) scale_j)² is over the limit.
struct Fence {
  std::vector<double> centre, scale;
  double limit = 0;
};

// A fence far beyond a typical row, unless the variance shows that none is needed.
std::optional<Fence> draw_fence(const Spreads& spreads, const RowSample& sample,
                                Standardize standardize);

// A target's rows outside a fence.
struct Outside {
  std::vector<double> class_rows;
  double length = 0, length_of_all = 0;  // Σ weight · squared length
  double longest = 0;
  WildRows farthest;

  // Adds the rows of a later block, which starts at `first_row`.
  void merge(const Outside& other, Index first_row);
};

// `lengths` are the rows' squared lengths under the fence.
Outside rows_outside(const MatrixView& x, const Target& target, const Fence& fence,
                     const std::vector<double>& lengths);

// Whether those rows are outliers, and if so whether they can be left out.
std::optional<WildRows> judge(const Outside& outside, const std::vector<double>& class_rows);

}  // namespace centroda::detail
