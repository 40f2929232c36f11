#include "backend/local_batch.hpp"

#include "loss/logistic_loss.hpp"
#include "loss/softmax_loss.hpp"

namespace centroda::detail {

template <class Real>
LocalBatch<Real>::LocalBatch(const MatrixView& x, const CompactRows* copy,
                             const TargetSet& target_set, const std::vector<Problem>& problems,
                             Space space, LossKind loss, Workers& workers)
    : workers_(workers),
      batch_rows_(target_set, problems, x.n_rows, space, workers),
      passes_(x.layout == Layout::csr ? make_csr_passes(x, batch_rows_, workers)
                                      : make_dense_passes(x, copy, batch_rows_, workers)) {
  if (loss == LossKind::logistic) loss_ = make_logistic_loss(batch_rows_, workers);
  if (loss == LossKind::softmax)
    loss_ = make_softmax_loss(batch_rows_, target_set, problems, workers);
}

template <class Real>
void LocalBatch<Real>::accumulate(const Active& active, Directions& directions) {
  passes_->accumulate(active, [&](int problem, Vector& sum) { directions[problem].swap(sum); });
}

template <class Real>
void LocalBatch<Real>::project(const Active& active, const Directions& directions) {
  passes_->project(active, directions);
}

template <class Real>
bool LocalBatch<Real>::vanishes(int /*problem*/, const Vector& direction) const {
  return this->inner(direction, direction) <= kRoundingLength<Real>;
}

template <class Real>
void LocalBatch<Real>::to_features(Directions& directions, const VectorSink& sink) {
  workers_.parallel_for(static_cast<Index>(directions.size()),
                        [&](Index k, int) { sink(static_cast<int>(k), directions[k]); });
}

template class LocalBatch<float>;
template class LocalBatch<double>;

}  // namespace centroda::detail
