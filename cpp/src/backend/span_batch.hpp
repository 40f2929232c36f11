#pragma once

#include <numeric>

#include "backend/local_batch.hpp"
#include "passes/gram.hpp"

namespace centroda::detail {

// Problems whose directions are combinations of their own rows, w = Xᵀβ, held as [β; Xw]. Linear
// operations act on both halves, and ⟨u, w⟩ = β_u · Xw. So accumulating is one product with X Xᵀ,
// and projecting is free.
template <class Real>
class SpanBatch : public LocalBatch<Real> {
 public:
  using LocalBatch<Real>::LocalBatch;

  void accumulate(const Active& active, Directions& directions) override {
    scratch_.resize(directions.size());
    multiply(active, scratch_);
    for_each(active, [&](int output, const RowVectors<Real>& own) {
      directions[output].resize(2 * own.n);
      directions[output].head(own.n) = as_array(own.r, own.n).template cast<double>();
      directions[output].tail(own.n) = as_array(own.p, own.n).template cast<double>();
    });
  }

  void project(const Active& active, const Directions& directions) override {
    for_each(active, [&](int output, const RowVectors<Real>& own) {
      as_array(own.p, own.n) = directions[output].tail(own.n).template cast<Real>();
    });
  }

  void to_features(Directions& directions, const VectorSink& sink) override {
    scratch_.clear();
    Active all(directions.size());
    std::iota(all.begin(), all.end(), 0);
    for_each(all, [&](int output, const RowVectors<Real>& own) {
      as_array(own.r, own.n) = directions[output].head(own.n).template cast<Real>();
    });
    this->passes_->accumulate(all, sink);
  }

 protected:
  // p = X Xᵀ r
  virtual void multiply(const Active& active, Directions& scratch) {
    const Index n_rows = this->x_.n_rows;
    if (!has_tried_gram_ && gram_pays(active)) {
      has_tried_gram_ = true;
      gram_ = gram_matrix(this->x_, *this->batch_rows_.scalings[0], this->workers_);
      if (!is_well_spread(gram_, n_rows)) gram_.clear();
    }
    if (gram_.empty()) return this->passes_->accumulate_and_project(active, scratch);
    const auto add = simd::vector_kernels<double>().add;
    for_each(active, [&](int output, const RowVectors<Real>& own) {
      Vector& sum = scratch[output];
      sum.setZero(n_rows);
      this->batch_rows_.for_each_row(output, [&](Index row, Index position) {
        add(own.r[position], &gram_[row * n_rows], n_rows, sum.data());
      });
      this->batch_rows_.for_each_row(output, [&](Index row, Index position) {
        own.p[position] = static_cast<Real>(sum[row]);
      });
    });
  }

  template <class Body>
  void for_each(const Active& active, Body body) {
    this->workers_.parallel_for(static_cast<Index>(active.size()), [&](Index slot, int) {
      body(active[slot], this->batch_rows_.vectors[active[slot]]);
    });
  }

 private:
  // X Xᵀ takes N² / 2 products of doubles for each feature, and is made once the passes would have
  // cost half of that. It squares the rounding of X, so only floats can afford it in doubles.
  bool gram_pays(const Active& active) {
    constexpr Index kRowsOfAProblem = 40;  // packing its vectors costs as much as these do
    const std::vector<const Scaling*>& scalings = this->batch_rows_.scalings;
    const Index n_rows = this->x_.n_rows;
    for (const int output : active)
      rows_passed_ += 2 * (this->batch_rows_.vectors[output].n + kRowsOfAProblem);
    const auto is_shared = [&](const Scaling* own) { return own == scalings[0]; };
    return std::is_same_v<Real, float> && this->x_.layout != Layout::csr &&
           2 * rows_passed_ >= n_rows * n_rows &&
           gram_bytes(n_rows) <= this->workers_.budget.offer(Use::scratch) &&
           std::all_of(scalings.begin(), scalings.end(), is_shared);
  }

  Directions scratch_;
  std::vector<double> gram_;
  bool has_tried_gram_ = false;
  Index rows_passed_ = 0;
};

// The same, where the matrix is X Xᵀ itself. Its "features" are the training rows, so β, spread
// over them, is the direction to project with and the model's coefficients.
template <class Real>
class KernelBatch final : public SpanBatch<Real> {
 public:
  using SpanBatch<Real>::SpanBatch;

  // Each entry of the kernel is rounded by itself, so βᵀKβ is uncertain by about ε |K| ‖β‖².
  bool vanishes(int problem, const Vector& direction) const override {
    const Scaling& scaling = *this->batch_rows_.scalings[problem];
    const double typical_entry = 1 + std::abs(scaling.mean[0]) * scaling.scale[0];
    return this->inner(direction, direction) <=
           4 * this->epsilon() * typical_entry * direction.head(direction.size() / 2).squaredNorm();
  }

  void to_features(Directions& directions, const VectorSink& sink) override {
    this->workers_.parallel_for(static_cast<Index>(directions.size()), [&](Index problem, int) {
      Vector by_row;
      spread(static_cast<int>(problem), directions[problem].data(), by_row);
      sink(static_cast<int>(problem), by_row);
    });
  }

 private:
  void multiply(const Active& active, Directions& scratch) override {
    this->for_each(active, [&](int output, auto& own) { spread(output, own.r, scratch[output]); });
    this->passes_->project(active, scratch);
  }

  template <class T>
  void spread(int problem, const T* by_position, Vector& by_row) const {
    by_row.setZero(static_cast<Index>(this->batch_rows_.scalings[problem]->mean.size()));
    this->batch_rows_.for_each_row(
        problem, [&](Index row, Index position) { by_row[row] = by_position[position]; });
  }
};

}  // namespace centroda::detail
