#include "lfda/training_rows.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "centroda/detail/inspection.hpp"
#include "lfda/analysis.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail::lfda {
namespace {

// From the scales that would even the units out. One feature in a large unit hides all the others,
// whereas a few in a small one are more often dead, so those must be a tenth of the features.
std::optional<std::pair<Index, Index>> find_mixed_units(const std::vector<double>& scales) {
  constexpr double kPlainlyDifferent = 30;
  std::vector<std::pair<double, Index>> sorted;
  for (Index j = 0; j < static_cast<Index>(scales.size()); ++j) {
    if (scales[j] > 0) sorted.emplace_back(scales[j], j);
  }
  if (sorted.empty()) return std::nullopt;
  std::sort(sorted.begin(), sorted.end());
  const auto large = sorted.front(), small = sorted[sorted.size() - 1 - (sorted.size() - 1) / 10];
  const double middle = sorted[sorted.size() / 2].first;
  if (std::max(middle / large.first, small.first / middle) < kPlainlyDifferent) return std::nullopt;
  return std::pair(large.second, small.second);
}

}  // namespace

Scaling plain_scaling(const MatrixView& x, Standardize standardize, const Execution& execution) {
  Workers workers(execution, static_cast<double>(stored_values(x)));
  return choose_scaling(Spreads(measure_moments(x, {nullptr}, workers).front(), x.scalar),
                        standardize);
}

Survey inspect_rows(const MatrixView& x, const Target& target, bool leave_out_outliers,
                    const Execution& execution, LfdaSummary& summary) {
  // In fewer rows, features of one unit often differ as much by chance.
  constexpr Index kLeastRowsForUnits = 8;
  Survey found = survey(x, target, {Standardize::automatic, leave_out_outliers}, execution);
  summary.wild_rows = found.wild_rows;
  const bool units_are_known =
      x.n_rows >= kLeastRowsForUnits && (!found.wild_rows || found.wild_rows->left_out);
  summary.mixed_units = units_are_known ? find_mixed_units(found.scaling->scale) : std::nullopt;
  return found;
}

// The survey wants labels with none left out, which those of a batch are not.
void inspect_batch(const MatrixView& x, const std::int32_t* labels, const double* weights,
                   const Execution& execution, LfdaSummary& summary) {
  std::map<std::int32_t, std::int32_t> numbers;
  std::vector<std::int32_t> renumbered(x.n_rows);
  for (Index row = 0; row < x.n_rows; ++row) {
    if (weight_of(weights, row) == 0) continue;
    renumbered[row] = numbers.try_emplace(labels[row], numbers.size()).first->second;
  }
  if (numbers.empty()) return;
  inspect_rows(x, {renumbered.data(), static_cast<int>(numbers.size()), weights}, false, execution,
               summary);
}

TrainingRows::TrainingRows(const MatrixView& x, const std::int32_t* labels,
                           const ScatterOptions& options, SurveyOptions preparation,
                           const Execution& execution)
    : x_(x), labels_(labels) {
  const Classes classes(labels, x.n_rows);
  check_classes(options, classes, x.n_features);
  n_classes_ = classes.count();
  const Survey survey = inspect_rows(x, {labels, static_cast<int>(n_classes_), nullptr},
                                     preparation.leave_out_wild_rows, execution, summary_);
  if (!survey.weights.empty()) keep_rows_with(survey.weights);
  scaling_ = preparation.standardize == Standardize::automatic
                 ? *survey.scaling
                 : plain_scaling(x_, preparation.standardize, execution);
  summary_.feature_scales = reported_scales(scaling_);
  if (preparation.standardize != Standardize::never) summary_.mixed_units.reset();
}

void TrainingRows::keep_rows_with(const std::vector<double>& weights) {
  std::vector<std::int32_t> rows;
  for (std::int32_t row = 0; row < x_.n_rows; ++row) {
    if (weights[row] == 0) continue;
    rows.push_back(row);
    kept_labels_.push_back(labels_[row]);
  }
  const Indices kept{rows.data(), static_cast<Index>(rows.size())};
  x_ = kept_values_.take(x_, &kept, nullptr);
  labels_ = kept_labels_.data();
}

}  // namespace centroda::detail::lfda
