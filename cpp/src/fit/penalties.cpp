// What a penalty is in the normalised space, and the penalties of a path.

#include <algorithm>
#include <cmath>
#include <limits>

#include "fit/stages.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// The least L1 strength at which every coefficient is 0: the longest gradient of a group there.
double strength_that_zeroes(const TargetStats& stats, bool by_features) {
  const Eigen::Map<const Eigen::MatrixXd> centroids(
      stats.centroids.data(), stats.centroids.size() / stats.n_classes(), stats.n_classes());
  const Vector weights = as_array(stats.class_weights) * as_array(stats.class_factors);
  Vector all = Vector::Zero(centroids.rows()), squares = all;
  for (int label = 0; label < stats.n_classes(); ++label)
    all += weights[label] * centroids.col(label);
  for (int label = stats.code ? 1 : 0; label < stats.n_classes(); ++label) {
    const double chance =
        stats.has_biases ? weights[label] / weights.sum() : 1.0 / stats.n_classes();
    const Vector own = (weights[label] * centroids.col(label) - chance * all).cwiseAbs2();
    squares = by_features ? Vector(squares + own) : Vector(squares.cwiseMax(own));
  }
  return std::sqrt(squares.maxCoeff());
}

}  // namespace

// Normalising divides the rows by the root of their variance, and so multiplies w by it.
Strength strength_of(const Recipe& recipe, const TargetStats& stats, double alpha) {
  const double variance = stats.scaling ? stats.scaling->total_variance : 0;
  if (alpha == 0) {
    if (!(variance > 0)) return {1, 0, true};
    const Eigen::ArrayXd own = stats.scaling->variances();
    const double weight = (as_array(stats.class_weights) * as_array(stats.class_factors)).sum();
    return {threshold::kNoPenalty * weight * (own > 0).select(own, 1).minCoeff(), 0, true};
  }
  alpha = std::min(alpha, std::numeric_limits<double>::max());  // 1 / C may have overflowed
  const double unit = recipe.is_absolute && variance > 0 ? variance : 1;
  return {(1 - recipe.l1_ratio) * alpha / unit, recipe.l1_ratio * alpha / std::sqrt(unit)};
}

std::vector<double> find_path(Fitting& fitting) {
  const Recipe& recipe = fitting.recipe;
  double first = 0, last_share = threshold::kEndOfATallPath;
  for (int task = 0; task < static_cast<int>(fitting.request.tasks.size()); ++task) {
    prepare(fitting, {{task}});
    const TargetStats& stats = fitting.backend.targets[0];
    if (!stats.scaling) continue;
    const Strength unit = strength_of(recipe, stats, 1);
    if (recipe.l1_ratio == 0) {
      first = std::max(first, threshold::kAlphas.front() / unit.l2);
      last_share = threshold::kAlphas.back() / threshold::kAlphas.front();
      continue;
    }
    measure_centroids(fitting, {0});
    first = std::max(first, strength_that_zeroes(stats, recipe.by_features) / unit.l1);
    if (as_array(stats.class_rows).sum() <
        static_cast<double>((as_array(stats.scaling->scale) > 0).count())) {
      last_share = threshold::kEndOfAWidePath;
    }
  }
  // A small L1 share puts the first penalty higher, but its L2 part must still become weak.
  if (recipe.l1_ratio > 0) last_share *= recipe.l1_ratio;
  std::vector<double> alphas(threshold::kPathLength);
  for (int step = 0; step < threshold::kPathLength; ++step)
    alphas[step] =
        (first > 0 ? first : 1) * std::pow(last_share, step / (threshold::kPathLength - 1.0));
  return alphas;
}

}  // namespace centroda::detail
