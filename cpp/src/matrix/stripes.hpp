#pragma once

// Sums over the rows of X under several vectors of weights, in one read.

#include <algorithm>
#include <array>

#include "matrix/dense_reader.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail {

// measure(first, some, begin, end) gives a part for each of `some`, the weightings from `first` on,
// over a stripe of rows. add(set, part) gets each weighting's parts in the order of the rows. A
// part takes `part_bytes` for each feature.
template <class Measure, class Add>
void sum_stripes(const MatrixView& x, const Weightings& weights, Workers& workers, Measure measure,
                 Add add, Index part_bytes = 32) {
  // A stripe holds enough values to be worth its vectors of sums.
  const Index values_per_row = std::max<Index>(1, stored_values(x) / std::max<Index>(1, x.n_rows));
  const Index stripe_rows = ceil_div(std::max<Index>(1 << 20, 16 * x.n_features), values_per_row);
  const Index n_stripes = ceil_div(x.n_rows, stripe_rows);
  const auto n_sets = static_cast<Index>(weights.size());
  const Index wave =
      std::min<Index>(workers.budget.count(Use::scratch, part_bytes * x.n_features * n_sets), 64);
  constexpr Index kSetsInTask = 64;
  const Index tasks = ceil_div(n_sets, kSetsInTask);

  for (Index first = 0; first < n_stripes; first += wave) {
    const Index count = std::min(wave, n_stripes - first);
    std::vector<decltype(measure(0, weights, 0, 0))> parts(count * tasks);
    workers.parallel_for(count * tasks, [&](Index task, int) {
      const Index begin = (first + task / tasks) * stripe_rows, set = task % tasks * kSetsInTask;
      const Weightings some(weights.begin() + set,
                            weights.begin() + std::min(set + kSetsInTask, n_sets));
      parts[task] = measure(set, some, begin, std::min(begin + stripe_rows, x.n_rows));
    });
    workers.parallel_for(n_sets, [&](Index set, int) {
      for (Index stripe = 0; stripe < count; ++stripe) {
        add(set, parts[stripe * tasks + set / kSetsInTask][set % kSetsInTask]);
      }
    });
  }
}

// Calls body(set, loops, rows, count, their weights) for tiles of the dense rows [begin, end).
// Only the first weighting gets the rows without weight, so that every value is read once.
template <class Body>
void for_each_weighted_tile(const MatrixView& x, const Weightings& weights, Index begin, Index end,
                            Body body) {
  std::array<Index, simd::kTileRows> rows{};
  std::array<double, simd::kTileRows> row_weights{};
  with_real(x.scalar, [&](auto real) {
    DenseReader<decltype(real)> reader(x);
    const Index step = std::min<Index>(simd::kTileRows, reader.staged_rows());
    for (Index top = begin; top < end; top += step) {
      const Index bottom = std::min(top + step, end);
      reader.open(top, bottom);
      for (std::size_t set = 0; set < weights.size(); ++set) {
        int count = 0;
        for (Index row = top; row < bottom; ++row) {
          rows[count] = row;
          row_weights[count] = weight_of(weights[set], row);
          count += set == 0 || row_weights[count] > 0;
        }
        if (count == 0) continue;
        const auto row_at = [&](Index i) { return i < count ? rows[i] : bottom + i - count; };
        reader.read(count, end - bottom, row_at, [&](const auto& loops, const auto* pointers) {
          body(set, loops, pointers, count, row_weights.data());
        });
      }
    }
  });
}

}  // namespace centroda::detail
