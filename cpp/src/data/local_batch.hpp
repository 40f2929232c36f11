#pragma once

#include <limits>
#include <memory>

#include "data/passes.hpp"

namespace centroda::detail {

// The squared length of a centroid basis of normalised rows that is only rounding.
template <class Real>
constexpr double kRoundingLength =
    64.0 * std::numeric_limits<Real>::epsilon() * std::numeric_limits<Real>::epsilon();

// Applies a move to `size` rows of one side.
template <class Real>
void advance_rows(const RowVectors<Real>& rows, int side, Index begin, Index size,
                  const Move& move) {
  as_array(rows.q + begin, size) +=
      as_array(rows.p + begin, size) * static_cast<Real>(move.to.step) +
      static_cast<Real>(move.to.shift);
  as_array(rows.r + begin, size) *= static_cast<Real>(move.factors[side]);
}

// Problems on rows in this process, with directions over the features.
template <class Real>
class LocalBatch : public Batch<Real> {
 public:
  LocalBatch(const MatrixView& x, const Catalog& catalog, const std::vector<Problem>& problems,
             Workers& workers);

  void accumulate(const Active& active, Directions& directions) override;
  void project(const Active& active, const Directions& directions) override;
  double inner(const Vector& a, const Vector& b) const override { return a.dot(b); }
  bool vanishes(int problem, const Vector& direction) const override;
  void to_features(Directions& directions, const VectorSink& sink) override;

  const RowVectors<Real>& vectors(int problem) const override { return roster_.vectors[problem]; }
  std::vector<BySide<simd::LogisticSums>> logistic_sums(const Active& active,
                                                        const std::vector<Trial>& trials) override;
  void advance(const Active& active, const std::vector<Move>& moves) override;

 protected:
  const Roster<Real>& roster() const { return roster_; }
  Passes<Real>& passes() { return *passes_; }
  Workers& workers() { return workers_; }

 private:
  // Part of one side of an active problem: long vectors are shared among threads.
  struct Run {
    std::size_t slot;
    int side;
    Index begin, size;
  };
  template <class Body>
  void for_each_run(const std::vector<Run>& runs, Body body);
  std::vector<Run> cut_runs(const Active& active) const;

  Workers& workers_;
  Roster<Real> roster_;
  std::unique_ptr<Passes<Real>> passes_;
};

}  // namespace centroda::detail
