#include "data/moments.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "data/dense_reader.hpp"
#include "data/typed.hpp"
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

// Only the first set of weights reads rows without weight, so that every value is checked.
template <class In>
void sum_dense(const MatrixView& x, const In* values, const std::vector<const double*>& weights,
               Index begin, Index end, std::vector<Sums>& sums) {
  const bool by_rows = x.layout == Layout::row_major;
  for (std::size_t set = 0; set < sums.size(); ++set) {
    const Index row = first_with_weight(weights[set], begin, end);
    for (Index j = 0; j < x.n_features; ++j) {
      sums[set].origin[j] = values[by_rows ? row * x.n_features + j : j * x.n_rows + row];
    }
  }
  DenseReader<In> reader(x);
  const Index step = std::min<Index>(simd::kTileRows, DenseReader<In>::staged_rows(x));
  std::array<Index, simd::kTileRows> rows{};
  std::array<double, simd::kTileRows> row_weights{};
  for (Index top = begin; top < end; top += step) {
    const Index bottom = std::min(top + step, end);
    reader.open(top, bottom);
    for (std::size_t set = 0; set < sums.size(); ++set) {
      Sums& sum = sums[set];
      int count = 0;
      for (Index row = top; row < bottom; ++row) {
        rows[count] = row;
        sum.weight += row_weights[count] = weight_of(weights[set], row);
        count += set == 0 || row_weights[count] > 0;
      }
      if (count == 0) continue;
      const auto row_at = [&](Index i) { return i < count ? rows[i] : bottom + i - count; };
      reader.read(count, end - bottom, row_at, [&](const auto& loops, const auto* pointers) {
        loops.moments(pointers, count, row_weights.data(), sum.origin.data(), x.n_features,
                      sum.first.data(), sum.second.data());
      });
    }
  }
}

// Calls body(feature, value) once for each feature that the row stores, with repeats added up.
template <class In, class I, class Body>
void for_each_entry(simd::CsrArrays<In, I> csr, Index row, std::vector<std::pair<I, double>>& copy,
                    Body body) {
  const Index begin = csr.offsets[row], end = csr.offsets[row + 1];
  const I* last = csr.indices + end;
  if (std::adjacent_find(csr.indices + begin, last, std::greater_equal<>()) == last) {
    for (Index at = begin; at < end; ++at) body(csr.indices[at], csr.values[at]);
    return;
  }
  copy.clear();
  for (Index at = begin; at < end; ++at) copy.emplace_back(csr.indices[at], csr.values[at]);
  std::sort(copy.begin(), copy.end(), [](auto& a, auto& b) { return a.first < b.first; });
  for (auto entry = copy.begin(); entry != copy.end();) {
    const I feature = entry->first;
    double value = 0;
    for (; entry != copy.end() && entry->first == feature; ++entry) value += entry->second;
    body(feature, value);
  }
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

std::vector<Moments> measure_stripe(const MatrixView& x, const std::vector<const double*>& weights,
                                    Index begin, Index end) {
  std::vector<Sums> sums(weights.size(), Sums(x.n_features));
  with_values(x, [&](auto* values) {
    if (x.layout != Layout::csr) return sum_dense(x, values, weights, begin, end, sums);
    with_csr(x, values, [&](auto csr) {
      for (std::size_t set = 0; set < sums.size(); ++set) {
        sum_sparse(csr, x.n_features, weights[set], set == 0, begin, end, sums[set]);
      }
    });
  });
  std::vector<Moments> moments;
  moments.reserve(sums.size());
  for (Sums& sum : sums) moments.push_back(std::move(sum).finish(x.n_features));
  return moments;
}

template <class In>
void refuse_if_non_finite(In value, Index row, Index feature) {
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

std::vector<Moments> measure_moments(const MatrixView& x, const std::vector<const double*>& weights,
                                     Workers& workers) {
  // A stripe holds enough values to be worth its vectors of sums.
  const Index values_per_row = std::max<Index>(1, stored_values(x) / std::max<Index>(1, x.n_rows));
  const Index stripe_values = std::max<Index>(1 << 20, 16 * x.n_features);
  const Index stripe_rows = ceil_div(stripe_values, values_per_row);
  const Index n_stripes = ceil_div(x.n_rows, stripe_rows);
  const Index stripe_bytes = 64 * x.n_features * static_cast<Index>(weights.size());
  const Index wave = std::clamp<Index>(workers.memory_budget() / stripe_bytes, 1, 64);

  const std::vector<double> zeros(x.n_features);
  std::vector<Moments> totals(weights.size(), Moments{0, zeros, zeros});
  for (Index first = 0; first < n_stripes; first += wave) {
    std::vector<std::vector<Moments>> stripes(std::min(wave, n_stripes - first));
    workers.parallel_for(static_cast<Index>(stripes.size()), [&](Index stripe, int) {
      const Index begin = (first + stripe) * stripe_rows;
      stripes[stripe] = measure_stripe(x, weights, begin, std::min(begin + stripe_rows, x.n_rows));
    });
    workers.parallel_for(static_cast<Index>(totals.size()), [&](Index set, int) {
      for (const std::vector<Moments>& stripe : stripes) totals[set].merge(stripe[set]);
    });
  }
  for (const Moments& total : totals) {
    for (Index j = 0; j < x.n_features; ++j) {
      if (!std::isfinite(total.mean[j] + total.variance[j])) refuse_non_finite(x);
    }
  }
  return totals;
}

void refuse_non_finite(const MatrixView& x) {
  with_values(x, [&](auto* values) {
    if (x.layout == Layout::csr) {
      return with_csr(x, values, [&](auto csr) {
        for (Index row = 0; row < x.n_rows; ++row) {
          for (Index at = csr.offsets[row]; at < csr.offsets[row + 1]; ++at) {
            refuse_if_non_finite(values[at], row, csr.indices[at]);
          }
        }
      });
    }
    const Index n = stored_values(x);
    const Index at =
        std::find_if(values, values + n, [](auto v) { return !std::isfinite(v); }) - values;
    if (at == n) return;
    const bool by_rows = x.layout == Layout::row_major;
    refuse_if_non_finite(values[at], by_rows ? at / x.n_features : at % x.n_rows,
                         by_rows ? at % x.n_features : at / x.n_rows);
  });
  refuse("The values of X are so large or so small that sums of them overflow. Rescale X, or pass",
         " it as float64.");
}

}  // namespace centroda::detail
