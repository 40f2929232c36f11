#pragma once

// What sweeps learn of the rows: how much each is in doubt, and which classes rival each class.

#include <atomic>
#include <cstdint>
#include <vector>

#include "centroda/matrix_view.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// Rows by their rising places in a matrix. The weights are in the target's unit.
struct WeightedRows {
  std::vector<std::int32_t> rows, labels;
  std::vector<float> weights;
  // For each class, a bit for each class that its rows are scored against. Empty for all.
  std::vector<std::uint32_t> rivals;

  Index size() const { return static_cast<Index>(rows.size()); }
  bool meets(int label, int other, int n_classes) const {
    return rivals.empty() || label == other ||
           (rivals[label * ceil_div(n_classes, 32) + other / 32] >> other % 32 & 1) != 0;
  }
};

struct Doubts {
  std::vector<float> by_row;
  // As WeightedRows's. Threads only ever set bits, so their order does not matter.
  std::vector<std::atomic<std::uint32_t>> rivals;
};

}  // namespace centroda::detail
