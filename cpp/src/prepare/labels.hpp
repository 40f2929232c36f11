#pragma once

// A target's rows: by class and as a sample.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "backend/targets.hpp"
#include "matrix/arrays.hpp"

namespace centroda::detail {

Code code_of(const Target& target);

// The classes of a task that have a weight of 0.
inline int count_unweighted_classes(const Task& task) {
  return static_cast<int>(std::count(task.class_weights.begin(), task.class_weights.end(), 0.0));
}
// The classes that it trains on: those whose weight is not 0.
std::vector<int> weighted_classes(const Task& task);
// The weight of each of those.
std::vector<double> weights_of_classes(const Task& task);

// Checks the labels and weights, and fills in the classes' totals.
ClassTotals count_classes(const Target& target, Index n_rows);

// Refuses a class without rows, or with a negligible share of the weight.
void check_classes(const ClassTotals& totals);

// Renumbers the labels by their places among the classes that have a row of positive weight, and
// returns those classes. `weights` may be null.
std::vector<int> keep_present_classes(std::int32_t* labels, const double* weights, Index n_rows,
                                      int n_classes);
// The entries of these classes. Empty stays empty.
std::vector<double> of_classes(const std::vector<double>& values, const std::vector<int>& classes);

// Rows sorted by class: class c has rows[starts[c]] up to rows[starts[c + 1]].
struct Partition {
  std::vector<std::int32_t> rows;
  std::vector<Index> starts;
};

Partition partition_by_class(int n_classes, Indices labels);

// Scored rows, each with the weight that it stands for.
struct LossSample {
  std::vector<std::int32_t> labels;
  std::vector<double> weights;
  std::vector<double> losses;  // rows by classes

  void merge(const LossSample& more) {
    append(labels, more.labels), append(weights, more.weights), append(losses, more.losses);
  }
};

// Takes rows at even steps of each class's cumulative weight, starting `phase` of a step in, so
// that a row of weight 2 is as two rows. Returns them, and fills in their labels and weights.
std::vector<std::int32_t> sample_rows(const Target& target, const std::vector<std::int32_t>& labels,
                                      const std::vector<double>& spacing, double phase,
                                      LossSample& sample);

}  // namespace centroda::detail
