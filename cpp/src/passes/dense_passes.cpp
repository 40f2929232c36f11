// A block of rows is still in the cache for the next target, and a tile meets all of its group's
// problems in one call.

#include <algorithm>

#include "passes/dense_sources.hpp"
#include "passes/row_tiles.hpp"

namespace centroda::detail {
namespace {

using simd::kTileRows;

constexpr int kProblemsAtOnce = 72;  // bounds a tile
constexpr Index kStripesAtOnce = 16;
constexpr double kMostWorkInTask = 1e9;  // products; keeps Ctrl-C prompt

template <class Real, class Source>
class DensePasses final : public Passes<Real> {
  using Sum = typename Source::Sum;
  using Weight = typename Source::Weight;
  static constexpr Index kPadding = simd::kCompactPadding;

 public:
  template <class... Arguments>
  DensePasses(const MatrixView& x, const BatchRows<Real>& batch_rows, Workers& workers,
              const Arguments&... of_source)
      : x_(x),
        batch_rows_(batch_rows),
        workers_(workers),
        source_(of_source..., workers),
        stride_(Source::stride_for(x.n_features)),
        placements_(batch_rows.groups.size()),
        slots_(batch_rows.vectors.size()),
        tiles_(workers.count()) {
    cut_row_tiles();
  }

  void accumulate(const Active& active, const VectorSink& sink) override {
    activate(active);
    const auto n_active = static_cast<Index>(active.size());
    const Index n_stripes = static_cast<Index>(stripe_starts_.size()) - 1;
    const Index stripe_size = n_active * stride_;
    const Index affordable = workers_.budget.count(Use::scratch, stripe_size * Index{sizeof(Sum)});
    const Index wave = std::min({affordable, n_stripes, kStripesAtOnce});
    Sum* partial = storage_.hold(wave * stripe_size);

    // Each feature's sum is the same however the features are divided among tasks.
    const Index slabs = std::min(ceil_div(stride_, 96), tasks_per_stripe(wave));
    const Index slab_width = round_up(ceil_div(stride_, slabs), kPadding);
    // With one wave a worker needs one total, and can reuse the vector that the sink swaps for it.
    const bool is_one_wave = wave == n_stripes;
    Directions totals(is_one_wave ? workers_.count() : n_active);
    for (Index first = 0; first < n_stripes; first += wave) {
      const Index count = std::min(wave, n_stripes - first);
      workers_.parallel_for(count * slabs, [&](Index task, int worker) {
        const Index begin = task % slabs * slab_width;
        if (begin >= x_.n_features) return;
        accumulate_stripe(first + task / slabs, n_active, begin,
                          std::min(begin + slab_width, x_.n_features),
                          partial + task / slabs * stripe_size, worker);
      });
      workers_.parallel_for(n_active, [&](Index slot, int worker) {
        Vector& total = totals[is_one_wave ? worker : slot];
        total.resize(x_.n_features);
        for (Index stripe = 0; stripe < count; ++stripe) {
          simd::vector_kernels<Sum>().widen(partial + stripe * stripe_size + slot * stride_,
                                            nullptr, x_.n_features, first + stripe > 0,
                                            total.data());
        }
        if (first + count < n_stripes) return;
        source_.normalise(total.data(), *batch_rows_.scalings[active[slot]]);
        sink(active[slot], total);
        if (!is_one_wave) total.resize(0);
      });
    }
  }

  void project(const Active& active, const Directions& directions) override {
    activate(active);
    const auto n_active = static_cast<Index>(active.size());
    Weight* packed = packed_storage(n_active * stride_);
    std::vector<Real> offsets(active.size());
    workers_.parallel_for(n_active, [&](Index slot, int worker) {
      const int problem = active[slot];
      offsets[slot] =
          static_cast<Real>(source_.pack(directions[problem].data(), *batch_rows_.scalings[problem],
                                         worker, packed + slot * stride_));
    });

    const Index n_stripes = static_cast<Index>(stripe_starts_.size()) - 1;
    const Index parts = tasks_per_stripe(n_stripes);
    workers_.parallel_for(n_stripes * parts, [&](Index task, int worker) {
      const Index stripe = task / parts;
      const Index begin = stripe_starts_[stripe], part = task % parts;
      const Index size = stripe_starts_[stripe + 1] - begin;
      visit(begin + size * part / parts, begin + size * (part + 1) / parts, packed, worker,
            [&](const auto& loops, const auto* rows, const RowTile& row_tile,
                const Placement* placements, int n_placements, Weight* const* vectors, Sum* tile) {
              loops.project(rows, row_tile.count, vectors, n_placements, x_.n_features, tile);
              for (int m = 0; m < n_placements; ++m) {
                batch_rows_.scatter(placements[m], row_tile.first, row_tile.count,
                                    tile + m * kTileRows, 1,
                                    offsets[slots_[placements[m].problem]]);
              }
            });
    });
  }

 private:
  // Directions take the place of the sums, where their types agree.
  Weight* packed_storage(Index size) {
    if constexpr (std::is_same_v<Weight, Sum>) {
      return storage_.hold(size);
    } else {
      return packed_.hold(size);
    }
  }

  // A stripe has sums of its own, so it must hold many rows for each problem; it is summed in Sum,
  // so it must not hold too many. Powers of two divide evenly among threads.
  Index count_stripes() const {
    Index uses = 0;
    for (const RowVectors<Real>& vectors : batch_rows_.vectors) uses += vectors.n;
    const auto n_problems = static_cast<Index>(batch_rows_.vectors.size());
    const Index rows_per_problem = uses / n_problems;
    const Index wanted = std::min(rows_per_problem / 512, uses * x_.n_features / (1 << 17));
    Index n_stripes = 1;
    while (2 * n_stripes <= std::min(wanted, kStripesAtOnce)) n_stripes *= 2;
    return n_stripes * ceil_div(std::max<Index>(1, rows_per_problem), 4096 * n_stripes);
  }

  void cut_row_tiles() {
    std::vector<Indices> groups;
    groups.reserve(batch_rows_.groups.size());
    for (const RowGroup& group : batch_rows_.groups)
      groups.push_back({group.rows, group.placements.empty() ? 0 : group.n_rows});
    TileCutter cutter(std::move(groups), rows_in_a_block(source_, x_, batch_rows_.most_classes));
    const Index n_stripes = count_stripes();
    stripe_starts_.push_back(0);
    for (Index stripe = 0; stripe < n_stripes; ++stripe) {
      cutter.cut({x_.n_rows * stripe / n_stripes, x_.n_rows * (stripe + 1) / n_stripes},
                 row_tiles_);
      stripe_starts_.push_back(static_cast<Index>(row_tiles_.size()));
    }
  }

  // Packs the problems that are still active.
  void activate(const Active& active) {
    for (std::vector<Placement>& placements : placements_) placements.clear();
    work_ = 0;
    for (std::size_t slot = 0; slot < active.size(); ++slot) {
      slots_[active[slot]] = static_cast<Index>(slot);
      work_ += static_cast<double>(batch_rows_.vectors[active[slot]].n * x_.n_features);
      for (const auto& [group, placement] : batch_rows_.links[active[slot]]) {
        placements_[group].push_back(placement);
      }
    }
  }

  Index tasks_per_stripe(Index stripes_at_once) const {
    const double stripe_work = work_ / static_cast<double>(stripe_starts_.size() - 1);
    return std::max(ceil_div(workers_.count(), stripes_at_once),
                    1 + static_cast<Index>(stripe_work / kMostWorkInTask));
  }

  // Calls body for each tile in [begin, end) and each chunk of its group's active problems, with
  // their vectors within `storage`.
  template <class T, class Body>
  void visit(Index begin, Index end, T* storage, int worker, Body body) {
    const auto next_active = [&](Index index) {
      while (index < end && placements_[row_tiles_[index].group].empty()) ++index;
      return index;
    };
    const auto rows_of = [&](const RowTile& row_tile) {
      return Indices{batch_rows_.groups[row_tile.group].rows + row_tile.first, row_tile.count};
    };
    auto& reader = source_.reader(worker);
    Sum* tile = tiles_[worker].hold(kProblemsAtOnce * kTileRows);
    Index open_block = -1;
    for (Index index = next_active(begin); index < end;) {
      const RowTile& row_tile = row_tiles_[index];
      index = next_active(index + 1);
      const RowTile& next = index < end ? row_tiles_[index] : row_tile;
      if (row_tile.block_begin != open_block) reader.open(row_tile.block_begin, row_tile.block_end);
      open_block = row_tile.block_begin;

      const std::vector<Placement>& placements = placements_[row_tile.group];
      const TileRows row_at{rows_of(row_tile), rows_of(next)};
      reader.read(row_tile.count, next.count, row_at, [&](const auto& loops, const auto* rows) {
        for (std::size_t first = 0; first < placements.size(); first += kProblemsAtOnce) {
          const auto count =
              static_cast<int>(std::min<std::size_t>(kProblemsAtOnce, placements.size() - first));
          T* vectors[kProblemsAtOnce];
          for (int m = 0; m < count; ++m) {
            vectors[m] = storage + slots_[placements[first + m].problem] * stride_;
          }
          body(loops, rows, row_tile, &placements[first], count, vectors, tile);
        }
      });
    }
  }

  void accumulate_stripe(Index stripe, Index n_active, Index begin, Index end, Sum* sums,
                         int worker) {
    for (Index slot = 0; slot < n_active; ++slot) {
      std::fill_n(sums + slot * stride_ + begin, round_up(end - begin, kPadding), Sum{0});
    }
    visit(stripe_starts_[stripe], stripe_starts_[stripe + 1], sums, worker,
          [&](const auto& loops, const auto* rows, const RowTile& row_tile,
              const Placement* placements, int n_placements, Sum* const* vectors, Sum* tile) {
            for (int m = 0; m < n_placements; ++m) {
              batch_rows_.gather(placements[m], row_tile.first, row_tile.count,
                                 tile + m * kTileRows, 1);
            }
            source_.accumulate(loops, rows, row_tile.count, tile, n_placements, begin, end,
                               vectors);
          });
  }

  MatrixView x_;
  const BatchRows<Real>& batch_rows_;
  Workers& workers_;
  Source source_;
  Index stride_;
  std::vector<RowTile> row_tiles_;
  std::vector<Index> stripe_starts_;

  std::vector<std::vector<Placement>> placements_;  // each group's active problems
  std::vector<Index> slots_;                        // each active problem's place in the storage
  double work_ = 0;
  Buffer<Sum> storage_;
  Buffer<Weight> packed_;
  std::vector<Buffer<Sum>> tiles_;
};

}  // namespace

template <class Real>
std::unique_ptr<Passes<Real>> make_dense_passes(const MatrixView& x, const CompactRows* copy,
                                                const BatchRows<Real>& batch_rows,
                                                Workers& workers) {
  if (copy)
    return std::make_unique<DensePasses<Real, CompactSource>>(x, batch_rows, workers, *copy);
  return std::make_unique<DensePasses<Real, StoredSource<Real>>>(x, batch_rows, workers, x,
                                                                 batch_rows.scalings);
}

template std::unique_ptr<Passes<float>> make_dense_passes(const MatrixView&, const CompactRows*,
                                                          const BatchRows<float>&, Workers&);
template std::unique_ptr<Passes<double>> make_dense_passes(const MatrixView&, const CompactRows*,
                                                           const BatchRows<double>&, Workers&);

}  // namespace centroda::detail
