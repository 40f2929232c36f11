#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "fit/stages.hpp"
#include "prepare/spectrum.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

void weigh_classes(TargetStats& stats, const Task& task, bool balanced) {
  const auto weights = as_array(stats.class_weights);
  // A power of two is exact.
  stats.weight_unit = std::ldexp(1.0, std::ilogb(weights.sum() / as_array(stats.class_rows).sum()));
  stats.class_factors = weights_of_classes(task);
  if (balanced) as_array(stats.class_factors.data(), weights.size()) *= weights.mean() / weights;
}

// Rows with offsets have their units and their origin already, and may lack the classes that a
// survey asks about.
void take_as_given(Backend& backend, const Targets& some) {
  std::vector<Moments> moments = backend.moments(some);
  for (std::size_t slot = 0; slot < some.size(); ++slot) {
    Moments& own = moments[slot];
    for (std::size_t j = 0; j < own.mean.size(); ++j)
      own.variance[j] += std::pow(std::exchange(own.mean[j], 0), 2);
    backend.targets[some[slot]].scaling = std::make_shared<const Scaling>(
        choose_scaling({std::move(own), backend.shape.scalar}, Standardize::never));
  }
}

void normalise(TargetStats& stats, const Fitting& fitting) {
  const Recipe& recipe = fitting.recipe;
  stats.scaling = std::make_shared<const Scaling>(
      normalised(recipe.has_biases ? *stats.scaling
                                   : about_origin(*stats.scaling, recipe.survey.standardize)));
  if (!fitting.request.gives_deviations) return;
  const Eigen::ArrayXd deviations = as_array(stats.scaling->variance).sqrt();
  stats.deviations =
      std::make_shared<const std::vector<double>>(deviations.begin(), deviations.end());
}

}  // namespace

void prepare(Fitting& fitting, std::vector<Selection> selections) {
  if (selections == fitting.selected) return;
  Backend& backend = fitting.backend;
  const Recipe& recipe = fitting.recipe;
  fitting.selected = std::move(selections);

  backend.targets.clear();
  Targets varied;
  for (ClassTotals& totals : backend.select(fitting.selected)) {
    const auto target = static_cast<int>(backend.targets.size());
    TargetStats& stats = backend.targets.emplace_back(TargetStats{std::move(totals)});
    stats.loss = fitting.task_of(target).target.n_classes == 2 ? recipe.two_class_loss
                                                               : recipe.many_class_loss;
    if (!joins_classes(stats.loss)) stats.code = code_of(fitting.task_of(target).target);
    stats.seed = recipe.seed;
    stats.has_biases = recipe.has_biases;
    if (fitting.request.is_table && as_array(stats.class_rows).minCoeff() == 0) continue;
    if (!recipe.has_offsets) check_classes(stats);
    varied.push_back(target);
  }

  if (recipe.has_offsets) {
    take_as_given(backend, varied);
  } else {
    survey(backend, varied, recipe.survey, fitting.workers);
  }
  std::map<std::shared_ptr<const Scaling>, const TargetStats*> first_with;
  for (const int target : varied) {
    TargetStats& stats = backend.targets[target];
    weigh_classes(stats, fitting.task_of(target), recipe.balances_classes);
    if (backend.shape.is_kernel) continue;
    const auto [first, is_new] = first_with.try_emplace(stats.scaling, &stats);
    if (is_new) normalise(stats, fitting);
    stats.scaling = first->second->scaling;
    stats.deviations = first->second->deviations;
    const Scaling& scaling = *stats.scaling;
    if (backend.shape.is_sparse)
      stats.uncentred = (as_array(scaling.mean) * as_array(scaling.scale)).matrix().norm();
  }
  backend.share_targets();
}

// One read serves targets whose means differ.
void measure_centroids(Fitting& fitting, const Targets& some) {
  Backend& backend = fitting.backend;
  Targets lacking;
  for (const int target : some) {
    if (backend.targets[target].centroids.size() == 0) lacking.push_back(target);
  }
  if (lacking.empty()) return;
  const std::vector<double>& centre = backend.targets[lacking[0]].scaling->mean;
  const std::vector<std::vector<double>> sums = backend.class_sums(lacking, centre);
  const Index width = backend.shape.n_features;
  for (std::size_t slot = 0; slot < lacking.size(); ++slot) {
    TargetStats& stats = backend.targets[lacking[slot]];
    stats.centroids = as_array(sums[slot]);
    for (int label = 0; label < stats.n_classes(); ++label) {
      auto own = as_array(&stats.centroids[label * width], width);
      own =
          (own / stats.class_weights[label] + (as_array(centre) - as_array(stats.scaling->mean))) *
          as_array(stats.scaling->scale);
    }
  }
}

// Noise of variance ε in the projections raises a penalised objective J by about h ε ‖w‖² / 2,
// where h is the loss's most curvature. Since λ ‖w‖² / 2 <= J, that is at most a share
// h ε / λ of it.
void prepare_passes(Fitting& fitting, const std::vector<Job>& jobs) {
  Backend& backend = fitting.backend;
  const Shape& shape = backend.shape;
  const Method& method = fitting.recipe.method;
  if (method.focuses) {  // it copies only the columns that it works on
    Targets joined;
    for (const Job& job : jobs) {
      const TargetStats& stats = backend.targets[job.target];
      if (stats.has_biases && joins_classes(stats.loss)) joined.push_back(job.target);
    }
    return measure_centroids(fitting, joined);
  }
  if (shape.is_kernel || shape.is_sparse ||
      shape.n_rows * shape.n_features < threshold::kValuesWorthPreparing) {
    return;
  }
  double noise = threshold::kMostRoundingNoise;
  Targets some;
  for (const Job& job : jobs) {
    const TargetStats& stats = backend.targets[job.target];
    if (!stats.scaling) continue;
    if (some.empty() || some.back() != job.target) some.push_back(job.target);
    if (!fitting.recipe.has_loss()) continue;
    const double lambda = job.strength.l2 / as_array(stats.class_weights).sum();
    noise = std::min(noise, method.tol < threshold::kLeastTolOfACopy
                                ? 0
                                : lambda * method.tol / most_curvature(stats.loss));
    if (stats.scaling->is_mostly_far()) noise = 0;  // the bulk would lose its digits
  }
  if (some.empty()) return;
  if (method.max_iter >= threshold::kIterationsWorthPreparing) backend.allow_copy(some, noise);
  // The spectrum decides the route, so a short fit needs it as much as a long one.
  const bool is_cdb0 = fitting.recipe.has_code && method.max_iter == 0;
  if (fitting.recipe.has_loss() && !is_cdb0) Spectrum::measure_all(backend, some, fitting.workers);
}

}  // namespace centroda::detail
