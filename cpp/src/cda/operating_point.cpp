#include "centroda/operating_point.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cda/cut_finder.hpp"
#include "matrix/moments.hpp"
#include "passes/exact_sums.hpp"
#include "runtime/errors.hpp"

namespace centroda {

OperatingPoint operating_point(const double* values, const std::uint8_t* positive,
                               const double* weights, Index n) {
  using detail::refuse;
  if (n >= std::numeric_limits<std::int32_t>::max()) refuse("n=", n, " must be below 2^31 - 1.");
  double largest = 0;
  for (Index i = 0; i < n; ++i) {
    if (!std::isfinite(values[i])) refuse("Value ", i, " is ", values[i], "; it must be finite.");
    largest = std::max(largest, detail::checked_weight_of(weights, i));
  }
  std::vector<double> kept, kept_weights;
  detail::BySide<double> totals{};
  detail::Projections<double> rows;
  for (const int side : {0, 1}) {
    rows.n_negative = static_cast<Index>(kept.size());
    for (Index i = 0; i < n; ++i) {
      if ((positive[i] != 0) != (side == 1) || detail::weight_of(weights, i) == 0) continue;
      kept.push_back(values[i]);
      totals[side] += kept_weights.emplace_back(detail::weight_of(weights, i) / largest);
    }
    if (totals[side] == 0)
      refuse("There is no ", side ? "positive" : "negative", " row of positive weight.");
  }
  rows.values = kept.data();
  rows.weights = weights ? kept_weights.data() : nullptr;
  rows.n = static_cast<Index>(kept.size());
  if (weights != nullptr) {
    totals = detail::round_for_exact_sums(kept_weights.data(), rows.n_negative, rows.n);
  }
  rows.range = detail::range_of(rows.values, rows.n);
  const auto point = detail::CutFinder<double>().find(rows, totals, 0).value_or(OperatingPoint{});
  return {point.threshold, std::min(point.score, 1.0)};  // its three terms are rounded
}

}  // namespace centroda
