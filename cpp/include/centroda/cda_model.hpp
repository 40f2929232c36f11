#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "centroda/code.hpp"
#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

/// A fitted classifier. Problem k scores a row with f_k(x) = coef[k] · x + intercept[k], and
/// class c has the loss Σ_k max(0, -code[c][k] f_k(x)).
struct CdaModel {
  Index n_features = 0;
  Code code;
  /// Problems by features, row-major, in the caller's units: double for double X, else float.
  std::variant<std::vector<float>, std::vector<double>> coef;
  std::vector<double> intercept;
  double temperature = 1;
  std::vector<double> priors;  ///< One for each class. A fit makes them equal by default.
  double tail = 0;             ///< See decision_function.
  /// The log odds that the problems already give each class, or empty. Priors that favour the same
  /// classes add only what goes beyond these.
  std::vector<double> lean = {};
};

/// A model whose arrays the caller owns. A CdaModel converts to it.
struct CdaModelView {
  MatrixView coef;
  const Code* code = nullptr;
  const double* intercept = nullptr;
  double temperature = 1;
  const double* priors = nullptr;
  double tail = 0;
  const double* lean = nullptr;

  CdaModelView() = default;
  CENTRODA_EXPORT CdaModelView(const CdaModel& model);
};

/// What the priors add to each class's decision_function: their logarithms, less their part along
/// `lean`, up to the whole of it.
CENTRODA_EXPORT std::vector<double> class_offsets(const CdaModelView& model);

/// -log(1 + tail · excess / temperature) / tail + class offset, as rows by classes, where a class's
/// excess is its loss less the row's least. With a tail of 0, -loss / temperature + class offset.
CENTRODA_EXPORT std::vector<double> decision_function(const CdaModelView& model,
                                                      const MatrixView& x,
                                                      const Execution& execution = {});

/// The softmax of decision_function, as rows by classes.
CENTRODA_EXPORT std::vector<double> predict_proba(const CdaModelView& model, const MatrixView& x,
                                                  const Execution& execution = {});

/// The class of each row: the first with the largest decision_function.
CENTRODA_EXPORT std::vector<std::int32_t> predict(const CdaModelView& model, const MatrixView& x,
                                                  const Execution& execution = {});

}  // namespace centroda
