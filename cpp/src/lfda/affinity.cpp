#include "lfda/affinity.hpp"

#include <algorithm>
#include <cmath>

#include "lfda/neighbors.hpp"
#include "lfda/products.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail::lfda {
namespace {

constexpr Index kPanelRows = simd::kTileRows;
constexpr Index kPairsPerTask = 1 << 15;

Index chunk_rows(Index n_features) {
  const Index rows = (Index{1} << 22) / n_features;
  return std::clamp<Index>(rows / kPanelRows, 1, 16) * kPanelRows;
}

// Of a chunk's rows, against a whole panel.
Index rows_per_task(Index n_features) { return n_features > 128 ? kGroup : simd::kTileRows; }

Index kept_products(Index n_rows, const ScatterOptions& options, Index budget) {
  if (options.affinity != Affinity::local) return 0;
  return std::min(n_rows * std::min(n_rows, n_rows / 2 + kPanelRows), budget);
}

}  // namespace

template <class Real>
Affinities<Real>::Affinities(const Rows& rows, Index largest_class, const ScatterOptions& options,
                             Workers& workers)
    : rows_(rows),
      options_(options),
      workers_(workers),
      stride_(round_up(rows.x.n_features, simd::kPadding)),
      chunk_rows_(std::min(largest_class, chunk_rows(rows.x.n_features))),
      chunk_(chunk_rows_ * stride_),
      panel_(std::min(largest_class, kPanelRows) * stride_),
      pulls_(chunk_rows_ * stride_),
      lengths_(largest_class),
      n_kept_(kept_products(
          largest_class, options,
          std::min<Index>(workers.budget.offer(Use::scratch), 128 << 20) / Index{sizeof(Real)})),
      kept_(n_kept_),
      scratch_(chunk_rows_ * std::min(largest_class, kPanelRows)) {}

template <class Real>
void Affinities<Real>::load(Interval positions, Real* block) {
  const Index first = members_.range.begin;
  rows_.copy({{first + positions.begin, first + positions.end}, members_.list},
             rows_.all_features(), mean_, block, stride_, workers_);
  for (Index i = 0; i < positions.size(); ++i) {
    lengths_[positions.begin + i] = row_of(block, i).square().sum();
  }
}

template <class Real>
void Affinities<Real>::find_products(Tile& tile) {
  const auto project = simd::matrix_kernels<Real>().dense.project;
  const Index width = tile.chunk.size(), height = tile.panel.size();
  const Index step = rows_per_task(rows_.x.n_features);
  const auto panel = row_pointers(tile.panel_rows, height, stride_);
  workers_.for_parts(width, step, [&](Interval part, int) {
    const auto rows = row_pointers(chunk_.data() + part.begin * stride_, part.size(), stride_);
    GroupTile<Real> dots;
    for (Index top = 0; top < height; top += kGroup) {
      const Index count = std::min(kGroup, height - top);
      project(rows.data(), part.size(), &panel[top], count, rows_.x.n_features, dots.data());
      tile.products.block(part.begin, top, part.size(), count) =
          -2 * dots.topLeftCorner(part.size(), count);
    }
  });
}

template <class Real>
void Affinities<Real>::add_pulls(const Tile& tile) {
  const Index width = tile.chunk.size(), step = rows_per_task(rows_.x.n_features);
  const Eigen::Map<const Dense<Real>> panel(tile.panel_rows, stride_, tile.panel.size());
  workers_.for_parts(width, step, [&](Interval part, int) {
    const auto affinities = tile.products.middleRows(part.begin, part.size());
    add_product<Real>(panel.topRows(rows_.x.n_features), affinities,
                      pulls_.data() + part.begin * stride_, stride_);
    Values<Real> degrees = Values<Real>::Zero(part.size());
    for (const auto& pairs : affinities.colwise()) degrees += pairs.array();
    degrees_.segment(tile.chunk.begin + part.begin, part.size()) += degrees.template cast<double>();
  });
}

// Covers the pairs on and below the diagonal, and those above it whose rows share a panel.
template <class Real>
template <class OnTile, class OnChunk>
void Affinities<Real>::sweep(bool products_are_kept, OnTile on_tile, OnChunk on_chunk) {
  const Index n = members_.range.size();
  Index offset = 0;
  for (Index left = 0; left < n; left += chunk_rows_) {
    const Interval chunk{left, std::min(left + chunk_rows_, n)};
    if (!products_are_kept || n > chunk_rows_) load(chunk, chunk_.data());
    for (Index top = left; top < n; top += kPanelRows) {
      const Interval panel{top, std::min(top + kPanelRows, n)};
      const bool inside = top < chunk.end;
      if (!inside) load(panel, panel_.data());
      const Index width = std::min(chunk.end, panel.end) - left, size = width * panel.size();
      const bool kept = offset + size <= n_kept_;
      Tile tile{{left, left + width},
                panel,
                {kept ? kept_.data() + offset : scratch_.data(), width, panel.size()},
                inside ? chunk_.data() + (top - left) * stride_ : panel_.data()};
      offset += size;
      if (!(kept && products_are_kept)) find_products(tile);
      on_tile(tile);
    }
    on_chunk(chunk);
  }
}

template <class Real>
void Affinities<Real>::find_local_scales() {
  const Index n = members_.range.size();
  Neighbors<Real> neighbors(n, std::min(options_.n_neighbors, n - 1) + 1);  // a row meets itself
  // The panel's rows meet the whole tile. The chunk's rows before the panel meet the panel.
  const auto search = [&](const Tile& tile) {
    const Index width = tile.chunk.size(), height = tile.panel.size();
    const Index earlier = std::min(width, tile.panel.begin - tile.chunk.begin);
    const Index row_step = ceil_div(kPairsPerTask, width), row_tasks = ceil_div(height, row_step);
    const Real *lengths = &lengths_[tile.chunk.begin], *panel_lengths = &lengths_[tile.panel.begin];
    workers_.parallel_for(row_tasks + ceil_div(earlier, kPanelRows), [&](Index task, int) {
      if (task < row_tasks) {
        const Interval part = share(task, row_step, height);
        for (Index i = part.begin; i < part.end; ++i) {
          neighbors.offer_to_one(tile.panel.begin + i, tile.products.col(i).data(), lengths,
                                 panel_lengths[i], width);
        }
        return;
      }
      const Interval part = share(task - row_tasks, kPanelRows, earlier);
      for (Index i = 0; i < height; ++i) {
        neighbors.offer_to_each(tile.chunk.begin + part.begin,
                                tile.products.col(i).data() + part.begin, lengths + part.begin,
                                panel_lengths[i], part.size());
      }
    });
  };
  sweep(false, search, [](Interval) {});
  inverse_scales_ = (neighbors.farthest().max(Real{0}) + Real{kEpsilon}).sqrt().inverse();
}

template <class Real>
void Affinities<Real>::turn_into_affinities(Tile& tile) {
  const auto exponentiate = simd::vector_kernels<Real>().exp;
  const Index left = tile.chunk.begin, width = tile.chunk.size(), height = tile.panel.size();
  const Index step = ceil_div(kPairsPerTask, width);
  workers_.for_parts(height, step, [&](Interval part, int) {
    for (Index i = part.begin; i < part.end; ++i) {
      const Index row = tile.panel.begin + i, below = std::min(width, row - left);
      auto pairs = tile.products.col(i).head(below).array();
      pairs = (pairs + lengths_.segment(left, below) + lengths_[row]).max(Real{0}) *
              inverse_scales_.segment(left, below) * -inverse_scales_[row];
      exponentiate(tile.products.col(i).data(), below);
      degrees_[row] += pairs.sum();
      tile.products.col(i).tail(width - below).setZero();
    }
  });
}

template <class Real>
void Affinities<Real>::visit(RowRange members, const double* mean, const Sink& sink) {
  members_ = members;
  mean_ = mean;
  const Index n = members.range.size();
  const bool local = options_.affinity == Affinity::local;
  if (local) {
    find_local_scales();
  } else {
    constexpr double kLargestGamma = 1e30;  // keeps 0 * gamma finite in float
    inverse_scales_.setConstant(n, std::sqrt(std::min(options_.gamma, kLargestGamma)));
  }
  degrees_.setZero(n);
  std::fill_n(pulls_.data(), std::min(n, chunk_rows_) * stride_, Real{0});
  const auto on_tile = [&](Tile& tile) {
    turn_into_affinities(tile);
    add_pulls(tile);
  };
  sweep(local, on_tile, [&](Interval chunk) {
    for (Index j = 0; j < chunk.size(); ++j) {
      sink(row_of(chunk_.data(), j), row_of(pulls_.data(), j),
           static_cast<Real>(degrees_[chunk.begin + j]));
    }
    if (chunk.end < n) std::fill_n(pulls_.data(), chunk_rows_ * stride_, Real{0});
  });
}

template class Affinities<float>;
template class Affinities<double>;

}  // namespace centroda::detail::lfda
