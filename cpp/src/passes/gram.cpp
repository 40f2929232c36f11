#include "passes/gram.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "matrix/arrays.hpp"
#include "matrix/typed.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {
namespace {

constexpr Index kFeaturesInASlab = 256, kSlabsAtOnce = 4;
constexpr int kRowsAtOnce = 9;  // fill the registers of the inner loop

// Adds the products over some features to the entries of `gram` on and above its diagonal.
void add_slab(const MatrixView& x, const Scaling& scaling, Interval features,
              std::vector<double>& slab, double* gram) {
  const Index n = x.n_rows, width = features.end - features.begin;
  const Index step = x.feature_step();
  slab.resize(n * kFeaturesInASlab);
  std::vector<const double*> rows(n + simd::kLookahead, slab.data());
  with_any_values(x, [&](auto* values) {
    const double *mean = &scaling.mean[features.begin], *scale = &scaling.scale[features.begin];
    for (Index i = 0; i < n; ++i) {
      const auto* from = values + i * x.row_step() + features.begin * step;
      double* row = &slab[i * kFeaturesInASlab];
      for (Index j = 0; j < width; ++j) row[j] = (value_of(from[j * step]) - mean[j]) * scale[j];
      std::fill(row + width, row + kFeaturesInASlab, 0);
      rows[i] = row;
    }
  });
  double tile[kRowsAtOnce * simd::kTileRows];
  for (Index first = 0; first < n; first += kRowsAtOnce) {
    const auto count = static_cast<int>(std::min<Index>(kRowsAtOnce, n - first));
    for (Index other = first; other < n; other += simd::kTileRows) {
      const auto n_others = static_cast<int>(std::min<Index>(simd::kTileRows, n - other));
      simd::matrix_kernels<double>().dense.project(&rows[other], n_others, &rows[first], count,
                                                   width, tile);
      for (int k = 0; k < count; ++k) {
        as_array(gram + (first + k) * n + other, n_others) +=
            as_array(tile + k * simd::kTileRows, n_others);
      }
    }
  }
}

}  // namespace

Index gram_bytes(Index n_rows) { return 8 * kSlabsAtOnce * n_rows * (n_rows + kFeaturesInASlab); }

// A Cholesky pivot is a row's squared distance from the span of those before it.
bool is_well_spread(const std::vector<double>& gram, Index n_rows) {
  constexpr double kLeastPivot = 1e-3;  // leaves a score four of a float's seven digits
  Eigen::MatrixXd matrix = Eigen::Map<const Eigen::MatrixXd>(gram.data(), n_rows, n_rows);
  const double longest = matrix.diagonal().maxCoeff();
  matrix.diagonal().array() += 1e-9 * longest;
  const Eigen::LLT<Eigen::MatrixXd> factor(matrix);
  const auto pivots = factor.matrixLLT().diagonal().array().square();
  return factor.info() == Eigen::Success && 2 * (pivots > kLeastPivot * longest).count() > n_rows;
}

std::vector<double> gram_matrix(const MatrixView& x, const Scaling& scaling, Workers& workers) {
  const Index n = x.n_rows, n_slabs = ceil_div(x.n_features, kFeaturesInASlab);
  const Index n_groups = std::min(n_slabs, kSlabsAtOnce);
  std::vector<std::vector<double>> sums(n_groups), slabs(n_groups);
  for (Index first = 0; first < n_slabs; first += n_groups) {
    workers.parallel_for(std::min(n_groups, n_slabs - first), [&](Index group, int) {
      const Index begin = (first + group) * kFeaturesInASlab;
      sums[group].resize(n * n);
      add_slab(x, scaling, {begin, std::min(begin + kFeaturesInASlab, x.n_features)}, slabs[group],
               sums[group].data());
    });
  }
  std::vector<double> gram = std::move(sums[0]);
  for (Index group = 1; group < n_groups; ++group)
    as_array(gram.data(), n * n) += as_array(sums[group]);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) gram[i * n + j] = gram[j * n + i];
  }
  return gram;
}

}  // namespace centroda::detail
