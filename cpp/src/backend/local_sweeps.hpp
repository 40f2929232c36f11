#pragma once

#include "passes/compact_rows.hpp"
#include "passes/tile_sweeps.hpp"

namespace centroda::detail {

// Sweeps over a sample of the rows of plan.x. Dense ones get a compact copy of their own, where
// there is none of all rows. Null if they can be neither copied nor read in place.
std::unique_ptr<Sweeps> sweep_sample(SweepPlan plan, WeightedRows rows, Workers& workers);

// One target's rows in this process.
class LocalSweeps final : public SweptRows {
 public:
  // `first_row` is the place of these rows among all of X.
  LocalSweeps(const SweepPlan& plan, const Target& target, Index first_row, Workers& workers);

  std::vector<LossSums> sweep(const Active& active, const std::vector<Probe>& probes,
                              DoubtfulRows* drawn) override;
  std::vector<double> class_sums() override { return all_->class_sums(); }
  void forget_doubts() override;
  SampleSize choose(const Active& active, double count, int draw) override;
  std::unique_ptr<Sweeps> take_chosen() override;

  WeightedRows chosen;

 private:
  float weight_of_row(Index row) const;

  SweepPlan plan_;
  const Target& target_;
  Index first_row_;
  Workers& workers_;
  Doubts doubts_;
  bool is_swept_ = false;
  std::unique_ptr<Sweeps> all_;
};

}  // namespace centroda::detail
