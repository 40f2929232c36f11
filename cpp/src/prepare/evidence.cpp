#include "prepare/evidence.hpp"

#include <cmath>

#include "thresholds.hpp"

namespace centroda::detail {

namespace {
constexpr double kTiny = 1e-300;  // divides the sums of a class whose rows are all far
}

// A class counts for (Σ w)² / Σ w² rows (Kish, 1965), so the unit of the weights does not matter.
Evidence::Evidence(const Spreads& spreads, const ClassTotals& totals, std::vector<double> sums)
    : chi_square(spreads.mean.size()),
      freedom(static_cast<double>(totals.class_rows.size()) - 1),
      spreads_(spreads),
      weight_(as_array(totals.class_weights).sum()),
      rows_(as_array(totals.class_weights).square() / as_array(totals.class_squares).max(kTiny)),
      apart_(std::move(sums)) {
  Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(chi_square.size());
  const double n_rows = rows_.sum();
  for (Index c = 0; c < rows_.size(); ++c)
    centre += rows_[c] / n_rows * (edit(c) /= std::max(totals.class_weights[c], kTiny));
  for (Index c = 0; c < rows_.size(); ++c) edit(c) -= centre;
  weigh(as_array(spreads.variance));
}

std::vector<double> Evidence::clearest_line(const Eigen::ArrayXd& scale) const {
  Index best = 0;
  Eigen::ArrayXd lengths(rows_.size());
  for (Index c = 0; c < rows_.size(); ++c) lengths[c] = (apart(c) * scale).square().sum();
  (rows_ * lengths).maxCoeff(&best);
  const Eigen::ArrayXd line = apart(best) * scale / lengths[best] * scale;
  return {line.begin(), line.end()};
}

// Each feature is replaced by its residual from a regression on the score.
void Evidence::condition_on(const std::vector<double>& line, const std::vector<double>& sums) {
  constexpr double kLeastResidual = 1e-6;  // of the variance, since less may be only rounding
  const Eigen::ArrayXd covariance = as_array(sums) / weight_;
  const Eigen::ArrayXd slope = covariance / (covariance * as_array(line)).sum();
  for (Index c = 0; c < rows_.size(); ++c) edit(c) -= (apart(c) * as_array(line)).sum() * slope;
  const auto variance = as_array(spreads_.variance);
  weigh((variance > 0).select((variance - slope * covariance).max(kLeastResidual * variance), 0));
}

void Evidence::weigh(const Eigen::ArrayXd& variance) {
  chi_square.setZero();
  for (Index c = 0; c < rows_.size(); ++c) chi_square += rows_[c] * apart(c).square();
  chi_square = (variance > 0).select(chi_square / variance, 0);

  // χ² passes this with a chance under e^-t (Laurent and Massart, 2000).
  const double t = threshold::kSurprise + std::log(static_cast<double>((variance > 0).count()));
  const double limit = freedom + 2 * std::sqrt(freedom * t) + 2 * t;
  is_strong = chi_square > limit;
  // A rare flag in a rare class has a far longer tail than χ². Bennett's inequality allows for
  // that, where the steps are the size of the flag, which is √(2π) units.
  for (Index j = 0; j < variance.size(); ++j) {
    if (!is_strong[j]) continue;
    const double step = 2.5066 * spreads_.units[j] * std::sqrt(variance[j] / spreads_.variance[j]);
    const double rate = variance[j] / step / step;
    double deviance = 0;
    for (Index c = 0; c < rows_.size(); ++c) {
      const double excess = std::abs(apart(c)[j]) / step / rate;
      deviance += 2 * rows_[c] * rate * ((1 + excess) * std::log1p(excess) - excess);
    }
    is_strong[j] = deviance > limit;
  }
}

}  // namespace centroda::detail
