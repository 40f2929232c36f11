#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/sweeps.hpp"
#include "passes/row_tiles.hpp"
#include "runtime/random.hpp"

namespace centroda::detail {

// The part of DoubtfulRows that one stripe of a sweep draws, tile by tile.
class RowDraw {
 public:
  // `curvatures` has a column for each of the slots. Returns the rows that any of them drew. A row
  // has one random number for all outputs, so that they share many rows.
  template <class Real>
  std::vector<std::int32_t> choose(Indices rows, const std::vector<int>& slots,
                                   const std::vector<Probe>& probes, const Real* curvatures,
                                   double count) {
    Real bars[simd::kTileRows];
    Index places[simd::kTileRows];
    for (Index i = 0; i < rows.size; ++i)
      bars[i] = static_cast<Real>(Random(-1, rows[i]).uniform()), places[i] = -1;
    std::vector<std::int32_t> taken;
    for (const int slot : slots) {
      const auto rate = static_cast<Real>(2 * count * probes[slot].doubt_unit);
      for (Index i = 0; i < rows.size; ++i) {
        if (!(rate * curvatures[i] > bars[i])) continue;
        if (places[i] < 0) places[i] = n_rows_++, taken.push_back(rows.values[i]);
        const auto weight = static_cast<float>(std::max(curvatures[i], 1 / rate));
        entries_.push_back({slot, {places[i], weight}});
      }
      curvatures += simd::kTileRows;
    }
    return taken;
  }

  // Of the rows that were chosen last, from a column of products and an offset for each direction.
  template <class Real>
  void add_coordinates(Index n_rows, const Real* products, const double* offsets, Index rank) {
    for (Index i = 0; i < n_rows; ++i) {
      for (Index j = 0; j < rank; ++j)
        coordinates_.push_back(static_cast<float>(products[j * simd::kTileRows + i] + offsets[j]));
    }
  }

  void append_to(DoubtfulRows& all) const {
    const auto before = static_cast<Index>(all.coordinates.size() / all.directions.size());
    append(all.coordinates, coordinates_);
    for (const auto& [slot, entry] : entries_)
      all.entries[slot].push_back({before + entry.row, entry.weight});
  }

 private:
  Index n_rows_ = 0;
  std::vector<float> coordinates_;
  std::vector<std::pair<int, DoubtfulRows::Entry>> entries_;  // with their slots
};

}  // namespace centroda::detail
