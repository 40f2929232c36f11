#pragma once

#include <memory>

#include "loss/table.hpp"
#include "passes/compact_rows.hpp"
#include "passes/hessian.hpp"
#include "passes/passes.hpp"

namespace centroda::detail {

// Problems on rows in this process, with directions over the features.
template <class Real>
class LocalBatch : public Batch {
 public:
  LocalBatch(const MatrixView& x, const CompactRows* copy, const BatchPlan& plan, Workers& workers)
      : workers_(workers),
        batch_rows_(plan, x.n_rows, workers),
        passes_(passes_over(x, copy)),
        x_(x),
        outputs_(plan.outputs),
        targets_(plan.targets),
        scratch_(workers.count()) {
    space = plan.space;
    noise = copy ? CompactRows::kNoise : 0;
    vectors_ = batch_rows_.vectors.data();
  }

  void accumulate(const Active& active, Directions& directions) override {
    passes_->accumulate(active, [&](int output, Vector& sum) { directions[output].swap(sum); });
  }

  void project(const Active& active, const Directions& directions) override {
    passes_->project(active, directions);
  }

  std::vector<LossSums> evaluate(const Active& active, const std::vector<Trial>& trials) override {
    const std::vector<Piece> pieces = cut_pieces(active);
    std::vector<LossSums> sums(active.size());
    if (pieces.empty()) return sums;
    std::vector<LossSums> parts(pieces.back().first_sum + outputs_[pieces.back().output].n_outputs);
    for_each_run(pieces, [&](const Loss<Real>& loss, const Piece& piece, const Run<Real>& run) {
      loss.evaluate(run, &trials[piece.slot], &parts[piece.first_sum]);
    });
    for (const Piece& piece : pieces) {
      for (int k = 0; k < outputs_[piece.output].n_outputs; ++k) {
        sums[piece.slot + k].merge(parts[piece.first_sum + k]);
      }
    }
    return sums;
  }

  void advance(const Active& active, const std::vector<Move>& moves) override {
    for_each_run(cut_pieces(active),
                 [&](const Loss<Real>& loss, const Piece& piece, const Run<Real>& run) {
                   loss.advance(run, &moves[piece.slot]);
                 });
  }

  std::vector<double> hessian(int first, BySide<double> factors,
                              const Features& features) override {
    if constexpr (std::is_same_v<Real, double>) {
      const Output& output = outputs_[first];
      return sum_hessian(x_, features, *targets_[output.target].scaling, batch_rows_, first,
                         output.n_outputs, loss_of<Real>(targets_[output.target].loss), factors,
                         workers_);
    }
    return {};
  }

  void to_features(Directions& directions, const VectorSink& sink) override {
    workers_.parallel_for(static_cast<Index>(directions.size()),
                          [&](Index k, int) { sink(static_cast<int>(k), directions[k]); });
  }

 protected:
  std::unique_ptr<Passes<Real>> passes_over(const MatrixView& x, const CompactRows* copy) {
    return x.layout == Layout::csr ? make_csr_passes(x, batch_rows_, workers_)
                                   : make_dense_passes(x, copy, batch_rows_, workers_);
  }

  Workers& workers_;
  BatchRows<Real> batch_rows_;
  std::unique_ptr<Passes<Real>> passes_;
  MatrixView x_;

 private:
  static constexpr Index kScoresInTask = 8192;

  // Some rows of the problem whose outputs start at `slot` among the active ones.
  struct Piece {
    Index slot;
    int output, side;
    Index begin, end;
    Index first_sum;  // among those of all pieces
  };

  // Long vectors are shared among the threads. A piece has sums for each output, so there are few.
  std::vector<Piece> cut_pieces(const Active& active) const {
    constexpr Index kMostPieces = 128, kLeastRows = 512;  // fewer rows defeat the prefetcher
    std::vector<Piece> pieces;
    pieces.reserve(2 * active.size());
    for (Index slot = 0, n_sums = 0; slot < static_cast<Index>(active.size());) {
      const RowVectors<Real>& own = batch_rows_.vectors[active[slot]];
      const int n_outputs = outputs_[active[slot]].n_outputs;
      const Index step =
          round_up(std::max({kScoresInTask / n_outputs, own.n / kMostPieces, kLeastRows}),
                   simd::kSoftmaxRows);
      for (const int side : {0, 1}) {
        const Index end = own.begin(side) + own.size(side);
        for (Index begin = own.begin(side); begin < end; begin += step, n_sums += n_outputs) {
          pieces.push_back({slot, active[slot], side, begin, std::min(begin + step, end), n_sums});
        }
      }
      slot += n_outputs;
    }
    return pieces;
  }

  // Short pieces go to the threads several at a time.
  template <class Body>
  void for_each_run(const std::vector<Piece>& pieces, Body body) {
    Index total = 0;
    for (const Piece& piece : pieces) {
      total += (piece.end - piece.begin + 64) * outputs_[piece.output].n_outputs;
    }
    const auto size = static_cast<Index>(pieces.size());
    const Index n_tasks = std::min(size, ceil_div(total, kScoresInTask));
    workers_.parallel_for(n_tasks, [&](Index task, int worker) {
      for (Index i = size * task / n_tasks; i < size * (task + 1) / n_tasks; ++i) {
        const Piece& piece = pieces[i];
        const Output& output = outputs_[piece.output];
        body(loss_of<Real>(targets_[output.target].loss), piece,
             Run<Real>{&batch_rows_.vectors[piece.output], output.n_outputs, piece.side,
                       piece.begin, piece.end, scratch_[worker]});
      }
    });
  }

  std::vector<Output> outputs_;
  const std::vector<TargetStats>& targets_;
  std::vector<Buffer<Real>> scratch_;
};

}  // namespace centroda::detail
