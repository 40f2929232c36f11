#pragma once

// A few rows of X, whose medians say what is typical however far out the others lie.

#include <cstdint>
#include <vector>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// Sparse rows are in CSR form, without their zeros. Dense rows are whole, and list no features.
struct RowSample {
  std::vector<Index> ends;
  std::vector<std::int32_t> features;
  std::vector<double> values;

  Index n_rows() const { return static_cast<Index>(ends.size()); }
  Index begin(Index row) const { return row == 0 ? 0 : ends[row - 1]; }
  bool is_dense() const { return features.size() < values.size(); }
  void merge(const RowSample& more);
};

// `count` rows, evenly spaced among the `total` that have weight. x holds those from `first` on.
RowSample take_rows(const MatrixView& x, const double* weights, Index count, Index total,
                    Index first = 0);

// Each of `count` equal stretches of the `total` weight gives one row, from a random place in it,
// so that no period in the order of the rows can bias the sample. These rows follow the weight
// `before`.
std::vector<Index> draw_rows(const double* weights, Index n_rows, Index count, double total,
                             double before);

// A feature's median, and its unit without the values beyond a wide gap.
struct Bulk {
  Index feature = 0;
  double centre = 0, unit = 0;
};

constexpr double kRootOfTwoOverPi = 0.7978845608028654;  // see Spreads::units

// The features whose `units` come from a few far values: those far larger than their bulk's.
std::vector<Bulk> find_stretched(const RowSample& sample, const std::vector<double>& units);

// The median of the rows' Σ_j ((x_j - centre_j) scale_j)².
double median_squared_length(const RowSample& sample, const std::vector<double>& centre,
                             const std::vector<double>& scale);

// The lower median. It reorders the values, of which there must be some.
double median_of(std::vector<double>& values);

}  // namespace centroda::detail
