// From class statistics to prototypes. As in Analysis, the arithmetic is for rows whose mean
// squared distance from their mean is 1.

#include <algorithm>
#include <cmath>

#include "lfda/classes.hpp"
#include "lfda/feature_map.hpp"
#include "lfda/proto_temperature.hpp"
#include "lfda/solvers.hpp"
#include "runtime/errors.hpp"

namespace centroda {

namespace lfda = detail::lfda;

namespace {

using detail::refuse;
using lfda::Dense;

struct Solution {
  Eigen::VectorXd counts;
  double freedom = 0;  // the rows less the classes
  double rho = 0;
  Dense<double> factor;         // L, where L Lᵀ = B = I + S_w / ρ
  Dense<double> means, images;  // centred, and times B⁻¹
};

// tr(I - B⁻¹): how many directions the metric has learnt. Column j of L⁻¹ is 0 above row j.
double learnt_directions(const Dense<double>& factor, const Lapack& lapack,
                         detail::Workers& workers) {
  constexpr Index kColumns = 128;
  auto count = static_cast<double>(factor.rows());
  for (Index rest = factor.rows(); rest > 0; rest -= kColumns) {
    Dense<double> inverse = Dense<double>::Identity(rest, std::min(kColumns, rest));
    lfda::whiten(factor.bottomRightCorner(rest, rest), inverse, lapack, workers);
    count -= inverse.squaredNorm();
  }
  return std::max(count, 0.0);
}

// Means over the classes, each against its nearest other class. d is the difference of their means.
struct NearestPairs {
  double separation = 0;      // dᵀB⁻¹d
  double squared_image = 0;   // |B⁻¹d|²
  double inverse_counts = 0;  // 1/n + 1/n'
};

NearestPairs measure_nearest_pairs(const Solution& solution, const Lapack& lapack) {
  constexpr Index kMostClasses = 256;
  const auto& [counts, freedom, rho, factor, means, images] = solution;
  const Index n_classes = counts.size(), count = std::min(n_classes, kMostClasses);
  Dense<double> chosen(means.rows(), count), distances(n_classes, count);
  for (Index i = 0; i < count; ++i) chosen.col(i) = images.col(i * n_classes / count);
  lfda::multiply(lapack, -2, means, 'T', chosen, distances);
  distances.colwise() += means.cwiseProduct(images).colwise().sum().transpose();
  NearestPairs pairs;
  const double share = 1 / static_cast<double>(count);
  for (Index i = 0; i < count; ++i) {
    const Index c = i * n_classes / count;
    distances(c, i) = HUGE_VAL;
    Index rival = 0;
    distances.col(i).minCoeff(&rival);
    const Eigen::VectorXd image = images.col(c) - images.col(rival);
    pairs.separation += share * image.dot(means.col(c) - means.col(rival));
    pairs.squared_image += share * image.squaredNorm();
    pairs.inverse_counts += share * (1 / counts[c] + 1 / counts[rival]);
  }
  return pairs;
}

// No row is kept, so none can be held out. For Gaussian classes with the covariance Σ, a pair's
// scores are calibrated at 2 wᵀΣw / wᵀδ, where w = B⁻¹d and δ is the true difference of the means.
// The statistics flatter both terms, and generalised cross-validation (Craven and Wahba) says by
// how much. Real classes also have rows that lie between them however far apart they are, so the
// temperature does not fall below a share of the separation.
double estimate_temperature(const Solution& solution, double variance, const Lapack& lapack,
                            detail::Workers& workers) {
  constexpr double kLeastShare = 0.14, kMostShare = 100;
  constexpr double kSignalDoubt = 0.5;  // an estimate of wᵀδ / wᵀd below this is mostly noise
  const Index n_classes = solution.counts.size();
  if (n_classes < 2) return 1;
  const auto [separation, squared_image, inverse_counts] = measure_nearest_pairs(solution, lapack);
  if (solution.freedom == 0 || !std::isnormal(separation * variance)) {
    return lfda::one_shot_temperature(separation * variance, n_classes);
  }
  const double learnt = learnt_directions(solution.factor, lapack, workers) / solution.freedom;
  const double unused = std::max(1 - learnt, 1e-12);
  // wᵀS_w w = ρ (wᵀBw - wᵀw), and the noise of the means adds tr(B⁻¹Σ) (1/n + 1/n') to wᵀd.
  const double spread = solution.rho * std::max(separation - squared_image, 0.0) /
                        (solution.freedom * unused * unused);
  const double signal = 1 - inverse_counts * solution.rho * learnt / (unused * separation);
  const double positive_signal =
      (signal + std::hypot(signal, kSignalDoubt)) / (1 + std::hypot(1, kSignalDoubt));
  const double gaussian = 2 * spread / (positive_signal * separation * separation);
  const double share = std::pow(std::pow(gaussian, 4) + std::pow(kLeastShare, 4), 0.25);
  return variance * separation * (share < kMostShare ? share : kMostShare);
}

}  // namespace

LfdProtoModel solve_prototypes(const ClassStatistics& statistics, const Lapack& lapack,
                               std::optional<double> shrinkage, const Execution& execution,
                               LfdaSummary* summary) {
  lfda::check_routines(lapack);
  if (shrinkage) lfda::check_shrinkage(*shrinkage);
  const Index width = lfda::width_of(statistics);
  const auto n_classes = static_cast<Index>(statistics.counts.size());
  Solution solution;
  auto& [counts, freedom, rho, factor, means, images] = solution;
  counts = Eigen::Map<const Eigen::VectorXd>(statistics.counts.data(), n_classes);
  for (Index c = 0; c < n_classes; ++c) {
    if (!(counts[c] > 0)) refuse("Class ", c, " has no rows. Add some, or drop the class.");
  }
  freedom = (counts.array() - 1).max(0.0).sum() + statistics.dropped_freedom;
  means = Eigen::Map<const Dense<double>>(statistics.means.data(), width, n_classes);
  factor = Eigen::Map<const Dense<double>>(statistics.scatter.data(), width, width);

  // Measured from the first mean, so that equal means leave no rounding.
  const Eigen::VectorXd first = means.col(0);
  means.colwise() -= first;
  const Eigen::VectorXd centre = means * (counts / counts.sum());
  means.colwise() -= centre;
  const double variance = (factor.trace() + means.colwise().squaredNorm().dot(counts)) /
                          (counts.sum() + statistics.dropped_freedom);
  const double unit = std::isnormal(variance) ? variance : 1;
  means /= std::sqrt(unit);
  const double used = shrinkage.value_or(lfda::automatic_shrinkage(freedom, n_classes, width));
  rho = lfda::rho_of(used, factor.trace() / unit, freedom);
  factor /= unit * rho;
  factor.diagonal().array() += 1;
  images = lfda::solve_metric(factor, means, lapack);

  detail::Workers workers(execution, 0);
  LfdProtoModel model;
  model.mean.resize(width);
  Eigen::Map<Eigen::VectorXd>(model.mean.data(), width) = first + centre;
  model.weights.resize(images.size());
  Eigen::Map<Dense<double>>(model.weights.data(), width, n_classes) = 2 * std::sqrt(unit) * images;
  for (Index c = 0; c < n_classes; ++c) {
    model.biases.push_back(-unit * means.col(c).dot(images.col(c)));
  }
  model.temperature = estimate_temperature(solution, unit, lapack, workers);
  if (summary != nullptr) {
    *summary = {variance == 0, lfda::find_equal_means(means), std::vector<double>(width, 1.0),
                used};
  }
  workers.report(1);
  return model;
}

}  // namespace centroda
