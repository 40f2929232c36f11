#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

/// How features are brought to one unit. `always` divides each by its standard deviation.
/// `automatic` evens out mixed units, as far as the labels do not show that they are information.
/// It does not inflate rare flags.
enum class Standardize { automatic, always, never };

/// Outliers: rows far beyond all the others, whose labels do not make up for the harm they do.
struct WildRows {
  Index count = 0;
  Index row = 0, feature = 0;  ///< The place of the wildest value.
  double value = 0;
  bool left_out = false;         ///< They were few, so the fit gave them no weight.
  std::vector<Index> rows = {};  ///< All of them, rising.
};

struct FeatureScales {
  std::vector<double> mean;
  std::vector<double> scale;  ///< What to multiply each feature by.
  double total_variance = 0;  ///< Of the scaled features.
  std::optional<WildRows> wild_rows = {};
  std::vector<double> weights = {};  ///< If wild rows were left out, the weights with 0 for them.
};

/// The standardising that a fit would choose, for inputs to a kernel. `weights` may be null.
/// With Standardize::never no row is left out, so the mean is that of all. Without labels, mixed
/// units are always evened out, and far rows are always wild.
CENTRODA_EXPORT FeatureScales feature_scales(const MatrixView& x, const double* weights,
                                             Standardize standardize,
                                             const Execution& execution = {});

/// The same, where the labels judge the units and the far rows, as they do in a fit. `labels` are
/// from 0 to n_classes - 1 wherever the weight is positive.
CENTRODA_EXPORT FeatureScales feature_scales(const MatrixView& x, const std::int32_t* labels,
                                             int n_classes, const double* weights,
                                             Standardize standardize,
                                             const Execution& execution = {});

}  // namespace centroda
