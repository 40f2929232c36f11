#include "prepare/survey.hpp"

#include <algorithm>
#include <map>

#include "matrix/distances.hpp"
#include "matrix/typed.hpp"
#include "prepare/labels.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

struct Finding {
  std::shared_ptr<const Scaling> scaling;
  std::optional<Fence> fence;
};

std::vector<Finding> measure(const MatrixView& x, const Weightings& weights,
                             Standardize standardize, Workers& workers) {
  const std::vector<Moments> moments = measure_moments(x, weights, workers);
  const auto deviations = sum_deviations(x, weights, moments, workers);
  std::vector<Finding> findings(weights.size());
  workers.parallel_for(static_cast<Index>(weights.size()), [&](Index set, int) {
    const double* own = weights[set];
    const Index n_rows = x.n_rows - (own ? std::count(own, own + x.n_rows, 0.0) : 0);
    const Index count = rows_for_medians(n_rows, x.n_features, x.layout == Layout::csr);
    const RowSample sample = count > 0 ? take_rows(x, own, count, n_rows) : RowSample{};
    const Spreads spreads(moments[set], deviations[set], sample, x.scalar);
    findings[set] = {std::make_shared<const Scaling>(choose_scaling(spreads, standardize)),
                     draw_fence(spreads, sample, standardize)};
  });
  return findings;
}

std::vector<double> rows_by_class(const Target& target, Index n_rows) {
  std::vector<double> counts(target.n_classes);
  for (Index row = 0; row < n_rows; ++row) {
    if (weight_of(target.weights, row) > 0) counts[target.labels ? target.labels[row] : 0] += 1;
  }
  return counts;
}

FeatureScales scales_for(const MatrixView& x, const Target& target, Preparation preparation,
                         const Execution& execution) {
  Workers workers(execution, static_cast<double>(stored_values(x)));
  const Survey survey = survey_features(x, &target, 1, preparation, workers).front();
  return {survey.scaling->mean, reported_scales(*survey.scaling), survey.scaling->total_variance,
          survey.wild_rows, survey.weights ? *survey.weights : std::vector<double>{}};
}

}  // namespace

Index rows_for_medians(Index n_rows, Index n_features, bool sparse) {
  constexpr Index kLeast = 16, kMost = 63, kMostValues = 1 << 18;
  return std::min(n_rows, sparse ? kMost : std::clamp(kMostValues / n_features, kLeast, kMost));
}

std::vector<Survey> survey_features(const MatrixView& x, const Target* targets, Index count,
                                    Preparation preparation, Workers& workers) {
  std::map<const double*, std::vector<Index>> users;
  Weightings weights;
  for (Index target = 0; target < count; ++target) {
    std::vector<Index>& sharing = users[targets[target].weights];
    if (sharing.empty()) weights.push_back(targets[target].weights);
    sharing.push_back(target);
  }
  const std::vector<Finding> findings = measure(x, weights, preparation.standardize, workers);

  std::vector<Survey> surveys(count);
  for (std::size_t set = 0; set < weights.size(); ++set) {
    const auto& [scaling, fence] = findings[set];
    for (const Index target : users[weights[set]]) surveys[target].scaling = scaling;
    if (!fence) continue;
    const std::vector<double> lengths = squared_lengths(x, fence->centre, fence->scale, workers);
    Survey without;
    for (const Index target : users[weights[set]]) {
      std::optional<WildRows>& wild = surveys[target].wild_rows;
      wild = judge(find_outside(x, targets[target], *fence, lengths),
                   rows_by_class(targets[target], x.n_rows));
      if (wild && !preparation.leave_out_wild_rows) wild->left_out = false;
      if (!wild || !wild->left_out) continue;
      if (!without.weights) {
        without.weights = std::make_shared<const std::vector<double>>(
            weights_inside(weights[set], *fence, lengths));
        without.scaling =
            measure(x, {without.weights->data()}, preparation.standardize, workers)[0].scaling;
      }
      surveys[target] = {without.scaling, wild, without.weights};
    }
  }
  return surveys;
}

}  // namespace centroda::detail

namespace centroda {

FeatureScales feature_scales(const MatrixView& x, const double* weights, Standardize standardize,
                             const Execution& execution) {
  check(x);
  return detail::scales_for(x, {nullptr, 1, weights},
                            {standardize, standardize != Standardize::never}, execution);
}

FeatureScales feature_scales(const MatrixView& x, const std::int32_t* labels, int n_classes,
                             const double* weights, Standardize standardize,
                             const Execution& execution) {
  check(x);
  if (n_classes < 1) detail::refuse("n_classes=", n_classes, " must be at least 1.");
  const Target target{labels, n_classes, weights};
  detail::TargetStats stats = detail::count_classes(target, x.n_rows);
  detail::complete_stats(stats);
  return detail::scales_for(x, target, {standardize}, execution);
}

}  // namespace centroda
