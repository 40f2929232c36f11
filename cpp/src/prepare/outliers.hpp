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

// A fence 30 times as far out as a typical row, unless the variance shows that none is needed.
std::optional<Fence> draw_fence(const Spreads& spreads, const RowSample& sample,
                                Standardize standardize);

// A target's rows outside a fence.
struct Outside {
  std::vector<double> class_rows;
  double length = 0, length_of_all = 0;  // Σ weight · squared length
  double longest = 0;
  WildRows wildest;

  // Adds the rows of a later block, which starts at `first_row`.
  void merge(const Outside& other, Index first_row);
};

// `lengths` are the rows' squared lengths under the fence.
Outside find_outside(const MatrixView& x, const Target& target, const Fence& fence,
                     const std::vector<double>& lengths);

// Whether those rows are wild, and if so whether they can be left out.
std::optional<WildRows> judge(const Outside& outside, const std::vector<double>& class_rows);

// The weights, with 0 for the rows outside.
std::vector<double> weights_inside(const double* weights, const Fence& fence,
                                   const std::vector<double>& lengths);

}  // namespace centroda::detail
