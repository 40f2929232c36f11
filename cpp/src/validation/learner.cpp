#include "validation/learner.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backend/local_backend.hpp"
#include "fit/fit_targets.hpp"
#include "matrix/typed.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

const double* weights_of(const Lesson& lesson) {
  return lesson.weights.empty() ? nullptr : lesson.weights.data();
}

std::vector<double> of_trained_classes(const Lesson& lesson) {
  std::vector<double> values;
  if (lesson.column->by_class.empty()) return values;
  for (const std::int32_t label : lesson.classes) values.push_back(lesson.column->by_class[label]);
  return values;
}

// The link rises with the loss alike for every class. So it changes the order of a row's classes
// only against unequal priors, and never the order of the rows of two classes.
bool needs_link(Scoring metric, const LabelColumn& column) {
  if (metric == Scoring::roc_auc) return false;
  const std::vector<double>& priors = column.by_class;
  return metric == Scoring::neg_log_loss || priors.empty() ||
         !std::equal(priors.begin() + 1, priors.end(), priors.begin());
}

std::uint8_t doubts_of(const CdaSummary& summary, const CdaOptions& options) {
  const bool should_converge = options.weighting == Weighting::margin && options.max_iter > 0;
  std::uint8_t doubts = summary.wild_rows ? kWildRows : 0;
  for (const ProblemSummary& problem : summary.problems) {
    if (problem.stop_reason == StopReason::max_iter && should_converge) doubts |= kUnfinished;
    if (problem.stop_reason == StopReason::same_centroid) doubts |= kSameCentroid;
  }
  return doubts;
}

std::vector<Learned> learn_with(const CdaOptions& options, Scoring metric, const MatrixView& x,
                                const std::vector<Lesson>& lessons, const Execution& execution) {
  check(options);
  TargetSet target_set;
  std::vector<Code> codes;
  Calibration calibration = Calibration::none;
  for (const Lesson& lesson : lessons) {
    target_set.targets.push_back({lesson.labels.data(), static_cast<int>(lesson.classes.size()),
                                  weights_of(lesson), lesson.column->coding});
    codes.push_back(code_of(target_set.targets.back(), x.n_features, x.scalar));
    if (needs_link(metric, *lesson.column)) calibration = Calibration::fitted;
  }
  Workers workers(execution);
  const auto fit = [&](auto real) {
    LocalRows<decltype(real)> rows(x, Meaning::features, target_set, workers);
    return fit_targets(rows, target_set, std::move(codes), options, workers, calibration);
  };
  std::vector<Learned> learned;
  learned.reserve(lessons.size());
  for (auto& [model, summary] : x.scalar == Scalar::float64 ? fit(double{}) : fit(float{})) {
    model.priors = of_trained_classes(lessons[learned.size()]);
    if (model.priors.empty()) model.priors = std::move(summary.class_shares);
    learned.push_back({std::move(model), doubts_of(summary, options)});
  }
  return learned;
}

std::vector<Learned> learn_with(const LogisticOptions& options, Scoring /*metric*/,
                                const MatrixView& x, const std::vector<Lesson>& lessons,
                                const Execution& execution) {
  std::vector<LogisticTarget> targets;
  targets.reserve(lessons.size());
  for (const Lesson& lesson : lessons) {
    targets.push_back({lesson.labels.data(), static_cast<int>(lesson.classes.size()),
                       weights_of(lesson), of_trained_classes(lesson)});
  }
  std::vector<Learned> learned;
  learned.reserve(lessons.size());
  for (auto& [model, summary] : fit_many_logistic(x, targets, options, execution)) {
    const int doubts = (summary.wild_rows ? kWildRows : 0) | (summary.converged ? 0 : kUnfinished);
    learned.push_back({std::move(model), static_cast<std::uint8_t>(doubts)});
  }
  return learned;
}

template <class Model>
double score_model(Scoring metric, const Model& model, const Lesson& lesson, const Exam& exam,
                   const Execution& execution) {
  const auto n_rows = static_cast<Index>(exam.truth.size());
  const auto row_at = [&](Index i) { return exam.rows ? Index{(*exam.rows)[i]} : i; };
  const Labels& classes = lesson.classes;
  if (metric == Scoring::roc_auc) {
    const std::vector<double> all = decision_function(model, exam.x, execution);
    const bool by_class = static_cast<Index>(all.size()) > exam.x.n_rows;
    std::vector<double> decisions(n_rows);
    for (Index i = 0; i < n_rows; ++i) {
      decisions[i] = by_class ? all[2 * row_at(i) + 1] - all[2 * row_at(i)] : all[row_at(i)];
    }
    return roc_auc(exam.truth, decisions);
  }
  if (metric == Scoring::neg_log_loss) {
    const std::vector<double> all = predict_proba(model, exam.x, execution);
    std::vector<double> probabilities(n_rows);  // 0 for a class that was not trained on
    for (Index i = 0; i < n_rows; ++i) {
      const auto place = std::lower_bound(classes.begin(), classes.end(), exam.truth[i]);
      if (place == classes.end() || *place != exam.truth[i]) continue;
      probabilities[i] = all[row_at(i) * classes.size() + (place - classes.begin())];
    }
    return neg_log_loss(probabilities);
  }
  const Labels all = predict(model, exam.x, execution);
  Labels predicted(n_rows);
  for (Index i = 0; i < n_rows; ++i) predicted[i] = classes[all[row_at(i)]];
  return metric == Scoring::accuracy
             ? accuracy(exam.truth, predicted)
             : balanced_accuracy(exam.truth, predicted, lesson.column->n_classes);
}

}  // namespace

Lesson::Lesson(const LabelColumn& own_column, Labels own_labels, std::vector<double> own_weights)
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

std::vector<Learned> learn(const Study& study, const MatrixView& x,
                           const std::vector<Lesson>& lessons, const Execution& execution) {
  return std::visit(
      [&](const auto& options) { return learn_with(options, study.metric, x, lessons, execution); },
      study.options);
}

double score(Scoring metric, const Learned& learned, const Lesson& lesson, const Exam& exam,
             const Execution& execution) {
  return std::visit(
      [&](const auto& model) { return score_model(metric, model, lesson, exam, execution); },
      learned.model);
}

}  // namespace centroda::detail
