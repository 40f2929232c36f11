#include "data/row_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/cells.hpp"
#include "data/moments.hpp"

namespace centroda::detail {
namespace {

constexpr double kStretch = 8;
constexpr Index kLeastValues = 8;
constexpr double kDeviationsPerMedian = 1.4826;  // 1 / Φ⁻¹(3/4)

// A cheap test that spares most features their medians. In a stretched one, a quarter of the values
// at least are near the one before, without being equal to it.
bool may_be_stretched(const double* values, Index n, double unit) {
  Index near = 0, differing = 0;
  for (Index i = 1; i < n; ++i) {
    const double gap = std::abs(values[i] - values[i - 1]);
    differing += gap > 0;
    near += gap > 0 && gap < 2 * unit / kStretch;
  }
  return near > 0 && 4 * near >= differing;
}

}  // namespace

void RowSample::append(const RowSample& more) {
  for (const Index end : more.ends) ends.push_back(static_cast<Index>(values.size()) + end);
  features.insert(features.end(), more.features.begin(), more.features.end());
  values.insert(values.end(), more.values.begin(), more.values.end());
}

RowSample take_rows(const MatrixView& x, const double* weights, Index count, Index total,
                    Index first) {
  RowSample sample;
  const Index expected =
      std::min(count, x.n_rows) * (stored_values(x) / std::max<Index>(1, x.n_rows));
  sample.features.reserve(expected);
  sample.values.reserve(expected);
  // Sample number k is row ⌊k total / count⌋.
  Index next = ceil_div(first * count, total);
  for (Index row = 0, place = first; row < x.n_rows; ++row) {
    if (weight_of(weights, row) == 0 || (place++ + 1) * count <= next * total) continue;
    ++next;
    for_each_cell(x, row, [&](Index j, double value) {
      if (value == 0) return;
      sample.features.push_back(static_cast<std::int32_t>(j));
      sample.values.push_back(value);
    });
    sample.ends.push_back(static_cast<Index>(sample.values.size()));
  }
  return sample;
}

std::vector<Bulk> find_stretched(const RowSample& sample, const std::vector<double>& units) {
  std::vector<Index> ends(units.size() + 1);
  for (const std::int32_t j : sample.features) ++ends[j + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<double> by_feature(sample.values.size()), column;
  for (std::size_t at = 0; at < by_feature.size(); ++at) {
    by_feature[ends[sample.features[at]]++] = sample.values[at];
  }

  std::vector<Bulk> stretched;
  for (Index j = 0, begin = 0; j < static_cast<Index>(units.size()); begin = ends[j++]) {
    const Index n = ends[j] - begin;
    if (n < kLeastValues) continue;
    const double* stored = &by_feature[begin];
    // Counts and flags may have no two stored values that are near without being equal.
    const bool has_zeros = n < sample.n_rows();
    if (!has_zeros && !may_be_stretched(stored, n, units[j])) continue;
    column.assign(stored, stored + n);
    column.resize(sample.n_rows());
    const double centre = median_of(column);
    column.erase(std::remove(column.begin(), column.end(), centre), column.end());
    if (static_cast<Index>(column.size()) < kLeastValues) continue;
    for (double& value : column) value = std::abs(value - centre);
    const double reach = kDeviationsPerMedian * median_of(column);
    if (units[j] > kStretch * reach) stretched.push_back({j, centre, reach});
  }
  return stretched;
}

double median_squared_length(const RowSample& sample, const std::vector<double>& centre,
                             const std::vector<double>& scale) {
  double of_zeros = 0;
  for (std::size_t j = 0; j < centre.size(); ++j) of_zeros += std::pow(centre[j] * scale[j], 2);
  std::vector<double> lengths(sample.n_rows(), of_zeros);
  for (Index row = 0; row < sample.n_rows(); ++row) {
    for (Index at = sample.begin(row); at < sample.ends[row]; ++at) {
      const Index j = sample.features[at];
      const double value = sample.values[at];
      lengths[row] += value * scale[j] * ((value - 2 * centre[j]) * scale[j]);
    }
  }
  // Far from the origin these sums cancel, and say nothing below their rounding.
  return std::max(median_of(lengths), 1e-14 * of_zeros);
}

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<Index>(values.size() - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace centroda::detail
