#pragma once

// All that a fit knows of the data. A backend only reads rows and adds up what it finds, here or in
// other processes. Every decision is made above it, once.

#include <memory>
#include <vector>

#include "backend/sweeps.hpp"
#include "prepare/labels.hpp"
#include "prepare/outliers.hpp"

namespace centroda::detail {

struct Shape {
  Index n_rows = 0, n_features = 0;
  Index rows_held = 0;  // the most whose per-row vectors one process holds
  Scalar scalar = Scalar::float64;
  bool is_sparse = false, is_kernel = false;
  bool allows_span = false;
  double density = 1;  // the share of the cells that are stored, where that is known

  Scalar scalar_on(Route route) const { return route.is_precise ? Scalar::float64 : scalar; }
  Index real_bytes() const { return scalar == Scalar::float64 ? 8 : 4; }
};

// Any model's outputs, in the caller's units.
using Lines = LogisticModel;

// Normalised rows, one after another, and their labels.
struct DenseSample {
  std::vector<float> values;
  std::vector<std::int32_t> labels;
};

// Σ weight · log-loss and Σ weight, for each class.
struct LogLosses {
  std::vector<double> sums, weights;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Makes these the targets, and checks their labels and weights.
  virtual std::vector<ClassTotals> select(const std::vector<Selection>& selections) = 0;

  // The survey's readings. Those with a list give one result for each of its targets.
  virtual std::vector<Moments> moments(const Targets& some) = 0;
  virtual std::vector<std::vector<double>> deviations(const Targets& some,
                                                      const std::vector<Moments>& moments) = 0;
  // As take_rows. The threads of a parallel loop may call it.
  virtual RowSample spaced_rows(int target, Index count, Index total, Index first) = 0;
  // As sum_classes.
  virtual std::vector<std::vector<double>> class_sums(const Targets& some,
                                                      const std::vector<double>& centre) = 0;
  // As sum_along.
  virtual std::vector<double> sums_along(int target, const std::vector<double>& centre,
                                         const std::vector<double>& line) = 0;
  // These two are for targets that have the same weights. The first is as list_long_rows. The
  // second gives these rows no weight, and gives any others theirs back.
  virtual FarRows long_rows(const Targets& some, const Fence& fence) = 0;
  virtual std::vector<ClassTotals> leave_out(const Targets& some,
                                             const std::vector<Index>& rising_rows) = 0;
  // The total variance in a kernel's own space.
  virtual double kernel_variance(int /*target*/, const Moments& /*moments*/) { return 0; }

  // Brings `targets` to the rows. What follows needs that.
  virtual void share_targets() {}
  // Ranks the rows for their folds, and returns the most ranks in a class.
  virtual std::vector<Index> rank_rows(const Targets& some) = 0;
  // As draw_rows, where the rows before these have the weight `before`.
  virtual DenseSample drawn_rows(int target, Index count, double before) = 0;
  // The batches that follow may read a copy whose rounding adds at most `noise` to a projection.
  virtual void allow_copy(const Targets& /*some*/, double /*noise*/) {}

  virtual std::unique_ptr<Batch> open(const std::vector<Output>& outputs, Route route) = 0;
  // For all the outputs of a target's model. `first_row` is the place of these rows in X.
  virtual std::unique_ptr<SweptRows> open_sweeps(int target, Route route, Index first_row) = 0;

  // The classes' losses on the rows of the fold, or on all if there is none. For each class, one
  // row is taken for every `spacing` of weight; 0 takes all, and infinity none.
  virtual LossSample sample_losses(int target, Fold fold, const std::vector<double>& spacing,
                                   const Lines& lines) = 0;
  // On the test rows of the target's split.
  virtual LogLosses log_losses(int target, const Lines& lines) = 0;

  Shape shape;
  std::vector<TargetStats> targets;
};

}  // namespace centroda::detail
