#include "backend/span_batch.hpp"

#include <numeric>

namespace centroda::detail {

template <class Real>
void SpanBatch<Real>::accumulate(const Active& active, Directions& directions) {
  scratch_.resize(directions.size());
  multiply(active, scratch_);
  this->workers().parallel_for(static_cast<Index>(active.size()), [&](Index slot, int) {
    const RowVectors<Real>& own = this->template vectors<Real>(active[slot]);
    Vector& direction = directions[active[slot]];
    direction.resize(2 * own.n);
    direction.head(own.n) = as_array(own.r, own.n).template cast<double>();
    direction.tail(own.n) = as_array(own.p, own.n).template cast<double>();
  });
}

template <class Real>
void SpanBatch<Real>::project(const Active& active, const Directions& directions) {
  this->workers().parallel_for(static_cast<Index>(active.size()), [&](Index slot, int) {
    const RowVectors<Real>& own = this->template vectors<Real>(active[slot]);
    as_array(own.p, own.n) = directions[active[slot]].tail(own.n).template cast<Real>();
  });
}

template <class Real>
void SpanBatch<Real>::to_features(Directions& directions, const VectorSink& sink) {
  scratch_.clear();
  Active all(directions.size());
  std::iota(all.begin(), all.end(), 0);
  for (const int problem : all) {
    const RowVectors<Real>& own = this->template vectors<Real>(problem);
    as_array(own.r, own.n) = directions[problem].head(own.n).template cast<Real>();
  }
  this->passes().accumulate(all, sink);
}

template <class Real>
void SpanBatch<Real>::multiply(const Active& active, Directions& scratch) {
  this->passes().accumulate_and_project(active, scratch);
}

// Each entry of the kernel is rounded by itself, so βᵀKβ is uncertain by about ε |K| ‖β‖².
template <class Real>
bool KernelBatch<Real>::vanishes(int problem, const Vector& direction) const {
  const Scaling& scaling = *this->batch_rows().scalings[problem];
  const double typical_entry = 1 + std::abs(scaling.mean[0]) * scaling.scale[0];
  return this->inner(direction, direction) <=
         4 * std::numeric_limits<Real>::epsilon() * typical_entry *
             direction.head(direction.size() / 2).squaredNorm();
}

template <class Real>
void KernelBatch<Real>::to_features(Directions& directions, const VectorSink& sink) {
  this->workers().parallel_for(static_cast<Index>(directions.size()), [&](Index problem, int) {
    Vector by_row;
    spread(static_cast<int>(problem), directions[problem].data(), by_row);
    sink(static_cast<int>(problem), by_row);
  });
}

template <class Real>
void KernelBatch<Real>::multiply(const Active& active, Directions& scratch) {
  this->workers().parallel_for(static_cast<Index>(active.size()), [&](Index slot, int) {
    spread(active[slot], this->template vectors<Real>(active[slot]).r, scratch[active[slot]]);
  });
  this->passes().project(active, scratch);
}

template <class Real>
template <class T>
void KernelBatch<Real>::spread(int problem, const T* by_position, Vector& by_row) const {
  by_row.setZero(static_cast<Index>(this->batch_rows().scalings[problem]->mean.size()));
  this->batch_rows().for_each_row(
      problem, [&](Index row, Index position) { by_row[row] = by_position[position]; });
}

template class SpanBatch<float>;
template class SpanBatch<double>;
template class KernelBatch<float>;
template class KernelBatch<double>;

}  // namespace centroda::detail
