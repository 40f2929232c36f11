#include "validation/rounds.hpp"

#include <algorithm>
#include <utility>

#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

std::vector<double> of_trained_classes(const TrainingLabels& labeling) {
  std::vector<double> values;
  if (labeling.column->by_class.empty()) return values;
  for (const std::int32_t label : labeling.classes)
    values.push_back(labeling.column->by_class[label]);
  return values;
}

// The calibration rises with the loss alike for every class. So it changes the order of a row's
// classes only against unequal priors, and never the order of the rows of two classes.
bool needs_calibration(Scoring metric, const LabelColumn& column) {
  if (metric == Scoring::roc_auc) return false;
  const std::vector<double>& priors = column.by_class;
  return metric == Scoring::neg_log_loss || priors.empty() ||
         !std::equal(priors.begin() + 1, priors.end(), priors.begin());
}

template <class Model>
double score_model(Scoring metric, const Model& model, const TrainingLabels& labeling,
                   const TestRows& tested, const Execution& execution) {
  const auto n_rows = static_cast<Index>(tested.truth.size());
  const Labels& classes = labeling.classes;
  if (metric == Scoring::roc_auc) {
    const std::vector<double> all = decision_function(model, tested.x, execution);
    const bool by_class = static_cast<Index>(all.size()) > tested.x.n_rows;
    std::vector<double> decisions(n_rows);
    for (Index i = 0; i < n_rows; ++i) {
      decisions[i] =
          by_class ? all[2 * tested.rows[i] + 1] - all[2 * tested.rows[i]] : all[tested.rows[i]];
    }
    return roc_auc(tested.truth, decisions);
  }
  if (metric == Scoring::neg_log_loss) {
    const std::vector<double> all = predict_proba(model, tested.x, execution);
    std::vector<double> probabilities(n_rows);  // 0 for a class that was not trained on
    for (Index i = 0; i < n_rows; ++i) {
      const auto place = std::lower_bound(classes.begin(), classes.end(), tested.truth[i]);
      if (place == classes.end() || *place != tested.truth[i]) continue;
      probabilities[i] = all[tested.rows[i] * classes.size() + (place - classes.begin())];
    }
    return neg_log_loss(probabilities);
  }
  const Labels all = predict(model, tested.x, execution);
  Labels predicted(n_rows);
  for (Index i = 0; i < n_rows; ++i) predicted[i] = classes[all[tested.rows[i]]];
  return metric == Scoring::accuracy
             ? accuracy(tested.truth, predicted)
             : balanced_accuracy(tested.truth, predicted, labeling.column->n_classes);
}

}  // namespace

TrainingLabels::TrainingLabels(const LabelColumn& own_column, Labels own_labels,
                               std::vector<double> own_weights)
    : column(&own_column), labels(std::move(own_labels)), weights(std::move(own_weights)) {
  Labels places(column->n_classes);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    places[labels[row]] |= weights.empty() || weights[row] > 0;
  }
  for (std::int32_t label = 0; label < column->n_classes; ++label) {
    if (places[label] == 0) continue;
    places[label] = static_cast<std::int32_t>(classes.size());
    classes.push_back(label);
  }
  if (classes.size() < 2) {
    refuse(
        "The training rows of a split hold only one class, with the real labels or with "
        "permuted ones. Pass a stratified cv, and at least two rows of each class.");
  }
  if (classes.size() == places.size()) return;
  for (std::int32_t& label : labels) label = places[label];
}

std::vector<RoundModel> fit_rounds(const Study& study, const MatrixView& x,
                                   const std::vector<TrainingLabels>& labelings,
                                   const Execution& execution) {
  const auto* cda = std::get_if<CdaOptions>(&study.options);
  FitRequest request{study.options};
  request.calibrates = false;
  for (const TrainingLabels& own : labelings) {
    Task& task = request.tasks.emplace_back(
        Task{{own.labels.data(), static_cast<int>(own.classes.size()),
              own.weights.empty() ? nullptr : own.weights.data(), own.column->coding}});
    (cda ? task.priors : task.class_weights) = of_trained_classes(own);
    request.calibrates |= needs_calibration(study.metric, *own.column);
  }
  std::vector<RoundModel> fitted;
  fitted.reserve(labelings.size());
  for (LinearFit& one : fit(x, request, execution)) {
    if (cda == nullptr) {
      fitted.push_back({one.flags, as_logistic(std::move(one)).model});
      continue;
    }
    fitted.push_back({one.flags, std::move(one.model)});
  }
  return fitted;
}

double score(Scoring metric, const RoundModel& fitted, const TrainingLabels& labeling,
             const TestRows& tested, const Execution& execution) {
  return std::visit(
      [&](const auto& model) { return score_model(metric, model, labeling, tested, execution); },
      fitted.model);
}

}  // namespace centroda::detail
