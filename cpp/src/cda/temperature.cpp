#include "cda/temperature.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/passes.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

std::vector<double> balanced_weights(const LossSample& sample, int n_classes) {
  std::vector<double> totals(n_classes), weights = sample.weights;
  for (std::size_t row = 0; row < weights.size(); ++row) totals[sample.labels[row]] += weights[row];
  const auto n_present = static_cast<double>((as_array(totals) > 0).count());
  for (std::size_t row = 0; row < weights.size(); ++row) {
    weights[row] /= totals[sample.labels[row]] * n_present;
  }
  return weights;
}

// With β = 1 / T the cross-entropy is convex, and its slope is the targets' mean loss less the
// softmax's mean loss. The second falls steadily with β, so Newton's method on the logarithms of
// both, kept inside a bracket, finds where they meet.
Calibration fit_temperature(const LossSample& sample, const Census& census) {
  const auto n_classes = static_cast<Index>(census.class_rows.size());
  const auto n_rows = static_cast<Index>(sample.labels.size());
  const Calibration uninformed{1, std::log(static_cast<double>(n_classes))};
  if (n_rows == 0) return uninformed;
  const std::vector<double> row_weights = balanced_weights(sample, static_cast<int>(n_classes));
  const auto weights = as_array(row_weights);

  Eigen::ArrayXXd losses =
      Eigen::Map<const Eigen::ArrayXXd>(sample.losses.data(), n_classes, n_rows).transpose();
  losses.colwise() -= losses.rowwise().minCoeff().eval();
  const double unit = (weights * losses.rowwise().mean()).sum();
  if (!(unit > 0)) return uninformed;
  losses /= unit;

  const Eigen::ArrayXd row_totals = losses.rowwise().sum();
  double wanted = 0;
  for (Index row = 0; row < n_rows; ++row) {
    const int label = sample.labels[row];
    // Weights that were scaled down do not make a class smaller than its rows.
    const double doubt = 1 / (std::max(census.class_weights[label], census.class_rows[label]) + 2);
    const double own = losses(row, label);
    wanted +=
        weights[row] * ((1 - doubt) * own + doubt * (row_totals[row] - own) / (n_classes - 1));
  }

  double low = -12, high = 18, log_beta = 1;
  Eigen::ArrayXd odds(n_rows), total(n_rows), first(n_rows), second(n_rows);
  for (int iteration = 0; iteration < 60; ++iteration) {
    const double beta = std::exp(log_beta);
    total.setZero();
    first.setZero();
    second.setZero();
    for (Index label = 0; label < n_classes; ++label) {
      odds = -beta * losses.col(label);
      simd::vector_kernels<double>().exp(odds.data(), n_rows);
      total += odds;
      odds *= losses.col(label);
      first += odds;
      second += odds * losses.col(label);
    }
    first /= total;
    const double mean = (weights * first).sum();
    const double variance = (weights * (second / total - first.square())).sum();
    const double change = std::log(mean / wanted) * mean / (beta * variance);
    if (std::abs(change) < 1e-9 || high - low < 1e-9) break;
    (mean > wanted ? low : high) = log_beta;
    const double next = log_beta + change;
    log_beta = next > low && next < high ? next : (low + high) / 2;
  }
  const double beta = std::exp(log_beta);
  return {unit / beta, beta * wanted + (weights * total.log()).sum()};
}

}  // namespace centroda::detail
