#include "prepare/labels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/errors.hpp"

namespace centroda::detail {

Code code_of(const Target& target) {
  if (const Code* code = std::get_if<Code>(&target.coding)) return *code;
  return std::get<Coding>(target.coding) == Coding::one_vs_one
             ? Code::one_vs_one(target.n_classes)
             : Code::one_vs_rest(target.n_classes);
}

std::vector<int> weighted_classes(const Task& task) {
  std::vector<int> classes;
  for (int label = 0; label < task.target.n_classes; ++label) {
    if (task.class_weights.empty() || task.class_weights[label] > 0) classes.push_back(label);
  }
  return classes;
}

std::vector<double> weights_of_classes(const Task& task) {
  std::vector<double> weights = task.class_weights;
  weights.resize(task.target.n_classes, 1);
  weights.erase(std::remove(weights.begin(), weights.end(), 0.0), weights.end());
  return weights;
}

ClassTotals count_classes(const Target& target, Index n_rows) {
  if (target.labels == nullptr && n_rows > 0) refuse("labels is null.");
  ClassTotals totals;
  totals.class_weights.resize(target.n_classes);
  totals.class_rows.resize(target.n_classes);
  totals.class_squares.resize(target.n_classes);
  for (Index row = 0; row < n_rows; ++row) {
    const double weight = checked_weight_of(target.weights, row);
    if (weight == 0) continue;
    const std::int32_t label = target.labels[row];
    if (label < 0 || label >= target.n_classes) {
      refuse("labels[", row, "]=", label, " must be from 0 to ", target.n_classes - 1, ".");
    }
    totals.class_weights[label] += weight;
    totals.class_rows[label] += 1;
    totals.class_squares[label] += weight * weight;
  }
  return totals;
}

void check_classes(const ClassTotals& totals) {
  double weight = 0;
  for (std::size_t label = 0; label < totals.class_rows.size(); ++label) {
    if (totals.class_rows[label] == 0) refuse("Class ", label, " has no row of positive weight.");
    weight += totals.class_weights[label];
  }
  if (std::isinf(weight)) refuse("The sum of the weights overflows. Scale them down.");
  constexpr double kLeastShare = 1e-30;
  const auto lightest = std::min_element(totals.class_weights.begin(), totals.class_weights.end());
  if (*lightest < kLeastShare * weight) {
    refuse("Class ", lightest - totals.class_weights.begin(), " has ", *lightest / weight,
           " of the weight, and the least is ", kLeastShare,
           ". Raise its weights, or make them 0.");
  }
}

std::vector<int> keep_present_classes(std::int32_t* labels, const double* weights, Index n_rows,
                                      int n_classes) {
  std::vector<int> places(n_classes), classes;
  for (Index row = 0; row < n_rows; ++row) places[labels[row]] |= weight_of(weights, row) > 0;
  for (int label = 0; label < n_classes; ++label) {
    if (places[label] == 0) continue;
    places[label] = static_cast<int>(classes.size());
    classes.push_back(label);
  }
  if (classes.size() == places.size()) return classes;
  for (Index row = 0; row < n_rows; ++row) labels[row] = places[labels[row]];
  return classes;
}

std::vector<double> of_classes(const std::vector<double>& values, const std::vector<int>& classes) {
  std::vector<double> own(values.empty() ? 0 : classes.size());
  for (std::size_t k = 0; k < own.size(); ++k) own[k] = values[classes[k]];
  return own;
}

Partition partition_by_class(int n_classes, Indices labels) {
  Partition partition;
  partition.starts.resize(n_classes + 1);
  for (const std::int32_t label : labels) partition.starts[label + 1] += label >= 0;
  std::partial_sum(partition.starts.begin(), partition.starts.end(), partition.starts.begin());
  partition.rows.resize(partition.starts.back());
  std::vector<Index> next = partition.starts;
  for (std::int32_t row = 0; row < labels.size; ++row) {
    if (labels[row] >= 0) partition.rows[next[labels[row]]++] = row;
  }
  return partition;
}

std::vector<std::int32_t> sample_rows(const Target& target, const std::vector<std::int32_t>& labels,
                                      const std::vector<double>& spacing, double phase,
                                      LossSample& sample) {
  std::vector<std::int32_t> rows;
  std::vector<double> passed(spacing.size()), taken(spacing.size());
  for (std::int32_t row = 0; row < static_cast<Index>(labels.size()); ++row) {
    const std::int32_t label = labels[row];
    if (label < 0) continue;
    double weight = weight_of(target.weights, row);
    if (const double step = spacing[label]; step > 0) {
      passed[label] += weight;
      if (passed[label] <= (taken[label] + phase) * step) continue;
      const double hits = std::max(1.0, std::ceil(passed[label] / step - phase) - taken[label]);
      taken[label] += hits;
      weight = hits * step;
    }
    rows.push_back(row);
    sample.labels.push_back(label);
    sample.weights.push_back(weight);
  }
  return rows;
}

}  // namespace centroda::detail
