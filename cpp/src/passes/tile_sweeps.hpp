#pragma once

#include "backend/sweeps.hpp"
#include "passes/compact_rows.hpp"
#include "passes/doubts.hpp"

namespace centroda::detail {

// What sweeps read, and for which model.
struct SweepPlan {
  MatrixView x;
  const CompactRows* copy;  // is read instead of x, unless it is null
  const TargetStats& stats;
  double point_noise;        // as a Route's
  bool is_sample = false;    // which is read often, and so in any order
  Doubts* doubts = nullptr;  // receives them

  // A copy also rounds the point. Where that is too much, it rounds only each move.
  bool keeps_scores() const { return point_noise < CompactRows::kNoise; }
  // Whether there is room for what a copy of this many rows then needs.
  bool allows_copy(Index n_rows, const Budget& budget) const {
    return !keeps_scores() || 4 * static_cast<double>(n_rows) * stats.outputs_per_row() <=
                                  static_cast<double>(budget.offer(Use::batch));
  }
};

// Their sums run over fixed stripes in a fixed order, whatever the number of threads.
std::unique_ptr<Sweeps> make_tile_sweeps(const SweepPlan& plan, WeightedRows rows,
                                         Workers& workers);

// For each class, the outputs that its rows are scored by, rising, and the class's side in each.
struct ClassOutputs {
  std::vector<int> outputs;
  std::vector<std::uint8_t> sides;
};
std::vector<ClassOutputs> outputs_by_class(const TargetStats& stats, const WeightedRows& rows);

}  // namespace centroda::detail
