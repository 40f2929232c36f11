#include "loss/logistic_loss.hpp"

#include <algorithm>

#include "passes/passes.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {
namespace {

constexpr Index kRunLength = 8192;

template <class Real>
class LogisticLoss final : public Loss {
 public:
  LogisticLoss(const BatchRows<Real>& batch_rows, Workers& workers)
      : batch_rows_(batch_rows), workers_(workers) {}

  Numbers evaluate(const Active& active, const Numbers& numbers) override {
    const std::vector<Trial> trials = regroup<Trial>(numbers);
    const std::vector<Run> runs = cut_runs(active);
    std::vector<simd::LogisticSums> parts(runs.size());
    const auto logistic = simd::vector_kernels<Real>().logistic;
    for_each_run(runs, [&](Index index, const Run& run) {
      const RowVectors<Real>& own = batch_rows_.vectors[active[run.slot]];
      parts[index] = logistic(own.q + run.begin, own.p + run.begin,
                              own.weights ? own.weights + run.begin : nullptr, run.size,
                              run.side == 0 ? -1 : 1, static_cast<Real>(trials[run.slot].step),
                              static_cast<Real>(trials[run.slot].shift), own.r + run.begin);
    });
    std::vector<BySide<simd::LogisticSums>> sums(active.size());
    for (std::size_t index = 0; index < runs.size(); ++index) {
      simd::LogisticSums& sum = sums[runs[index].slot][runs[index].side];
      const simd::LogisticSums& part = parts[index];
      sum = {sum.loss + part.loss, sum.correct + part.correct, sum.r + part.r,    sum.rp + part.rp,
             sum.h + part.h,       sum.hp + part.hp,           sum.hpp + part.hpp};
    }
    return regroup<double>(sums);
  }

  void advance(const Active& active, const Numbers& numbers) override {
    const std::vector<Move> moves = regroup<Move>(numbers);
    for_each_run(cut_runs(active), [&](Index, const Run& run) {
      const RowVectors<Real>& own = batch_rows_.vectors[active[run.slot]];
      const Move& move = moves[run.slot];
      as_array(own.q + run.begin, run.size) +=
          as_array(own.p + run.begin, run.size) * static_cast<Real>(move.to.step) +
          static_cast<Real>(move.to.shift);
      as_array(own.r + run.begin, run.size) *= static_cast<Real>(move.factors[run.side]);
    });
  }

 private:
  // Part of one side of an active problem: long vectors are shared among threads.
  struct Run {
    std::size_t slot;
    int side;
    Index begin, size;
  };

  std::vector<Run> cut_runs(const Active& active) const {
    std::vector<Run> runs;
    runs.reserve(2 * active.size());
    for (std::size_t slot = 0; slot < active.size(); ++slot) {
      const RowVectors<Real>& own = batch_rows_.vectors[active[slot]];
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
  template <class Body>
  void for_each_run(const std::vector<Run>& runs, Body body) {
    Index total = 0;
    for (const Run& run : runs) total += run.size + 64;
    const auto n_runs = static_cast<Index>(runs.size());
    const Index n_tasks = std::min(n_runs, ceil_div(total, kRunLength));
    workers_.parallel_for(n_tasks, [&](Index task, int) {
      for (Index i = n_runs * task / n_tasks; i < n_runs * (task + 1) / n_tasks; ++i)
        body(i, runs[i]);
    });
  }

  const BatchRows<Real>& batch_rows_;
  Workers& workers_;
};

}  // namespace

template <class Real>
std::unique_ptr<Loss> make_logistic_loss(const BatchRows<Real>& batch_rows, Workers& workers) {
  return std::make_unique<LogisticLoss<Real>>(batch_rows, workers);
}

template std::unique_ptr<Loss> make_logistic_loss(const BatchRows<float>&, Workers&);
template std::unique_ptr<Loss> make_logistic_loss(const BatchRows<double>&, Workers&);

}  // namespace centroda::detail
