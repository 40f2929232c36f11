#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "centroda/code.hpp"
#include "centroda/execution.hpp"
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
  std::vector<double> priors;  ///< One for each class. A fit makes them equal.
};

/// A model whose arrays the caller owns. A CdaModel converts to it.
struct CdaModelView {
  MatrixView coef;
  const Code* code = nullptr;
  const double* intercept = nullptr;
  double temperature = 1;
  const double* priors = nullptr;

  CdaModelView() = default;
  CdaModelView(const CdaModel& model);
};

/// -loss / temperature + log prior, as rows by classes.
std::vector<double> decision_function(const CdaModelView& model, const MatrixView& x,
                                      const Execution& execution = {});

/// The softmax of decision_function, as rows by classes.
std::vector<double> predict_proba(const CdaModelView& model, const MatrixView& x,
                                  const Execution& execution = {});

/// The class of each row: the first with the largest decision_function.
std::vector<std::int32_t> predict(const CdaModelView& model, const MatrixView& x,
                                  const Execution& execution = {});

}  // namespace centroda
