#include "lfda/affinity.hpp"

#include <algorithm>
#include <cmath>

#include "lfda/neighbors.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {
namespace {

constexpr Index kPanelRows = 256;
constexpr Index kPairsPerTask = 1 << 15;

Index chunk_rows(Index n_features) {
  const Index rows = kWorkPerCall / (4 * kPanelRows * n_features);
  return std::clamp<Index>(rows / kPanelRows, 1, 16) * kPanelRows;
}

Index kept_products(Index n_rows, const ScatterOptions& options, Index budget) {
  if (options.affinity != Affinity::local) return 0;
  return std::min(n_rows * std::min(n_rows, n_rows / 2 + kPanelRows), budget);
}

// The part of [0, n) that a task takes.
Interval share(Index task, Index step, Index n) {
  return {task * step, std::min((task + 1) * step, n)};
}

}  // namespace

template <class Real>
Affinities<Real>::Affinities(const Rows& rows, Index largest_class, const ScatterOptions& options,
                             const Lapack& lapack, Workers& workers)
    : rows_(rows),
      options_(options),
      lapack_(lapack),
      workers_(workers),
      chunk_(rows.x.n_features + 1, std::min(largest_class, chunk_rows(rows.x.n_features))),
      panel_(chunk_.rows(), std::min(largest_class, kPanelRows)),
      pulls_(chunk_.rows(), chunk_.cols()),
      lengths_(largest_class),
      n_kept_(kept_products(
          largest_class, options,
          std::min<Index>(workers.memory_budget() / 4, 128 << 20) / Index{sizeof(Real)})),
      kept_(n_kept_),
      scratch_(chunk_.cols() * panel_.cols()) {
  chunk_.template bottomRows<1>().setOnes();
  panel_.template bottomRows<1>().setOnes();
}

template <class Real>
void Affinities<Real>::load(Interval positions, Dense<Real>& block) {
  const Index first = members_.range.begin;
  rows_.copy({{first + positions.begin, first + positions.end}, members_.list},
             rows_.all_features(), mean_, block.data(), block.rows(), workers_);
  for (Index i = 0; i < positions.size(); ++i) {
    lengths_[positions.begin + i] = block.col(i).head(rows_.x.n_features).squaredNorm();
  }
}

// Covers the pairs on and below the diagonal, and those above it whose rows share a panel.
template <class Real>
template <class OnTile, class OnChunk>
void Affinities<Real>::sweep(bool products_are_kept, OnTile on_tile, OnChunk on_chunk) {
  const Index n = members_.range.size(), n_features = rows_.x.n_features;
  Index offset = 0;
  for (Index left = 0; left < n; left += chunk_.cols()) {
    const Interval chunk{left, std::min<Index>(left + chunk_.cols(), n)};
    if (!products_are_kept || n > chunk_.cols()) load(chunk, chunk_);
    for (Index top = left; top < n; top += kPanelRows) {
      const Interval panel{top, std::min(top + kPanelRows, n)};
      const bool inside = top < chunk.end;
      if (!inside) load(panel, panel_);
      const Index width = std::min(chunk.end, panel.end) - left, size = width * panel.size();
      const bool kept = offset + size <= n_kept_;
      Tile tile{{left, left + width},
                panel,
                {kept ? kept_.data() + offset : scratch_.data(), width, panel.size()},
                {inside ? &chunk_(0, top - left) : panel_.data(), n_features + 1, panel.size()}};
      offset += size;
      if (!(kept && products_are_kept)) {
        multiply(lapack_, -2, chunk_.topLeftCorner(n_features, width), 'T',
                 tile.panel_rows.topRows(n_features), 'N', 0, tile.products);
      }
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
  workers_.parallel_for(ceil_div(height, step), [&](Index task, int) {
    const Interval part = share(task, step, height);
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
void Affinities<Real>::visit(Selection members, const double* mean, const Sink& sink) {
  members_ = members;
  mean_ = mean;
  const Index n = members.range.size(), n_features = rows_.x.n_features;
  const bool local = options_.affinity == Affinity::local;
  if (local) {
    find_local_scales();
  } else {
    constexpr double kLargestGamma = 1e30;  // keeps 0 * gamma finite in float
    inverse_scales_.setConstant(n, std::sqrt(std::min(options_.gamma, kLargestGamma)));
  }
  degrees_.setZero(n);
  pulls_.leftCols(std::min<Index>(n, pulls_.cols())).setZero();
  const auto add_pulls = [&](Tile& tile) {
    turn_into_affinities(tile);
    multiply(lapack_, 1, tile.panel_rows, 'N', tile.products, 'T', 1,
             pulls_.leftCols(tile.chunk.size()));
  };
  sweep(local, add_pulls, [&](Interval chunk) {
    for (Index j = 0; j < chunk.size(); ++j) {
      sink(chunk_.col(j).head(n_features).array(), pulls_.col(j).head(n_features).array(),
           static_cast<Real>(degrees_[chunk.begin + j] + pulls_(n_features, j)));
    }
    if (chunk.end < n) pulls_.setZero();
  });
}

template class Affinities<float>;
template class Affinities<double>;

}  // namespace centroda::detail
