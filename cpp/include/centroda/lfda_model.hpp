#pragma once

// A fitted LFDA. Nothing here needs LAPACK.

#include <vector>

#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

/// What transform reads of an LfdaModel, in arrays that the caller owns.
struct LfdaView {
  Index n_features = 0;
  Index n_components = 0;
  const double* mean = nullptr;
  const double* components = nullptr;
};

/// The embedding of a row x is components · (x - mean), in the units that X was given in.
struct LfdaModel {
  std::vector<double> mean;         ///< n_features
  std::vector<double> components;   ///< n_components x n_features, by rows
  std::vector<double> eigenvalues;  ///< n_components, largest first

  /// Throws std::invalid_argument if the sizes disagree.
  CENTRODA_EXPORT LfdaView view() const;
};

/// Writes the embedding of dense X to `out`, n_rows x n_components by rows. The arithmetic is in
/// the type of `out`.
CENTRODA_EXPORT void transform(const LfdaView& model, const MatrixView& x, float* out,
                               const Execution& execution = {});
CENTRODA_EXPORT void transform(const LfdaView& model, const MatrixView& x, double* out,
                               const Execution& execution = {});

/// The embedding of dense X, n_rows x n_components by rows.
CENTRODA_EXPORT std::vector<double> transform(const LfdaModel& model, const MatrixView& x,
                                              const Execution& execution = {});

}  // namespace centroda
