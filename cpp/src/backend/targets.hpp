#pragma once

// A target is one task's rows under one set of weights. The driver knows its statistics, and
// whoever holds the rows knows its labels and weights.

#include <memory>
#include <optional>
#include <vector>

#include "centroda/detail/fit.hpp"
#include "loss/kinds.hpp"
#include "matrix/arrays.hpp"
#include "prepare/scaling.hpp"

namespace centroda::detail {

using Targets = std::vector<int>;  // places among the targets that a backend has selected

// A task, on the training rows of a split or on all.
struct Selection {
  int task = 0, split = -1;

  bool operator==(const Selection& other) const {
    return task == other.task && split == other.split;
  }
};

// One of `count` parts of a target's rows, or none of them. See prepare/folds.hpp.
struct Fold {
  int index = 0, count = 0;

  bool exists() const { return count > 0; }
  bool operator==(const Fold& other) const { return index == other.index && count == other.count; }
};

struct ClassTotals {
  std::vector<double> class_weights, class_rows;
  std::vector<double> class_squares;  // of the weights
  int twin = 0;                       // the first target with the same weights
};

class Spectrum;

struct TargetStats : ClassTotals {
  LossKind loss = LossKind::none;
  std::optional<Code> code = {};                // its problems, unless the loss joins the classes
  std::shared_ptr<const Scaling> scaling = {};  // null for a constant label, which has no problem
  double weight_unit = 1;  // per-row weights are held in this unit, which keeps them near 1
  std::vector<double> class_factors = {};  // what the loss multiplies each class's weights by
  std::uint32_t seed = 0;                  // of its folds

  // These stay with the driver.
  std::optional<WildRows> outliers = {};
  bool used_labels = false;  // for the scaling or the outliers
  Index most_ranks = -1;     // in a class, once the rows are ranked for folds
  double uncentred = 0;      // the length of the mean, where the passes cannot subtract it first
  std::shared_ptr<const Spectrum> spectrum = {};
  std::shared_ptr<const std::vector<double>> deviations = {};  // as a LinearFit's
  bool has_biases = true;                                      // otherwise the scaling's mean is 0
  Vector centroids = {};  // of each class in turn, normalised; empty until they are needed

  // Small classes count most, so their sizes are averaged harmonically.
  double rows_per_feature() const {
    return 1 / as_array(class_rows).inverse().mean() /
           static_cast<double>((as_array(scaling->scale) > 0).count());
  }
  int n_classes() const { return static_cast<int>(class_rows.size()); }
  Index n_outputs() const { return code ? code->n_problems() : n_classes(); }
  int outputs_per_problem() const { return code ? 1 : n_classes(); }
  // The outputs that a row takes part in, on average over the classes.
  double outputs_per_row() const {
    return code ? static_cast<double>(code->classes.size()) / n_classes() : n_classes();
  }
};

struct TargetRows : Target {
  Selection selection = {};
  const double* offsets = nullptr;  // as a Task's
  std::vector<std::int32_t> ranks = {};
  bool ranks_are_groups = false;
  // What the labels and the weights point into, where they are not the caller's.
  std::vector<std::int32_t> own_labels = {};
  std::shared_ptr<const std::vector<double>> split_weights = {};
  std::shared_ptr<const std::vector<double>> own_weights = {};  // with 0 for rows that are left out
};

}  // namespace centroda::detail
