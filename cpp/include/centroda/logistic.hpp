#pragma once

// Logistic regression of two or more classes, by CDA's two passes.

#include <cstdint>
#include <optional>
#include <vector>

#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/logistic_model.hpp"
#include "centroda/matrix_view.hpp"
#include "centroda/standardize.hpp"

namespace centroda {

/// What an L1 penalty sets to zero.
enum class Sparsity : std::uint8_t {
  coefficients,  ///< Each on its own. The norm is the sum of their sizes.
  features,      ///< A feature for all classes. It sums the lengths of the columns of coef.
};

/// With ρ for l1_ratio, a fit minimises Σ weight · (-log probability of the label) +
/// λ ((1 - ρ) ‖coef‖² / 2 + ρ ‖coef‖₁) on the standardised features. λ is 1 / C, or else alpha, for
/// which the rows are first scaled to a total variance of 1.
struct LogisticOptions {
  double alpha = 0.03;
  /// Replaces alpha. Then no row is left out, and Standardize::automatic does nothing.
  /// Infinity is no penalty.
  std::optional<double> C;
  bool balanced = false;  ///< Give every class the same total weight.
  Standardize standardize = Standardize::automatic;
  int max_iter = 1000;
  /// A fit stops when an iteration gains less than this share of the objective, and a bound shows
  /// that the optimum is within 100 times it.
  double tol = 3e-4;
  /// Whether a few wild rows get no weight. Either way the summary reports them.
  bool leave_out_wild_rows = true;
  double l1_ratio = 0;  ///< From 0 to 1. Above 0, coefficients may be exactly zero.
  Sparsity sparsity = Sparsity::coefficients;
  bool fit_intercept = true;  ///< Otherwise the intercepts are 0.
};

/// What one model is to learn. The caller owns the arrays, which have an entry for each row.
struct LogisticTarget {
  const std::int32_t* labels = nullptr;  ///< From 0 to n_classes - 1; ignored where weight is 0.
  int n_classes = 0;
  const double* weights = nullptr;  ///< Null for ones.
  /// Factors on the rows' weights, or empty. A class with 0 is never predicted.
  std::vector<double> class_weights = {};
};

struct LogisticSummary {
  int n_iter = 0;  ///< Lines tried, counting the first.
  bool converged = false;
  /// What standardising multiplied each feature by; empty if it changed none.
  std::vector<double> feature_scales;
  std::optional<WildRows> wild_rows;
  /// The weights are so far below 1 that the penalty outweighs the rows.
  bool penalty_swamps_weights = false;
  /// On the training rows, after each line: the performance score of two classes, or the weighted
  /// accuracy of more.
  std::vector<double> scores;
  double objective = 0;  ///< What the fit minimises, at its end. See LogisticOptions.
  double gap = 0;        ///< An upper bound on how far that is above its least value.
};

struct LogisticFit {
  LogisticModel model;
  LogisticSummary summary;
};

/// Penalties to fit one after another, each starting from the model of the last.
struct LogisticPath {
  std::vector<double> alphas;  ///< Best from large to small. Empty: only the options' penalty.
  /// Where each target's first fit starts. Empty: from zero.
  std::vector<LogisticModelView> starts = {};
  std::vector<double> Cs = {};  ///< In place of alphas. Best from small to large.
};

/// Trains one classifier, reading x in place. Bad input throws std::invalid_argument.
CENTRODA_EXPORT LogisticFit fit_logistic(const MatrixView& x, const LogisticTarget& target,
                                         const LogisticOptions& options = {},
                                         const Execution& execution = {});

/// Trains a classifier for each target and, within it, each penalty. The targets share their passes
/// over x, so folds given as weights, or the labels of a multi-label model, advance together.
CENTRODA_EXPORT std::vector<LogisticFit> fit_many_logistic(
    const MatrixView& x, const std::vector<LogisticTarget>& targets,
    const LogisticOptions& options = {}, const Execution& execution = {},
    const LogisticPath& path = {});

}  // namespace centroda
