#include "cda/temperature.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace centroda::detail {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

// The sample's weights, scaled so that the classes in it weigh the same and all sum to 1.
ArrayXd balanced_weights(const LossSample& sample, Index n_classes) {
  ArrayXd totals = ArrayXd::Zero(n_classes), weights(sample.weights.size());
  for (Index row = 0; row < weights.size(); ++row)
    totals[sample.labels[row]] += sample.weights[row];
  totals *= static_cast<double>((totals > 0).count());
  for (Index row = 0; row < weights.size(); ++row) {
    weights[row] = sample.weights[row] / totals[sample.labels[row]];
  }
  return weights;
}

// Each row's sum of its columns.
ArrayXd row_sums(const ArrayXXd& table) {
  ArrayXd sums = table.col(0);
  for (Index column = 1; column < table.cols(); ++column) sums += table.col(column);
  return sums;
}

// The mean loss under Platt's targets.
double target_loss(const ArrayXXd& losses, const ArrayXd& weights, const LossSample& sample,
                   const Census& census) {
  const ArrayXd totals = row_sums(losses);
  double mean = 0;
  for (Index row = 0; row < losses.rows(); ++row) {
    const int label = sample.labels[row];
    // Weights that were scaled down do not make a class smaller than its rows.
    const double doubt = 1 / (std::max(census.class_weights[label], census.class_rows[label]) + 2);
    const double own = losses(row, label), others = (totals[row] - own) / (losses.cols() - 1);
    mean += weights[row] * ((1 - doubt) * own + doubt * others);
  }
  return mean;
}

// With β = 1 / T the cross-entropy is convex, and its slope is the targets' mean loss less the
// softmax's mean loss. The second falls steadily with β, so Newton's method on the logarithms of
// both, kept inside a bracket, finds where they meet. Leaves exp(-β loss) in `odds`.
double match_mean_loss(const ArrayXXd& losses, const ArrayXd& weights, double wanted,
                       ArrayXXd& odds) {
  const Index n_rows = losses.rows();
  double low = -12, high = 18, log_beta = 2;
  ArrayXd total(n_rows), first(n_rows), second(n_rows);
  for (int iteration = 0; iteration < 60; ++iteration) {
    const double beta = std::exp(log_beta);
    total.setZero();
    first.setZero();
    second.setZero();
    for (Index label = 0; label < losses.cols(); ++label) {
      double* odd = &odds(0, label);
      const double* loss = &losses(0, label);
      odds.col(label) = -beta * losses.col(label);
      simd::vector_kernels<double>().exp(odd, n_rows);
      for (Index row = 0; row < n_rows; ++row) {
        total[row] += odd[row];
        first[row] += odd[row] * loss[row];
        second[row] += odd[row] * loss[row] * loss[row];
      }
    }
    first /= total;
    const double mean = (weights * first).sum();
    const double variance = (weights * (second / total - first.square())).sum();
    const double change = std::log(mean / wanted) * mean / (beta * variance);
    if (std::abs(change) < 1e-5) return beta * std::exp(change);
    if (high - low < 1e-9) break;
    (mean > wanted ? low : high) = log_beta;
    log_beta =
        log_beta + change > low && log_beta + change < high ? log_beta + change : (low + high) / 2;
  }
  return std::exp(log_beta);
}

}  // namespace

Calibration fit_temperature(const LossSample& sample, const Census& census) {
  const auto n_classes = static_cast<Index>(census.class_rows.size());
  const auto n_rows = static_cast<Index>(sample.labels.size());
  const ArrayXd weights = balanced_weights(sample, n_classes);
  ArrayXXd losses(n_rows, n_classes), odds(n_rows, n_classes);
  for (Index row = 0; row < n_rows; ++row) {
    const double* own = &sample.losses[row * n_classes];
    const double least = *std::min_element(own, own + n_classes);
    for (Index label = 0; label < n_classes; ++label) losses(row, label) = own[label] - least;
  }
  const double unit = (weights * row_sums(losses)).sum() / n_classes;
  if (!(unit > 0)) return {1, 1 - 1.0 / n_classes};
  losses *= 1 / unit;
  const double beta =
      match_mean_loss(losses, weights, target_loss(losses, weights, sample, census), odds);

  odds.colwise() *= row_sums(odds).inverse().eval();
  for (Index row = 0; row < n_rows; ++row) odds(row, sample.labels[row]) -= 1;
  odds = odds.square();
  return {unit / beta, (weights * row_sums(odds)).sum()};
}

}  // namespace centroda::detail
