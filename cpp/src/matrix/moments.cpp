#include "matrix/moments.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/cells.hpp"
#include "matrix/dense_reader.hpp"
#include "matrix/stripes.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

// Sums of d and d² over a stripe of rows, where d = x - origin. The origin is the stripe's first
// row with weight: near the mean, so the variance does not cancel, and exact for a constant.
struct Sums {
  double weight = 0;
  std::vector<double> origin, first, second;

  explicit Sums(Index n_features)
      : origin(round_up(n_features, simd::kPadding)), first(origin), second(origin) {}

  Moments finish(Index n_features) && {
    for (Index j = 0; j < n_features; ++j) {
      // Without weight the sums are 0, or NaN where X is not finite.
      const double offset = weight > 0 ? first[j] / weight : first[j];
      const double variance = (weight > 0 ? second[j] / weight : second[j]) - offset * offset;
      first[j] = origin[j] + offset;
      second[j] = variance < 0 ? 0 : variance;
    }
    first.resize(n_features);
    second.resize(n_features);
    return {weight, std::move(first), std::move(second)};
  }
};

Index first_with_weight(const double* weights, Index begin, Index end) {
  while (begin < end - 1 && weight_of(weights, begin) == 0) ++begin;
  return begin;
}

template <class In>
void sum_dense(const MatrixView& x, const In* values, const Weightings& weights, Index begin,
               Index end, std::vector<Sums>& sums) {
  for (std::size_t set = 0; set < sums.size(); ++set) {
    const Index row = first_with_weight(weights[set], begin, end);
    for (Index j = 0; j < x.n_features; ++j) {
      sums[set].origin[j] = value_of(values[row * x.row_step() + j * x.feature_step()]);
    }
  }
  for (std::size_t set = 0; set < sums.size(); ++set) {
    for (Index row = begin; row < end; ++row) sums[set].weight += weight_of(weights[set], row);
  }
  for_each_weighted_tile<In>(
      x, weights, begin, end,
      [&](std::size_t set, const auto& loops, const auto* rows, int count, const double* own) {
        Sums& sum = sums[set];
        loops.moments(rows, count, own, sum.origin.data(), x.n_features, sum.first.data(),
                      sum.second.data());
      });
}

template <class In, class I>
void sum_sparse(simd::CsrArrays<In, I> csr, Index n_features, const double* weights, bool read_all,
                Index begin, Index end, Sums& sums) {
  struct Feature {
    double origin = 0, stored_weight = 0, first = 0, second = 0;
  };
  std::vector<Feature> features(n_features);
  std::vector<std::pair<I, double>> copy;
  for_each_entry(csr, first_with_weight(weights, begin, end), copy,
                 [&](Index j, double value) { features[j].origin = value; });
  for (Index row = begin; row < end; ++row) {
    const double weight = weight_of(weights, row);
    if (weight == 0 && !read_all) continue;
    sums.weight += weight;
    for_each_entry(csr, row, copy, [&](Index j, double value) {
      Feature& feature = features[j];
      const double d = value - feature.origin;
      feature.stored_weight += weight;
      feature.first += weight * d;
      feature.second += weight * d * d;
    });
  }
  for (Index j = 0; j < n_features; ++j) {
    const Feature& feature = features[j];
    const double zeros = sums.weight - feature.stored_weight;
    sums.origin[j] = feature.origin;
    sums.first[j] = feature.first - zeros * feature.origin;
    sums.second[j] = feature.second + zeros * feature.origin * feature.origin;
  }
}

std::vector<Moments> measure_stripe(const MatrixView& x, const Weightings& weights, Index begin,
                                    Index end) {
  std::vector<Sums> sums(weights.size(), Sums(x.n_features));
  if (x.layout == Layout::csr) {
    with_csr(x, [&](auto csr) {
      for (std::size_t set = 0; set < sums.size(); ++set) {
        sum_sparse(csr, x.n_features, weights[set], set == 0, begin, end, sums[set]);
      }
    });
  } else {
    with_any_values(x, [&](auto* values) { sum_dense(x, values, weights, begin, end, sums); });
  }
  std::vector<Moments> moments;
  moments.reserve(sums.size());
  for (Sums& sum : sums) moments.push_back(std::move(sum).finish(x.n_features));
  return moments;
}

void refuse_if_non_finite(double value, Index row, Index feature) {
  if (std::isfinite(value)) return;
  refuse("X contains ", std::isnan(value) ? "NaN" : "infinity", " in row ", row, ", feature ",
         feature, ". Drop or impute such values first.");
}

}  // namespace

void Moments::merge(const Moments& other) {
  if (mean.empty()) {
    *this = other;
    return;
  }
  weight += other.weight;
  const double share = weight > 0 ? other.weight / weight : 0;
  for (std::size_t j = 0; j < mean.size(); ++j) {
    const double gap = other.mean[j] - mean[j];
    mean[j] = share == 1 ? other.mean[j] + 0 * gap : mean[j] + share * gap;  // NaN is kept
    variance[j] = (1 - share) * (variance[j] + share * gap * gap) + share * other.variance[j];
  }
}

std::vector<Moments> measure_moments(const MatrixView& x, const Weightings& weights,
                                     Workers& workers) {
  const std::vector<double> zeros(x.n_features);
  std::vector<Moments> totals(weights.size(), Moments{0, zeros, zeros});
  sum_stripes(
      x, weights, workers,
      [&](std::size_t /*first*/, const Weightings& some, Index begin, Index end) {
        return measure_stripe(x, some, begin, end);
      },
      [&](std::size_t set, const Moments& part) { totals[set].merge(part); });
  for (const Moments& total : totals) {
    for (Index j = 0; j < x.n_features; ++j) {
      if (!std::isfinite(total.mean[j] + total.variance[j])) refuse_non_finite(x);
    }
  }
  return totals;
}

void refuse_non_finite(const MatrixView& x) {
  if (x.layout == Layout::csr) {
    with_csr(x, [&](auto csr) {
      for (Index row = 0; row < x.n_rows; ++row) {
        for (Index at = csr.offsets[row]; at < csr.offsets[row + 1]; ++at) {
          refuse_if_non_finite(csr.values[at], row, csr.indices[at]);
        }
      }
    });
  } else {
    with_any_values(x, [&](auto* values) {
      const bool by_rows = x.layout == Layout::row_major;  // in the order of memory
      for (Index line = 0; line < (by_rows ? x.n_rows : x.n_features); ++line) {
        for (Index at = 0; at < (by_rows ? x.n_features : x.n_rows); ++at) {
          const Index row = by_rows ? line : at, j = by_rows ? at : line;
          refuse_if_non_finite(value_of(values[row * x.row_step() + j * x.feature_step()]), row, j);
        }
      }
    });
  }
  refuse("The values of X are so large or so small that sums of them overflow. ",
         rescaling_advice(x.scalar));
}

}  // namespace centroda::detail
