#pragma once

#include <memory>

#include "passes/passes.hpp"

namespace centroda::detail {

// Problems on rows in this process, with directions over the features.
template <class Real>
class LocalBatch : public Batch {
 public:
  LocalBatch(const MatrixView& x, const CompactRows* copy, const BatchPlan& plan, Workers& workers);

  void accumulate(const Active& active, Directions& directions) override;
  void project(const Active& active, const Directions& directions) override;
  std::vector<LossSums> evaluate(const Active& active, const std::vector<Trial>& trials) override;
  void advance(const Active& active, const std::vector<Move>& moves) override;
  void to_features(Directions& directions, const VectorSink& sink) override;

 protected:
  const BatchRows<Real>& batch_rows() const { return batch_rows_; }
  Passes<Real>& passes() { return *passes_; }
  Workers& workers() { return workers_; }

 private:
  // Some rows of the problem whose outputs start at `slot` among the active ones.
  struct Piece {
    Index slot;
    int output, side;
    Index begin, end;
    Index first_sum;  // among those of all pieces
  };

  std::vector<Piece> cut_pieces(const Active& active) const;
  template <class Body>
  void for_each_run(const std::vector<Piece>& pieces, Body body);

  Workers& workers_;
  BatchRows<Real> batch_rows_;
  std::unique_ptr<Passes<Real>> passes_;
  std::vector<Output> outputs_;
  const std::vector<TargetStats>& targets_;
  std::vector<Buffer<Real>> scratch_;
};

}  // namespace centroda::detail
