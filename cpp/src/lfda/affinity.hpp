#pragma once

#include <functional>

#include "centroda/lfda.hpp"
#include "lfda/blas.hpp"
#include "lfda/rows.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail::lfda {

// ε, for rows whose mean squared length is 1.
constexpr double kEpsilon = 1e-6;

// The pairs of one class at a time. With Z the class's rows less their mean, A their affinities
// and T the part of A below the diagonal,
//
//   Zᵀ L(A) Z = Zᵀ H + Hᵀ Z,  H = diag(A 1) Z / 2 - Tᵀ Z,
//
// so each pair is met once. Pairs come in tiles: a chunk of rows against a panel of later rows.
template <class Real>
class Affinities {
 public:
  using Column = Eigen::Map<const Values<Real>>;
  // Takes a row of Z, that row of Tᵀ Z, and that entry of A 1.
  using Sink = std::function<void(const Column& row, const Column& pull, Real degree)>;

  Affinities(const Rows& rows, Index largest_class, const ScatterOptions& options,
             Workers& workers);

  // Calls the sink for each member in turn.
  void visit(RowRange members, const double* mean, const Sink& sink);

  // For the members last visited: A_ij = exp(-d² f_i f_j).
  const Values<Real>& inverse_scales() const { return inverse_scales_; }

 private:
  // products(j, i) = -2 z_j · z_i for j in `chunk` and i in `panel`, as positions in the class.
  struct Tile {
    Interval chunk, panel;
    Eigen::Map<Dense<Real>> products;
    const Real* panel_rows;
  };

  template <class OnTile, class OnChunk>
  void sweep(bool products_are_kept, OnTile on_tile, OnChunk on_chunk);
  void load(Interval positions, Real* block);
  void find_products(Tile& tile);
  void find_local_scales();
  void turn_into_affinities(Tile& tile);
  void add_pulls(const Tile& tile);

  Column row_of(const Real* block, Index i) const {
    return Column(block + i * stride_, rows_.x.n_features);
  }

  const Rows& rows_;
  ScatterOptions options_;
  Workers& workers_;

  RowRange members_{};
  const double* mean_ = nullptr;
  Index stride_, chunk_rows_;
  Buffer<Real> chunk_, panel_, pulls_;
  Values<Real> lengths_, inverse_scales_;
  Values<double> degrees_;
  // The first tiles of the search for neighbours are kept for the affinities.
  Index n_kept_;
  Buffer<Real> kept_, scratch_;
};

}  // namespace centroda::detail::lfda
