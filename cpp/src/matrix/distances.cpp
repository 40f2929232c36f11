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

template <class In>
void dense_deviations(const MatrixView& x, const In* /*values*/, const Weightings& weights,
                      const Moments* moments, Index begin, Index end, std::vector<SumList>& sums) {
  std::vector<SumList> means(weights.size());
  for (std::size_t set = 0; set < weights.size(); ++set) means[set] = padded(moments[set].mean);
  for_each_weighted_tile<In>(
      x, weights, begin, end,
      [&](std::size_t set, const auto& loops, const auto* rows, int count, const double* own) {
        loops.deviations(rows, count, own, means[set].data(), x.n_features, sums[set].data());
      });
}

// Every row counts as zeros, and each stored value then takes the place of one.
template <class In, class I>
void sparse_deviations(simd::CsrArrays<In, I> csr, const double* weights, const SumList& mean,
                       Index begin, Index end, SumList& sums) {
  std::vector<std::pair<I, double>> copy;
  double total = 0;
  for (Index row = begin; row < end; ++row) {
    const double weight = weight_of(weights, row);
    if (weight == 0) continue;
    total += weight;
    for_each_entry(csr, row, copy, [&](Index j, double value) {
      sums[j] += weight * (std::abs(value - mean[j]) - std::abs(mean[j]));
    });
  }
  for (std::size_t j = 0; j < mean.size(); ++j) sums[j] += total * std::abs(mean[j]);
}

template <class In>
void dense_lengths(const MatrixView& x, const In* /*values*/, const SumList& centre,
                   const SumList& scale, Index begin, Index end, double* out) {
  for_each_weighted_tile<In>(
      x, {nullptr}, begin, end,
      [&](std::size_t, const auto& loops, const auto* rows, int count, const double*) {
        loops.lengths(rows, count, centre.data(), scale.data(), x.n_features, out);
        out += count;
      });
}

template <class In, class I>
void sparse_lengths(simd::CsrArrays<In, I> csr, const SumList& centre, const SumList& scale,
                    double of_zeros, Index begin, Index end, double* out) {
  std::vector<std::pair<I, double>> copy;
  for (Index row = begin; row < end; ++row) {
    double length = of_zeros;
    for_each_entry(csr, row, copy, [&](Index j, double value) {
      length += value * scale[j] * ((value - 2 * centre[j]) * scale[j]);
    });
    *out++ = length;
  }
}

}  // namespace

std::vector<SumList> sum_deviations(const MatrixView& x, const Weightings& weights,
                                    const std::vector<Moments>& moments, Workers& workers) {
  std::vector<SumList> totals(weights.size(), SumList(x.n_features));
  const auto measure = [&](std::size_t first, const Weightings& some, Index begin, Index end) {
    std::vector<SumList> sums(some.size(), SumList(round_up(x.n_features, simd::kPadding)));
    if (x.layout == Layout::csr) {
      with_csr(x, [&](auto csr) {
        for (std::size_t set = 0; set < some.size(); ++set) {
          sparse_deviations(csr, some[set], moments[first + set].mean, begin, end, sums[set]);
        }
      });
    } else {
      with_any_values(x, [&](auto* values) {
        dense_deviations(x, values, some, &moments[first], begin, end, sums);
      });
    }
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
  workers.parallel_for(ceil_div(x.n_rows, step), [&](Index task, int) {
    const Index begin = task * step, end = std::min(begin + step, x.n_rows);
    if (x.layout == Layout::csr) {
      return with_csr(x, [&](auto csr) {
        sparse_lengths(csr, centre, scale, of_zeros, begin, end, &lengths[begin]);
      });
    }
    with_any_values(x, [&](auto* values) {
      dense_lengths(x, values, shift, factor, begin, end, &lengths[begin]);
    });
  });
  return lengths;
}

}  // namespace centroda::detail
