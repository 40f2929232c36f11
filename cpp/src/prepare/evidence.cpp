#include "prepare/evidence.hpp"

#include <cmath>

#include "thresholds.hpp"

namespace centroda::detail {

// A class counts for (Σ w)² / Σ w² rows (Kish, 1965), so the unit of the weights does not matter.
Evidence::Evidence(const Spreads& spreads, const ClassTotals& totals, std::vector<double> sums)
    : freedom(static_cast<double>(totals.class_rows.size()) - 1) {
  const auto variance = as_array(spreads.variance), weights = as_array(totals.class_weights);
  const Eigen::ArrayXd rows = weights.square() / as_array(totals.class_squares);
  const Index n_features = variance.size();
  const auto apart = [&](Index c) { return as_array(&sums[c * n_features], n_features); };
  Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(n_features);
  for (Index c = 0; c < rows.size(); ++c) {
    centre += rows[c] / rows.sum() * (apart(c) /= weights[c]);
  }
  chi_square.setZero(n_features);
  for (Index c = 0; c < rows.size(); ++c) chi_square += rows[c] * (apart(c) -= centre).square();
  chi_square = (variance > 0).select(chi_square / variance, 0);

  // χ² passes this with a chance under e^-t (Laurent and Massart, 2000).
  const double t = threshold::kSurprise + std::log(static_cast<double>((variance > 0).count()));
  const double limit = freedom + 2 * std::sqrt(freedom * t) + 2 * t;
  is_strong = chi_square > limit;
  // A rare flag in a rare class has a far longer tail than χ². Bennett's inequality allows for
  // that, where the steps are the size of the flag, which is √(2π) units.
  for (Index j = 0; j < n_features; ++j) {
    if (!is_strong[j]) continue;
    const double step = 2.5066 * spreads.units[j], rate = variance[j] / step / step;
    double deviance = 0;
    for (Index c = 0; c < rows.size(); ++c) {
      const double excess = std::abs(apart(c)[j]) / step / rate;
      deviance += 2 * rows[c] * rate * ((1 + excess) * std::log1p(excess) - excess);
    }
    is_strong[j] = deviance > limit;
  }
}

}  // namespace centroda::detail
