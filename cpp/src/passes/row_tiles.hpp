#pragma once

// Dense rows are visited in the order of memory, block by block, so that a mapped file is read
// sequentially. Within a block each group's rows form tiles.

#include <algorithm>
#include <vector>

#include "centroda/detail/fit.hpp"
#include "runtime/workers.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

struct RowTile {
  int group;
  int count;
  Index first;  // among the group's rows
  Index block_begin, block_end;
};

// Cuts groups of rising rows into tiles, one stretch of X after another.
class TileCutter {
 public:
  TileCutter(std::vector<Indices> groups, Index block_rows)
      : groups_(std::move(groups)), done_(groups_.size()), block_rows_(block_rows) {}

  void cut(Interval stretch, std::vector<RowTile>& tiles) {
    for (Index begin = stretch.begin; begin < stretch.end; begin += block_rows_) {
      const Index end = std::min(begin + block_rows_, stretch.end);
      for (int group = 0; group < static_cast<int>(groups_.size()); ++group) {
        const Indices& rows = groups_[group];
        const Index last =
            std::lower_bound(rows.begin() + done_[group], rows.end(), end) - rows.begin();
        for (Index first = done_[group]; first < last; first += simd::kTileRows) {
          const auto count = static_cast<int>(std::min<Index>(simd::kTileRows, last - first));
          tiles.push_back({group, count, first, begin, end});
        }
        done_[group] = last;
      }
    }
  }

 private:
  std::vector<Indices> groups_;
  std::vector<Index> done_;
  Index block_rows_;
};

// The rows of a tile, and those of the next, which may be prefetched.
struct TileRows {
  Indices own, ahead;

  Index operator()(Index i) const { return i < own.size ? own[i] : ahead[i - own.size]; }
};

}  // namespace centroda::detail
