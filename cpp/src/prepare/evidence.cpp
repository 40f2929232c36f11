#include "prepare/evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "thresholds.hpp"

namespace centroda::detail {

namespace {
constexpr double kTiny = 1e-300;  // divides the sums of a class whose rows are all far
}

double surprise_among(Index n_features) {
  return threshold::kSurprise + std::log(static_cast<double>(n_features));
}

// A class counts for (Σ w)² / Σ w² rows (Kish, 1965), so the unit of the weights does not matter.
Evidence::Evidence(const Spreads& spreads, const ClassTotals& totals, std::vector<double> sums)
    : chi_square(spreads.mean.size()),
      freedom(static_cast<double>(totals.class_rows.size()) - 1),
      spreads_(spreads),
      shares_(as_array(totals.class_weights) / as_array(totals.class_weights).sum()),
      rows_(as_array(totals.class_weights).square() / as_array(totals.class_squares).max(kTiny)),
      variance_(as_array(spreads.variance)),
      apart_(std::move(sums)) {
  Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(chi_square.size());
  const double n_rows = rows_.sum();
  for (Index c = 0; c < rows_.size(); ++c)
    centre += rows_[c] / n_rows * (edit(c) /= std::max(totals.class_weights[c], kTiny));
  for (Index c = 0; c < rows_.size(); ++c) edit(c) -= centre;
  weigh();
}

// A penalty on ‖w‖² is the prior that all coefficients are alike, so that a feature of variance v
// has 1 + t v times the χ² of noise. This is the log of how much likelier that makes the evidence
// of independent features, at the best t. Variances within a factor of 2 are taken together.
double Evidence::log_likelihood(const Eigen::ArrayXd& variance) const {
  struct Octave {
    double count = 0, variance = 0, chi_square = 0;
  };
  std::array<Octave, 32> octaves{};  // the last also has all smaller ones, which no t can reach
  const double largest = variance.maxCoeff();
  for (Index j = 0; j < variance.size(); ++j) {
    if (!(variance[j] > 0)) continue;
    const double share = variance[j] / largest;
    Octave& own = octaves[-std::ilogb(std::max(0x1p-31, share))];
    own = {own.count + 1, own.variance + share, own.chi_square + chi_square[j]};
  }
  // t runs from what explains the largest χ² down to what changes none by over 1%.
  const double most = chi_square.maxCoeff() / freedom;
  double best = 0;
  for (int halvings = 0; std::ldexp(most, -halvings) > 0.01; ++halvings) {
    double sum = 0;
    for (const Octave& own : octaves) {
      if (own.count == 0) continue;
      const double signal = std::ldexp(most, -halvings) * own.variance / own.count;
      sum += own.chi_square * signal / (1 + signal) - own.count * freedom * std::log1p(signal);
    }
    best = std::max(best, sum / 2);
  }
  return best;
}

Eigen::ArrayXd Evidence::clarity(const Eigen::ArrayXd& scale) const {
  Eigen::ArrayXd lengths(rows_.size());
  for (Index c = 0; c < rows_.size(); ++c) lengths[c] = (apart(c) * scale).square().sum();
  return rows_ * lengths;
}

// Each class's mean has the variance 1 / rows, and the rows count for as many as give this one its.
Response Evidence::response(Index label) const {
  Eigen::ArrayXd covariance = apart(label), mixture = -shares_;
  for (Index c = 0; c < rows_.size(); ++c) covariance -= shares_[c] * apart(c);
  mixture[label] += 1;
  const double odds = shares_[label] / mixture[label];
  return {std::sqrt(odds) * covariance, 1 / (odds * (mixture.square() / rows_).sum())};
}

double Evidence::explained(Index label) const {
  const auto [covariance, n_rows] = response(label);
  return (variance_ > 0).select(covariance.square() / variance_ - 1 / n_rows, 0).sum();
}

// Each feature is replaced by its residual from a regression on the score.
void Evidence::condition_on(const Eigen::ArrayXd& line, const Eigen::ArrayXd& covariance) {
  constexpr double kLeastResidual = 1e-6;  // of the variance, since less may be only rounding
  const Eigen::ArrayXd slope = covariance / (covariance * line).sum();
  for (Index c = 0; c < rows_.size(); ++c) edit(c) -= (apart(c) * line).sum() * slope;
  variance_ =
      (variance_ > 0).select((variance_ - slope * covariance).max(kLeastResidual * variance_), 0);
  weigh();
}

void Evidence::weigh() {
  chi_square.setZero();
  for (Index c = 0; c < rows_.size(); ++c) chi_square += rows_[c] * apart(c).square();
  chi_square = (variance_ > 0).select(chi_square / variance_, 0);

  // χ² passes this with a chance under e^-t (Laurent and Massart, 2000).
  const double t = surprise_among((variance_ > 0).count());
  const double limit = freedom + 2 * std::sqrt(freedom * t) + 2 * t;
  is_strong = chi_square > limit;
  // A rare flag in a rare class has a far longer tail than χ². Bennett's inequality allows for
  // that, where the steps are the size of the flag, which is √(2π) units.
  for (Index j = 0; j < variance_.size(); ++j) {
    if (!is_strong[j]) continue;
    const double step =
        2 / kRootOfTwoOverPi * spreads_.units[j] * std::sqrt(variance_[j] / spreads_.variance[j]);
    const double rate = variance_[j] / step / step;
    double deviance = 0;
    for (Index c = 0; c < rows_.size(); ++c) {
      const double excess = std::abs(apart(c)[j]) / step / rate;
      deviance += 2 * rows_[c] * rate * ((1 + excess) * std::log1p(excess) - excess);
    }
    is_strong[j] = deviance > limit;
  }
}

}  // namespace centroda::detail
