#pragma once

// A target's rows: by class and as a sample.

#include <cstdint>
#include <vector>

#include "backend/backend.hpp"
#include "centroda/cda.hpp"

namespace centroda::detail {

// Checks the labels and weights, and fills in the classes' totals.
TargetStats count_classes(const Target& target, Index n_rows);

// Refuses a class without rows, and sets the unit of weight.
void complete_stats(TargetStats& stats);

// Rows sorted by class: class c has rows[starts[c]] up to rows[starts[c + 1]].
struct Partition {
  std::vector<std::int32_t> rows;
  std::vector<Index> starts;
};

Partition partition_by_class(int n_classes, const std::vector<std::int32_t>& labels);

// Takes rows at even steps of each class's cumulative weight, starting `phase` of a step in, so
// that a row of weight 2 is as two rows. Returns them, and fills in their labels and weights.
std::vector<std::int32_t> sample_rows(const Target& target, const std::vector<std::int32_t>& labels,
                                      const std::vector<double>& spacing, double phase,
                                      LossSample& sample);

}  // namespace centroda::detail
