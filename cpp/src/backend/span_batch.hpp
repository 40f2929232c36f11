#pragma once

#include "backend/local_batch.hpp"

namespace centroda::detail {

// Problems whose directions are combinations of their own rows, w = Xᵀβ, held as [β; Xw]. Linear
// operations act on both halves, and ⟨u, w⟩ = β_u · Xw. So accumulating is one product with X Xᵀ,
// and projecting is free.
template <class Real>
class SpanBatch : public LocalBatch<Real> {
 public:
  using LocalBatch<Real>::LocalBatch;

  void accumulate(const Active& active, Directions& directions) override;
  void project(const Active& active, const Directions& directions) override;
  void to_features(Directions& directions, const VectorSink& sink) override;

 protected:
  // p = X Xᵀ r
  virtual void multiply(const Active& active, Directions& scratch);

 private:
  Directions scratch_;
};

// The same, where the matrix is X Xᵀ itself. Its "features" are the training rows, so β, spread
// over them, is the direction to project with and the model's coefficients.
template <class Real>
class KernelBatch final : public SpanBatch<Real> {
 public:
  using SpanBatch<Real>::SpanBatch;

  bool vanishes(int problem, const Vector& direction) const override;
  void to_features(Directions& directions, const VectorSink& sink) override;

 private:
  void multiply(const Active& active, Directions& scratch) override;
  template <class T>
  void spread(int problem, const T* by_position, Vector& by_row) const;
};

}  // namespace centroda::detail
