#pragma once

#include <limits>
#include <memory>

#include "passes/passes.hpp"

namespace centroda::detail {

// The squared length of a centroid basis of normalised rows that is only rounding.
template <class Real>
constexpr double kRoundingLength =
    64.0 * std::numeric_limits<Real>::epsilon() * std::numeric_limits<Real>::epsilon();

// Problems on rows in this process, with directions over the features.
template <class Real>
class LocalBatch : public Batch<Real> {
 public:
  LocalBatch(const MatrixView& x, const CompactRows* copy, const TargetSet& target_set,
             const std::vector<Problem>& problems, Space space, LossKind loss, Workers& workers);

  void accumulate(const Active& active, Directions& directions) override;
  void project(const Active& active, const Directions& directions) override;
  double inner(const VectorView& a, const VectorView& b) const override { return a.dot(b); }
  bool vanishes(int problem, const Vector& direction) const override;
  void to_features(Directions& directions, const VectorSink& sink) override;

  const RowVectors<Real>& vectors(int problem) const override {
    return batch_rows_.vectors[problem];
  }
  Loss& loss() override { return *loss_; }

 protected:
  const BatchRows<Real>& batch_rows() const { return batch_rows_; }
  Passes<Real>& passes() { return *passes_; }
  Workers& workers() { return workers_; }

 private:
  Workers& workers_;
  BatchRows<Real> batch_rows_;
  std::unique_ptr<Passes<Real>> passes_;
  std::unique_ptr<Loss> loss_;
};

}  // namespace centroda::detail
