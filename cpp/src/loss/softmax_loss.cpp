#include "loss/softmax_loss.hpp"

#include <algorithm>
#include <map>

#include "passes/passes.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class SoftmaxLoss final : public Loss {
 public:
  SoftmaxLoss(const BatchRows<Real>& batch_rows, const TargetSet& target_set,
              const std::vector<Problem>& problems, Workers& workers)
      : workers_(workers), scratch_(workers.count()) {
    for (int first = 0; first < static_cast<int>(problems.size());
         first += problems[first].n_outputs) {
      const Target& target = target_set.targets[problems[first].target];
      const TargetStats& stats = target_set.stats[problems[first].target];
      const RowVectors<Real>& vectors = batch_rows.vectors[first];
      const Index n = round_up(vectors.n, simd::kPadding);
      Held& own = held_[first];
      own.n = n;
      own.by_row.resize(3 * n);
      Real *labels = own.by_row.data(), *weights = labels + n, *shares = weights + n;
      const double total = as_array(stats.class_weights).sum();
      batch_rows.for_each_row(first, [&](Index row, Index position) {
        const double weight = weight_of(target.weights, row);
        labels[position] = static_cast<Real>(target.labels[row]);
        weights[position] =
            static_cast<Real>(weight / stats.weight_unit * stats.class_factors[target.labels[row]]);
        shares[position] = static_cast<Real>(weight / total);
      });
      own.rows = {vectors.q, vectors.p, vectors.r, batch_rows.vectors[first + 1].q - vectors.q,
                  labels,    weights,   shares,    target.n_classes};
    }
  }

  Numbers evaluate(const Active& active, const Numbers& trials) override {
    const std::vector<Real> given(trials.begin(), trials.end());
    const std::vector<Run> runs = cut_runs(active, 1, 1);
    std::vector<Numbers> parts(runs.size());
    workers_.parallel_for(static_cast<Index>(runs.size()), [&](Index task, int worker) {
      const Run& run = runs[task];
      parts[task].resize(n_sums(*run.rows));
      simd::vector_kernels<Real>().softmax_sums(*run.rows, run.begin, run.end, given[run.given],
                                                &given[run.given + 1], scratch(run, worker),
                                                parts[task].data());
    });
    Numbers sums;
    for (std::size_t task = 0; task < runs.size(); ++task) {
      const auto size = static_cast<Index>(parts[task].size());
      if (runs[task].begin == 0) sums.resize(sums.size() + size);
      as_array(&sums[sums.size() - size], size) += as_array(parts[task]);
    }
    return sums;
  }

  void advance(const Active& active, const Numbers& moves) override {
    const std::vector<Real> given(moves.begin(), moves.end());
    const std::vector<Run> runs = cut_runs(active, 2, 2);
    workers_.parallel_for(static_cast<Index>(runs.size()), [&](Index task, int worker) {
      const Run& run = runs[task];
      const Real* shifts = &given[run.given + 1];
      simd::vector_kernels<Real>().softmax_advance(
          *run.rows, run.begin, run.end, given[run.given], shifts, shifts + run.rows->n_classes,
          shifts[2 * run.rows->n_classes] != 0, scratch(run, worker));
    });
  }

 private:
  struct Held {
    simd::SoftmaxRows<Real> rows;
    Index n = 0;
    std::vector<Real> by_row;
  };
  // Some rows of a problem, and where its numbers start.
  struct Run {
    const simd::SoftmaxRows<Real>* rows;
    Index begin, end, given;
  };

  static Index n_sums(const simd::SoftmaxRows<Real>& rows) {
    return simd::kSoftmaxSums + Index{2} * rows.n_classes;
  }

  // A problem without rows here still has a run, for its sums of 0.
  std::vector<Run> cut_runs(const Active& active, Index numbers_per_class,
                            Index other_numbers) const {
    std::vector<Run> runs;
    Index given = 0;
    for (const int first : active) {
      const Held& own = held_.at(first);
      const Index step = round_up(1 + (1 << 16) / own.rows.n_classes, simd::kSoftmaxRows);
      for (Index begin = 0; begin == 0 || begin < own.n; begin += step) {
        runs.push_back({&own.rows, begin, std::min(begin + step, own.n), given});
      }
      given += other_numbers + numbers_per_class * own.rows.n_classes;
    }
    return runs;
  }

  Real* scratch(const Run& run, int worker) {
    return scratch_[worker].hold(Index{simd::kSoftmaxRows} * run.rows->n_classes);
  }

  Workers& workers_;
  std::map<int, Held> held_;
  std::vector<Buffer<Real>> scratch_;
};

}  // namespace

template <class Real>
std::unique_ptr<Loss> make_softmax_loss(const BatchRows<Real>& batch_rows,
                                        const TargetSet& target_set,
                                        const std::vector<Problem>& problems, Workers& workers) {
  return std::make_unique<SoftmaxLoss<Real>>(batch_rows, target_set, problems, workers);
}

template std::unique_ptr<Loss> make_softmax_loss(const BatchRows<float>&, const TargetSet&,
                                                 const std::vector<Problem>&, Workers&);
template std::unique_ptr<Loss> make_softmax_loss(const BatchRows<double>&, const TargetSet&,
                                                 const std::vector<Problem>&, Workers&);

}  // namespace centroda::detail
