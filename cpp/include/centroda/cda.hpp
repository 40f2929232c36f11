#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "centroda/cda_model.hpp"
#include "centroda/code.hpp"
#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"
#include "centroda/standardize.hpp"

namespace centroda {

enum class Weighting {
  distance,  ///< The paper's: rows near the boundary gain weight.
  margin,    ///< Class-balanced logistic regression, by the same two passes.
};
enum class Search { fibonacci, bayes };
enum class Coding { one_vs_one, one_vs_rest };

struct CdaOptions {
  Weighting weighting = Weighting::distance;
  int max_iter = 50;  ///< Most rotations after CDB0.
  double tol = 1e-3;
  Standardize standardize = Standardize::automatic;
  std::uint32_t seed = 0;  ///< For folds and random angles.

  /// Margin weighting: the penalty, relative to the total variance. Empty: cross-validate it.
  std::optional<double> alpha = 0.03;

  Search search = Search::fibonacci;  ///< Distance weighting: how the angle is found.
  int n_folds = 1;                    ///< Distance weighting: folds of the operating point.
  int n_null = 0;                     ///< Distance weighting: random angles that check the search.

  /// Whether a few wild rows get no weight. Either way the summary reports them.
  bool leave_out_wild_rows = true;
  /// Whether the model's priors are the classes' shares, and its probabilities calibrated for them.
  bool empirical_priors = false;
  /// Whether a few more models are trained, so that the probabilities can be calibrated on rows
  /// that those have not seen, where there are too few rows for the training rows to serve. Without
  /// them a small fit is faster, but its probabilities are too sure.
  bool calibrate_on_held_out_rows = true;
};

/// What one model is to learn. The caller owns the arrays, which have an entry for each row.
struct Target {
  const std::int32_t* labels = nullptr;  ///< From 0 to n_classes - 1; ignored where weight is 0.
  int n_classes = 0;
  const double* weights = nullptr;  ///< Null for ones.
  std::variant<Coding, Code> coding = Coding::one_vs_one;
};

enum class StopReason {
  converged,  ///< The scores have settled, or the objective is shown to be near its least.
  max_iter,
  perfect_score,
  no_direction,   ///< The centroid basis has no part outside the current direction.
  same_centroid,  ///< The two sides have one centroid, so the problem's score is 0 everywhere.
  stalled,        ///< Rounding ended the descent before it was shown to be near its least.
};

struct ProblemSummary {
  std::vector<double> scores;  ///< The performance score of CDB0, then after each rotation.
  std::vector<double> angles;  ///< The degrees turned to reach each; 0 for CDB0.
  StopReason stop_reason = StopReason::max_iter;
  /// With n_null: the share of random angles that beat the search. No test of significance.
  std::optional<double> p_value;
};

struct CdaSummary {
  std::vector<ProblemSummary> problems;
  std::vector<double> class_shares;  ///< Of the weight. See CdaOptions::empirical_priors.
  std::optional<double> alpha;       ///< The one used; empty for distance weighting.
  /// What standardising multiplied each feature by; empty if it changed none.
  std::vector<double> feature_scales = {};
  std::optional<WildRows> wild_rows = {};
  /// The weights differ between the classes and little within them, so balancing undid them.
  /// Priors are the way to favour a class.
  bool class_costs_cancelled = false;
  /// The weights are so far below 1 that the penalty outweighs the rows.
  bool penalty_swamps_weights = false;
  /// Margin weighting: the problems' penalised objectives at the end of the fit, added up, and an
  /// upper bound on how far that is above its least value. Both are empty for distance weighting.
  std::optional<double> objective = {}, gap = {};
};

struct CdaFit {
  CdaModel model;
  CdaSummary summary;
};

/// Trains one classifier, reading x in place. Bad input throws std::invalid_argument.
CENTRODA_EXPORT CdaFit fit_cda(const MatrixView& x, const Target& target,
                               const CdaOptions& options = {}, const Execution& execution = {});

/// Trains a classifier for each target. They share their passes over x.
CENTRODA_EXPORT std::vector<CdaFit> fit_many_cda(const MatrixView& x,
                                                 const std::vector<Target>& targets,
                                                 const CdaOptions& options = {},
                                                 const Execution& execution = {});

/// Trains on a dense, symmetric, positive semi-definite kernel matrix, and ignores `standardize`.
/// A model's features are the kernel values between a row and each training row.
CENTRODA_EXPORT std::vector<CdaFit> fit_kernel_cda(const MatrixView& kernel,
                                                   const std::vector<Target>& targets,
                                                   const CdaOptions& options = {},
                                                   const Execution& execution = {});

/// Throws std::invalid_argument, as a fit would, if the model would be larger than 8 GiB. It reads
/// only the target's n_classes and coding.
CENTRODA_EXPORT void check_model_size(const Target& target, Index n_features, Scalar scalar);

}  // namespace centroda
