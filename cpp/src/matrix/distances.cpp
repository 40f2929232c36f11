#include "matrix/distances.hpp"

#include <cmath>

#include "matrix/cells.hpp"
#include "matrix/stripes.hpp"

namespace centroda::detail {
namespace {

using SumList = std::vector<double>;

SumList padded(SumList values) {
  values.resize(round_up(static_cast<Index>(values.size()), simd::kPadding));
  return values;
}

// Every sparse row counts as zeros, and each stored value then takes the place of one.
void sparse_deviations(const MatrixView& x, const double* weights, const SumList& mean, Index begin,
                       Index end, SumList& sums) {
  Cells cells(x);
  double total = 0;
  for (Index row = begin; row < end; ++row) {
    const double weight = weight_of(weights, row);
    if (weight == 0) continue;
    total += weight;
    cells.read(row).for_each([&](Index j, double value) {
      sums[j] += weight * (std::abs(value - mean[j]) - std::abs(mean[j]));
    });
  }
  for (std::size_t j = 0; j < mean.size(); ++j) sums[j] += total * std::abs(mean[j]);
}

}  // namespace

std::vector<SumList> sum_deviations(const MatrixView& x, const Weightings& weights,
                                    const std::vector<Moments>& moments, Workers& workers) {
  std::vector<SumList> totals(weights.size(), SumList(x.n_features));
  std::vector<SumList> means(moments.size());
  for (std::size_t set = 0; set < means.size(); ++set) means[set] = padded(moments[set].mean);
  const auto measure = [&](std::size_t first, const Weightings& some, Index begin, Index end) {
    std::vector<SumList> sums(some.size(), SumList(round_up(x.n_features, simd::kPadding)));
    if (x.layout == Layout::csr) {
      for (std::size_t set = 0; set < some.size(); ++set) {
        sparse_deviations(x, some[set], means[first + set], begin, end, sums[set]);
      }
      return sums;
    }
    for_each_weighted_tile(
        x, some, begin, end,
        [&](std::size_t set, const auto& loops, const auto* rows, int count, const double* own) {
          loops.deviations(rows, count, own, means[first + set].data(), x.n_features,
                           sums[set].data());
        });
    return sums;
  };
  sum_stripes(x, weights, workers, measure, [&](std::size_t set, const SumList& part) {
    for (Index j = 0; j < x.n_features; ++j) totals[set][j] += part[j];
  });
  return totals;
}

SumList squared_lengths(const MatrixView& x, const SumList& centre, const SumList& scale,
                        Workers& workers) {
  const SumList shift = padded(centre), factor = padded(scale);
  double of_zeros = 0;
  for (Index j = 0; j < x.n_features; ++j) of_zeros += std::pow(centre[j] * scale[j], 2);
  SumList lengths(x.n_rows);
  const Index step = 1 + (Index{1} << 20) * x.n_rows / std::max<Index>(1, stored_values(x));
  workers.for_parts(x.n_rows, step, [&](Interval part, int) {
    double* out = &lengths[part.begin];
    if (x.layout != Layout::csr) {
      return for_each_weighted_tile(
          x, {nullptr}, part.begin, part.end,
          [&](std::size_t, const auto& loops, const auto* rows, int count, const double*) {
            loops.lengths(rows, count, shift.data(), factor.data(), x.n_features, out);
            out += count;
          });
    }
    Cells cells(x);
    for (Index row = part.begin; row < part.end; ++row) {
      double length = of_zeros;
      cells.read(row).for_each([&](Index j, double value) {
        length += value * scale[j] * ((value - 2 * centre[j]) * scale[j]);
      });
      *out++ = length;
    }
  });
  return lengths;
}

}  // namespace centroda::detail
