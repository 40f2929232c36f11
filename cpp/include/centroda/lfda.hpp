#pragma once

// Local Fisher discriminant analysis (Sugiyama, 2007).

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/lapack.hpp"
#include "centroda/lfda_model.hpp"
#include "centroda/matrix_view.hpp"
#include "centroda/standardize.hpp"

namespace centroda {

/// How much a pair of classmates at distance d counts.
enum class Affinity {
  local,        ///< exp(-d² / (s s')), where s is a row's distance to its n_neighbors-th classmate
  uniform,      ///< 1, which is Fisher's discriminant analysis
  fixed_width,  ///< exp(-gamma d²)
};

enum class Embedding {
  plain,        ///< The eigenvectors, with vᵀBv = 1
  weighted,     ///< Each times the root of its eigenvalue
  orthonormal,  ///< Their QR factor
};

/// What defines the eigenproblem S_b v = λ B v, where B = I + S_w / ρ.
struct ScatterOptions {
  Affinity affinity = Affinity::local;
  Index n_neighbors = 7;
  double gamma = 1;
  double shrinkage = 0.5;  ///< ρ, as a share of tr(S_w) / (n_rows - n_classes).
};

struct LfdaOptions : ScatterOptions {
  Index n_components = 0;  ///< 0 keeps min(n_features, n_rows - 1).
  Embedding embedding = Embedding::plain;
  Standardize standardize = Standardize::automatic;
  /// Whether a few wild rows are left out. Either way the summary reports them.
  bool leave_out_wild_rows = true;
};

/// What the fit noticed about the data, and what it chose.
struct LfdaSummary {
  bool all_rows_equal = false;
  /// Two classes whose means are equal up to rounding, if there are any.
  std::optional<std::pair<std::int32_t, std::int32_t>> same_centroid;
  /// What each feature was multiplied by; 1 where nothing was done.
  std::vector<double> feature_scales{};
  double shrinkage = 0;  ///< The value that was used.
  std::optional<WildRows> wild_rows{};
  /// A feature in a large unit and one in a small unit, if they plainly differ and X is not scaled.
  std::optional<std::pair<Index, Index>> mixed_units{};
};

/// Fits LFDA to dense X. `labels` holds a class for each row, from 0 up with none left out.
///
/// Throws std::invalid_argument for bad input, and at once if the lesser of the rows and the
/// features is over 20,000, the components have over 2³⁰ entries, or a class's rows times its
/// neighbours are over 2²⁸. Throws LapackError if a routine fails. The progress callback is not
/// called while one runs.
CENTRODA_EXPORT LfdaModel fit_lfda(const MatrixView& x, const std::int32_t* labels,
                                   const Lapack& lapack, const LfdaOptions& options = {},
                                   const Execution& execution = {}, LfdaSummary* summary = nullptr);

}  // namespace centroda
