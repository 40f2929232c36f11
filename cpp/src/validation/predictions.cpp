#include "validation/predictions.hpp"

#include <algorithm>
#include <limits>

#include "prepare/labels.hpp"

namespace centroda::detail {

double Predictions::score(Scoring metric) {
  const int n_classes = labeling_.column->n_classes;
  switch (metric) {
    case Scoring::accuracy:
      return accuracy(truth_, predicted());
    case Scoring::balanced_accuracy:
      return balanced_accuracy(truth_, predicted(), n_classes);
    case Scoring::roc_auc:
      return roc_auc(truth_, decisions());
    case Scoring::roc_auc_ovr:
    case Scoring::roc_auc_ovr_weighted:
      return roc_auc_of_probabilities(roc_auc_ovr, metric == Scoring::roc_auc_ovr_weighted);
    case Scoring::roc_auc_ovo:
    case Scoring::roc_auc_ovo_weighted:
      return roc_auc_of_probabilities(roc_auc_ovo, metric == Scoring::roc_auc_ovo_weighted);
    case Scoring::neg_log_loss:
      break;
  }
  std::vector<double> of_labels(truth_.size());
  for (std::size_t i = 0; i < truth_.size(); ++i)
    of_labels[i] = probabilities()[i * n_classes + truth_[i]];
  return neg_log_loss(of_labels);
}

const std::vector<double>& Predictions::probabilities() {
  if (!probabilities_.empty()) return probabilities_;
  const std::vector<double> all = std::visit(
      [&](const auto& model) { return predict_proba(model, x_, execution_); }, fitted_.model);
  const std::vector<int>& classes = labeling_.classes;
  const Index n_classes = labeling_.column->n_classes;
  probabilities_.resize(truth_.size() * n_classes);
  for (Index i = 0; i < static_cast<Index>(truth_.size()); ++i) {
    for (std::size_t k = 0; k < classes.size(); ++k)
      probabilities_[i * n_classes + classes[k]] = all[rows_[i] * classes.size() + k];
  }
  return probabilities_;
}

const Labels& Predictions::predicted() {
  if (!predicted_.empty()) return predicted_;
  const Labels all =
      std::visit([&](const auto& model) { return predict(model, x_, execution_); }, fitted_.model);
  predicted_.resize(truth_.size());
  for (Index i = 0; i < static_cast<Index>(truth_.size()); ++i)
    predicted_[i] = labeling_.classes[all[rows_[i]]];
  return predicted_;
}

// Of two classes.
std::vector<double> Predictions::decisions() const {
  const std::vector<double> all = std::visit(
      [&](const auto& model) { return decision_function(model, x_, execution_); }, fitted_.model);
  const bool by_class = static_cast<Index>(all.size()) > x_.n_rows;
  std::vector<double> own(truth_.size());
  for (Index i = 0; i < static_cast<Index>(own.size()); ++i)
    own[i] = by_class ? all[2 * rows_[i] + 1] - all[2 * rows_[i]] : all[rows_[i]];
  return own;
}

// As in scikit-learn, it is defined only if the test rows have just the classes that were trained.
double Predictions::roc_auc_of_probabilities(decltype(roc_auc_ovr)* average, bool weighted) {
  const std::vector<int>& classes = labeling_.classes;
  const Index n_classes = labeling_.column->n_classes;
  Labels places = truth_;
  const auto n_rows = static_cast<Index>(places.size());
  if (keep_present_classes(places.data(), nullptr, n_rows, labeling_.column->n_classes) != classes)
    return std::numeric_limits<double>::quiet_NaN();
  std::vector<double> own;
  own.reserve(n_rows * classes.size());
  for (Index i = 0; i < n_rows; ++i) {
    for (const int label : classes) own.push_back(probabilities()[i * n_classes + label]);
  }
  return average(places, own, weighted);
}

}  // namespace centroda::detail
