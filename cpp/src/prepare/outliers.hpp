#pragma once

// Rows so far from all the others that they would set the scales and the centroids by themselves.
// X says which rows are far, and their labels say whether they are evidence or outliers.

#include <optional>
#include <vector>

#include "centroda/cda.hpp"
#include "prepare/scaling.hpp"

namespace centroda::detail {

// A row's length is Σ_j ((x_j - centre_j) scale_j)², which is about 1 for a typical one.
struct Fence {
  std::vector<double> centre, scale;
};

// None if the variance shows that no rows are far.
std::optional<Fence> draw_fence(const Spreads& spreads, const RowSample& sample,
                                Standardize standardize);

// Entry k is Σ weight · length of the rows with a length from 2^k to 2^(k+1). The first also has
// the shorter ones.
std::vector<double> sum_octaves(const std::vector<double>& lengths, const double* weights);

// The length beyond which rows are far, if any are: a wide gap parts them from the rest, and they
// hold most of the variance. A skewed feature's tail has no such gap.
std::optional<double> find_gap(const std::vector<double>& octaves);

struct FarRow {
  Index row = 0;
  double length = 0, value = 0;  // the value is that of its farthest cell
  std::int32_t feature = 0;
  bool is_above = false;  // the centre, in that feature
};

struct FarRows {
  std::vector<FarRow> rows;
  std::vector<std::vector<std::int32_t>> labels;  // of those rows, in each of some targets

  // Adds the rows of a later block, which starts at `first_row`.
  void merge(const FarRows& more, Index first_row);
};

// For targets that have the same weights.
FarRows list_far_rows(const MatrixView& x, const std::vector<const Target*>& targets,
                      const Fence& fence, const std::vector<double>& lengths, double limit);

// The far rows whose labels do not agree, if any. It says that they are left out if they can be.
std::optional<WildRows> judge(const std::vector<FarRow>& rows,
                              const std::vector<std::int32_t>& labels,
                              const std::vector<double>& class_rows);

}  // namespace centroda::detail
