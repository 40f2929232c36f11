#include "validation/rounds.hpp"

#include <algorithm>
#include <utility>

#include "prepare/labels.hpp"

namespace centroda::detail {
namespace {

// The calibration rises with the loss alike for every class. So it changes the order of a row's
// classes only against unequal priors, and never the order of the rows of two classes.
bool needs_calibration(const Study& study, const LabelColumn& column) {
  const std::vector<double>& priors = column.by_class;
  const auto needs = [&](Scoring metric) {
    if (metric != Scoring::accuracy && metric != Scoring::balanced_accuracy)
      return metric != Scoring::roc_auc;
    return priors.empty() || !std::equal(priors.begin() + 1, priors.end(), priors.begin());
  };
  return study.kept.probabilities || std::any_of(study.metrics.begin(), study.metrics.end(), needs);
}

// If they cannot be fitted together, each is tried alone, so that one fault costs one round.
void fit_together(const MatrixView& x, const FitRequest& request, RoundModel* const* fitted,
                  const Execution& execution) {
  try {
    for (LinearFit& one : fit(x, request, execution)) {
      RoundModel& own = **fitted++;
      own.flags = one.flags;
      if (std::holds_alternative<CdaOptions>(request.options)) {
        own.model = std::move(one.model);
      } else {
        own.model = as_logistic(std::move(one)).model;
      }
    }
  } catch (const std::invalid_argument& error) {
    if (request.tasks.size() == 1) return void(**fitted = {kFailed, {}, error.what()});
    FitRequest alone = request.without_tasks();
    for (const Task& task : request.tasks) {
      alone.tasks = {task};
      fit_together(x, alone, fitted++, execution);
    }
  }
}

}  // namespace

TrainingLabels::TrainingLabels(const LabelColumn& own_column, Labels own_labels,
                               std::vector<double> own_weights)
    : column(&own_column),
      labels(std::move(own_labels)),
      weights(std::move(own_weights)),
      classes(keep_present_classes(labels.data(), weights_or_null(),
                                   static_cast<Index>(labels.size()), column->n_classes)) {}

std::vector<RoundModel> fit_rounds(const Study& study, const MatrixView& x,
                                   const std::vector<TrainingLabels>& labelings,
                                   const std::int32_t* groups, const Execution& execution) {
  const bool is_cda = std::holds_alternative<CdaOptions>(study.options);
  FitRequest request{study.options};
  request.calibrates = false;
  std::vector<RoundModel> fitted(labelings.size());
  std::vector<RoundModel*> asked;
  for (std::size_t k = 0; k < labelings.size(); ++k) {
    const TrainingLabels& own = labelings[k];
    if (own.classes.size() < 2) {
      fitted[k] = {kFailed,
                   {},
                   "The training rows of a split hold only one class. Pass a stratified cv, and "
                   "at least two rows of each class."};
      continue;
    }
    asked.push_back(&fitted[k]);
    Task& task =
        request.tasks.emplace_back(Task{{own.labels.data(), static_cast<int>(own.classes.size()),
                                         own.weights_or_null(), own.column->coding}});
    (is_cda ? task.priors : task.class_weights) = of_classes(own.column->by_class, own.classes);
    task.groups = groups;
    request.calibrates |= needs_calibration(study, *own.column);
  }
  if (!asked.empty()) fit_together(x, request, asked.data(), execution);
  return fitted;
}

}  // namespace centroda::detail
