#include "matrix/row_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "matrix/arrays.hpp"
#include "matrix/cells.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"
#include "runtime/random.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// A cheap test that spares most features their medians. In a stretched one, a quarter of the values
// at least are near the one before, without being equal to it. Counts and flags may have no two
// such values, so a feature that has a 0 is never spared. The values are rows by `width` features.
std::vector<char> may_be_stretched(const double* values, Index n_rows, const double* units,
                                   Index width) {
  std::vector<simd::GapCounts> counts(width);
  simd::kernels().count_gaps(values, n_rows, width, units, 2 / threshold::kGap, counts.data());
  std::vector<char> verdicts(width);
  for (Index j = 0; j < width; ++j) {
    const auto [near, equal, zeros] = counts[j];
    verdicts[j] = zeros > 0 || (near > equal && 4 * (near - equal) >= n_rows - 1 - equal);
  }
  return verdicts;
}

constexpr Index kLeastValues = threshold::kLeastForMedian / 2;

// From a feature's value in each sampled row, of which `n` are not 0. It spoils them.
void add_if_stretched(Index feature, std::vector<double>& column, Index n, double unit,
                      std::vector<Bulk>& stretched) {
  const auto n_rows = static_cast<Index>(column.size());
  if (n < kLeastValues) return;
  const double centre = 2 * n < n_rows ? 0 : median_of(column);
  Index n_apart = 0, n_near = 0;
  for (const double value : column) {
    const double distance = column[n_apart] = std::abs(value - centre);
    n_apart += distance > 0;
    n_near += distance > 0 && threshold::kGap * distance / 2 <= unit;
  }
  // The bulk's unit is over half of the median distance, so that must be a near one.
  if (n_apart < kLeastValues || 2 * n_near < n_apart) return;
  column.resize(n_apart);
  std::sort(column.begin(), column.end());
  double last = column[(n_apart - 1) / 2], sum = 0, squares = 0;
  for (const double distance : column) {
    if (distance > threshold::kGap * last) break;
    last = std::max(last, distance), sum += distance, squares += distance * distance;
  }
  const double own = kRootOfTwoOverPi * squares / sum;
  if (own > 0 && unit > threshold::kGap * own) stretched.push_back({feature, centre, own});
}

}  // namespace

void RowSample::merge(const RowSample& more) {
  for (const Index end : more.ends) ends.push_back(static_cast<Index>(values.size()) + end);
  append(features, more.features), append(values, more.values);
}

RowSample take_rows(const MatrixView& x, const double* weights, Index count, Index total,
                    Index first) {
  RowSample sample;
  sample.values.reserve(std::min(count, x.n_rows) *
                        (stored_values(x) / std::max<Index>(1, x.n_rows)));
  sample.ends.reserve(std::min(count, x.n_rows));
  Cells cells(x);
  // Sample number k is row ⌊k total / count⌋.
  Index next = ceil_div(first * count, total);
  for (Index row = 0, place = first; row < x.n_rows; ++row) {
    if (weight_of(weights, row) == 0 || (place++ + 1) * count <= next * total) continue;
    ++next;
    if (x.layout == Layout::csr) {
      cells.read(row).for_each([&](Index j, double value) {
        if (value == 0) return;
        sample.features.push_back(static_cast<std::int32_t>(j));
        sample.values.push_back(value);
      });
    } else {
      append(sample.values, cells.read(row).values());
    }
    sample.ends.push_back(static_cast<Index>(sample.values.size()));
  }
  return sample;
}

std::vector<Index> draw_rows(const double* weights, Index n_rows, Index count, double total,
                             double before) {
  Random random(0, 0);
  std::vector<Index> rows;
  Index row = 0;
  double reached = before + weight_of(weights, 0);
  for (Index i = 0; i < count; ++i) {
    const double place =
        (static_cast<double>(i) + random.uniform()) * total / static_cast<double>(count);
    while (reached <= place && row + 1 < n_rows) reached += weight_of(weights, ++row);
    if (place >= before && place < reached) rows.push_back(row);
  }
  return rows;
}

std::vector<Bulk> find_stretched(const RowSample& sample, const std::vector<double>& units) {
  const Index n_rows = sample.n_rows(), n_features = static_cast<Index>(units.size());
  std::vector<Bulk> stretched;
  std::vector<double> column;
  if (sample.is_dense()) {
    const std::vector<char> suspects =
        may_be_stretched(sample.values.data(), n_rows, units.data(), n_features);
    for (Index j = 0; j < n_features; ++j) {
      if (!suspects[j]) continue;
      column.resize(n_rows);
      Index n = 0;
      for (Index i = 0; i < n_rows; ++i) n += (column[i] = sample.values[i * n_features + j]) != 0;
      add_if_stretched(j, column, n, units[j], stretched);
    }
    return stretched;
  }

  std::vector<Index> ends(units.size() + 1);
  for (const std::int32_t j : sample.features) ++ends[j + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<double> by_feature(sample.values.size());
  for (std::size_t at = 0; at < by_feature.size(); ++at) {
    by_feature[ends[sample.features[at]]++] = sample.values[at];
  }
  for (Index j = 0, begin = 0; j < n_features; begin = ends[j++]) {
    if (ends[j] - begin < kLeastValues) continue;
    column.assign(by_feature.begin() + begin, by_feature.begin() + ends[j]);
    column.resize(n_rows);
    if (ends[j] - begin == n_rows && !may_be_stretched(column.data(), n_rows, &units[j], 1)[0])
      continue;
    add_if_stretched(j, column, ends[j] - begin, units[j], stretched);
  }
  return stretched;
}

double median_squared_length(const RowSample& sample, const std::vector<double>& centre,
                             const std::vector<double>& scale) {
  double of_zeros = 0;
  for (std::size_t j = 0; j < centre.size(); ++j) of_zeros += std::pow(centre[j] * scale[j], 2);
  std::vector<double> lengths(sample.n_rows());
  for (Index row = 0; row < sample.n_rows(); ++row) {
    if (sample.is_dense()) {
      const auto values = as_array(&sample.values[sample.begin(row)], sample.ends[0]);
      lengths[row] = ((values - as_array(centre)) * as_array(scale)).square().sum();
      continue;
    }
    double length = of_zeros;
    for (Index at = sample.begin(row); at < sample.ends[row]; ++at) {
      const Index j = sample.features[at];
      const double value = sample.values[at];
      length += value * scale[j] * ((value - 2 * centre[j]) * scale[j]);
    }
    lengths[row] = length;
  }
  // Far from the origin these sums cancel, and say nothing below their rounding.
  return std::max(median_of(lengths), 1e-14 * of_zeros);
}

// A wide X asks for thousands of medians, and std::nth_element mispredicts every other comparison.
// So the range is first narrowed without branches, for as long as that goes well.
double median_of(std::vector<double>& values) {
  auto first = values.begin(), last = values.end();
  const auto middle = first + (last - first - 1) / 2;
  for (int rounds = 24; rounds > 0 && last - first > 4; --rounds) {
    const double pivot =
        std::clamp(*middle, std::min(*first, last[-1]), std::max(*first, last[-1]));
    auto below = first;
    for (auto at = first; at != last; ++at) {
      std::iter_swap(at, below);
      below += *below < pivot;
    }
    if (below == first) break;
    (middle < below ? last : first) = below;
  }
  std::nth_element(first, middle, last);
  return *middle;
}

}  // namespace centroda::detail
