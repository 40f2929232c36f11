#include "prepare/survey.hpp"

#include <algorithm>
#include <map>

#include "backend/local_backend.hpp"
#include "matrix/typed.hpp"
#include "runtime/errors.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

struct Finding {
  std::shared_ptr<const Scaling> scaling;
  std::optional<Fence> fence;
};

// A kernel's columns are centred like features, and all have the scale of its own space.
Scaling kernel_scaling(const Moments& moments, double variance, Scalar scalar) {
  Scaling scaling = choose_scaling(Spreads(moments, scalar), Standardize::never);
  const bool varies = scaling.total_variance > 0 && variance > 0;
  scaling.total_variance = varies ? variance : 0;
  scaling.scale.assign(scaling.scale.size(), varies ? 1 / variance : 0);
  return scaling;
}

// Wide dense rows are sampled more thinly, to bound the work.
Index rows_for_medians(Index n_rows, const Shape& shape) {
  const Index affordable = shape.is_sparse ? n_rows : (1 << 18) / shape.n_features;
  return std::min(
      n_rows, std::clamp(affordable, 2 * threshold::kLeastForMedian, threshold::kMostForMedian));
}

std::vector<Finding> measure(Backend& backend, const Targets& some, Standardize standardize,
                             Workers& workers) {
  const Shape& shape = backend.shape;
  const std::vector<Moments> moments = backend.moments(some);
  std::vector<std::vector<double>> deviations;
  if (!shape.is_kernel) deviations = backend.deviations(some, moments);
  std::vector<Finding> findings(some.size());
  workers.parallel_for(static_cast<Index>(some.size()), [&](Index set, int) {
    if (shape.is_kernel) {
      findings[set].scaling = std::make_shared<const Scaling>(kernel_scaling(
          moments[set], backend.kernel_variance(some[set], moments[set]), shape.scalar));
      return;
    }
    const auto n_rows = static_cast<Index>(as_array(backend.targets[some[set]].class_rows).sum());
    RowSample sample;
    if (n_rows > 0)
      sample = backend.spaced_rows(some[set], rows_for_medians(n_rows, shape), n_rows, 0);
    const Spreads spreads(moments[set], deviations[set], sample, shape.scalar);
    findings[set] = {std::make_shared<const Scaling>(choose_scaling(spreads, standardize)),
                     draw_fence(spreads, sample, standardize)};
  });
  return findings;
}

// For targets that have the same weights.
void handle_outliers(Backend& backend, const Targets& some, const Fence& fence,
                     SurveyOptions options, Workers& workers) {
  const std::vector<Outside> outside = backend.find_outside(some, fence);
  Targets leaving;
  for (std::size_t slot = 0; slot < some.size(); ++slot) {
    TargetStats& stats = backend.targets[some[slot]];
    stats.outliers = judge(outside[slot], stats.class_rows);
    if (stats.outliers && !options.leave_out_outliers) stats.outliers->left_out = false;
    if (stats.outliers && stats.outliers->left_out) leaving.push_back(some[slot]);
  }
  if (leaving.empty()) return;
  const std::vector<ClassTotals> totals = backend.leave_out(leaving, fence);
  for (std::size_t slot = 0; slot < leaving.size(); ++slot) {
    static_cast<ClassTotals&>(backend.targets[leaving[slot]]) = totals[slot];
  }
  const Finding without = measure(backend, {leaving[0]}, options.standardize, workers)[0];
  for (const int target : leaving) backend.targets[target].scaling = without.scaling;
}

}  // namespace

void survey(Backend& backend, const Targets& some, SurveyOptions options, Workers& workers) {
  if (some.empty()) return;
  std::map<int, Targets> twins;
  for (const int target : some) twins[backend.targets[target].twin].push_back(target);
  Targets firsts;
  for (const auto& group : twins) firsts.push_back(group.second[0]);
  const std::vector<Finding> findings = measure(backend, firsts, options.standardize, workers);
  auto finding = findings.begin();
  for (const auto& group : twins) {
    for (const int target : group.second) backend.targets[target].scaling = finding->scaling;
    if (finding->fence) handle_outliers(backend, group.second, *finding->fence, options, workers);
    ++finding;
  }
}

Survey survey(const MatrixView& x, const Target& target, SurveyOptions options,
              const Execution& execution) {
  Workers workers(execution, static_cast<double>(stored_values(x)));
  const FitRequest request{{}, {{target}}};
  LocalBackend backend(x, request, workers);
  backend.targets.push_back({backend.select({{}})[0]});
  survey(backend, {0}, options, workers);
  const TargetStats& found = backend.targets[0];
  const auto& weights = backend.rows[0].own_weights;
  return {{found.scaling->mean, reported_scales(*found.scaling), found.scaling->total_variance,
           found.outliers, weights ? *weights : std::vector<double>{}},
          found.scaling};
}

}  // namespace centroda::detail

namespace centroda {

FeatureScales feature_scales(const MatrixView& x, const double* weights, Standardize standardize,
                             const Execution& execution) {
  check(x);
  const std::vector<std::int32_t> one_class(x.n_rows);
  return detail::survey(x, {one_class.data(), 1, weights},
                        {standardize, standardize != Standardize::never}, execution);
}

FeatureScales feature_scales(const MatrixView& x, const std::int32_t* labels, int n_classes,
                             const double* weights, Standardize standardize,
                             const Execution& execution) {
  check(x);
  if (n_classes < 1) detail::refuse("n_classes=", n_classes, " must be at least 1.");
  const Target target{labels, n_classes, weights};
  detail::check_classes(detail::count_classes(target, x.n_rows));
  return detail::survey(x, target, {standardize}, execution);
}

}  // namespace centroda
