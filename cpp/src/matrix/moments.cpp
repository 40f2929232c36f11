#include "matrix/moments.hpp"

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

  Sums(const MatrixView& x, const double* weights, Index row, Index end)
      : origin(round_up(x.n_features, simd::kPadding)), first(origin), second(origin) {
    while (row < end - 1 && weight_of(weights, row) == 0) ++row;
    Cells(x).read(row).for_each([this](Index j, double value) { origin[j] = value; });
  }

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

void sum_dense(const MatrixView& x, const Weightings& weights, Index begin, Index end,
               std::vector<Sums>& sums) {
  for (std::size_t set = 0; set < sums.size(); ++set) {
    for (Index row = begin; row < end; ++row) sums[set].weight += weight_of(weights[set], row);
  }
  for_each_weighted_tile(
      x, weights, begin, end,
      [&](std::size_t set, const auto& loops, const auto* rows, int count, const double* own) {
        Sums& sum = sums[set];
        loops.moments(rows, count, own, sum.origin.data(), x.n_features, sum.first.data(),
                      sum.second.data());
      });
}

void sum_sparse(const MatrixView& x, const double* weights, bool read_all, Index begin, Index end,
                Sums& sums) {
  struct Feature {
    double origin = 0, stored_weight = 0, first = 0, second = 0;
  };
  Cells cells(x);
  std::vector<Feature> features(x.n_features);
  for (Index j = 0; j < x.n_features; ++j) features[j].origin = sums.origin[j];
  for (Index row = begin; row < end; ++row) {
    const double weight = weight_of(weights, row);
    if (weight == 0 && !read_all) continue;
    sums.weight += weight;
    cells.read(row).for_each([&](Index j, double value) {
      Feature& feature = features[j];
      const double d = value - feature.origin;
      feature.stored_weight += weight;
      feature.first += weight * d;
      feature.second += weight * d * d;
    });
  }
  for (Index j = 0; j < x.n_features; ++j) {
    const Feature& feature = features[j];
    const double zeros = sums.weight - feature.stored_weight;
    sums.first[j] = feature.first - zeros * feature.origin;
    sums.second[j] = feature.second + zeros * feature.origin * feature.origin;
  }
}

std::vector<Moments> measure_stripe(const MatrixView& x, const Weightings& weights, Index begin,
                                    Index end) {
  std::vector<Sums> sums;
  for (const double* own : weights) sums.emplace_back(x, own, begin, end);
  if (x.layout == Layout::csr) {
    for (std::size_t set = 0; set < sums.size(); ++set) {
      sum_sparse(x, weights[set], set == 0, begin, end, sums[set]);
    }
  } else {
    sum_dense(x, weights, begin, end, sums);
  }
  std::vector<Moments> moments;
  moments.reserve(sums.size());
  for (Sums& sum : sums) moments.push_back(std::move(sum).finish(x.n_features));
  return moments;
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
  const bool by_rows = x.layout != Layout::column_major;  // in the order of memory
  MatrixView lines = x;
  if (!by_rows) {
    lines.layout = Layout::row_major;
    std::swap(lines.n_rows, lines.n_features);
  }
  Cells cells(lines);
  for (Index line = 0; line < lines.n_rows; ++line) {
    cells.read(line).for_each([&](Index at, double value) {
      if (std::isfinite(value)) return;
      refuse("X contains ", std::isnan(value) ? "NaN" : "infinity", " in row ", by_rows ? line : at,
             ", feature ", by_rows ? at : line, ". Drop or impute such values first.");
    });
  }
  refuse("The values of X are so large or so small that sums of them overflow. ",
         rescaling_advice(x.scalar));
}

}  // namespace centroda::detail
