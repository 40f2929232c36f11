#include "data/local_batch.hpp"

#include <algorithm>

#include "simd/dispatch.hpp"

namespace centroda::detail {

constexpr Index kRunLength = 8192;

template <class Real>
LocalBatch<Real>::LocalBatch(const MatrixView& x, const Catalog& catalog,
                             const std::vector<Problem>& problems, Workers& workers)
    : workers_(workers),
      roster_(catalog, problems, x.n_rows, workers),
      passes_(x.layout == Layout::csr ? make_csr_passes(x, roster_, workers)
                                      : make_dense_passes(x, roster_, workers)) {}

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

template <class Real>
auto LocalBatch<Real>::cut_runs(const Active& active) const -> std::vector<Run> {
  std::vector<Run> runs;
  for (std::size_t slot = 0; slot < active.size(); ++slot) {
    const RowVectors<Real>& own = roster_.vectors[active[slot]];
    for (const int side : {0, 1}) {
      for (Index done = 0; done < own.size(side); done += kRunLength) {
        runs.push_back(
            {slot, side, own.begin(side) + done, std::min(kRunLength, own.size(side) - done)});
      }
    }
  }
  return runs;
}

// Short runs go to the threads several at a time.
template <class Real>
template <class Body>
void LocalBatch<Real>::for_each_run(const std::vector<Run>& runs, Body body) {
  Index total = 0;
  for (const Run& run : runs) total += run.size + 64;
  const auto n_runs = static_cast<Index>(runs.size());
  const Index n_tasks = std::min(n_runs, ceil_div(total, kRunLength));
  workers_.parallel_for(n_tasks, [&](Index task, int) {
    for (Index i = n_runs * task / n_tasks; i < n_runs * (task + 1) / n_tasks; ++i)
      body(i, runs[i]);
  });
}

template <class Real>
std::vector<BySide<simd::LogisticSums>> LocalBatch<Real>::logistic_sums(
    const Active& active, const std::vector<Trial>& trials) {
  const std::vector<Run> runs = cut_runs(active);
  std::vector<simd::LogisticSums> parts(runs.size());
  for_each_run(runs, [&](Index index, const Run& run) {
    const RowVectors<Real>& own = roster_.vectors[active[run.slot]];
    parts[index] = simd::vector_kernels<Real>().logistic(
        own.q + run.begin, own.p + run.begin, own.weights ? own.weights + run.begin : nullptr,
        run.size, run.side == 0 ? -1 : 1, static_cast<Real>(trials[run.slot].step),
        static_cast<Real>(trials[run.slot].shift), own.r + run.begin);
  });
  std::vector<BySide<simd::LogisticSums>> sums(active.size());
  for (std::size_t index = 0; index < runs.size(); ++index) {
    simd::LogisticSums& sum = sums[runs[index].slot][runs[index].side];
    const simd::LogisticSums& part = parts[index];
    sum = {sum.loss + part.loss, sum.correct + part.correct, sum.r + part.r,    sum.rp + part.rp,
           sum.h + part.h,       sum.hp + part.hp,           sum.hpp + part.hpp};
  }
  return sums;
}

template <class Real>
void LocalBatch<Real>::advance(const Active& active, const std::vector<Move>& moves) {
  for_each_run(cut_runs(active), [&](Index, const Run& run) {
    advance_rows(roster_.vectors[active[run.slot]], run.side, run.begin, run.size, moves[run.slot]);
  });
}

template class LocalBatch<float>;
template class LocalBatch<double>;

}  // namespace centroda::detail
