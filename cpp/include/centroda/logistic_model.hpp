#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "centroda/execution.hpp"
#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

/// A fitted logistic regression. Output k scores a row with coef[k] · x + intercept[k].
///
/// Two classes have one output, the log odds of the second. More have one each, whose softmax is
/// their probability. A multi-label model has one for each label: its log odds.
struct LogisticModel {
  Index n_features = 0;
  /// Outputs by features, row-major, in the caller's units: double for double X, else float.
  std::variant<std::vector<float>, std::vector<double>> coef;
  std::vector<double> intercept;
  bool multi_label = false;
};

/// A model whose arrays the caller owns. A LogisticModel converts to it.
struct LogisticModelView {
  MatrixView coef;
  const double* intercept = nullptr;
  bool multi_label = false;

  LogisticModelView() = default;
  CENTRODA_EXPORT LogisticModelView(const LogisticModel& model);

  /// The classes, or the labels of a multi-label model.
  Index n_classes() const { return coef.n_rows == 1 && !multi_label ? 2 : coef.n_rows; }
};

/// The scores, as rows by outputs.
CENTRODA_EXPORT std::vector<double> decision_function(const LogisticModelView& model,
                                                      const MatrixView& x,
                                                      const Execution& execution = {});

/// The probabilities, as rows by classes or labels.
CENTRODA_EXPORT std::vector<double> predict_proba(const LogisticModelView& model,
                                                  const MatrixView& x,
                                                  const Execution& execution = {});

/// The likeliest class of each row. For a multi-label model, 0 or 1 as rows by labels.
CENTRODA_EXPORT std::vector<std::int32_t> predict(const LogisticModelView& model,
                                                  const MatrixView& x,
                                                  const Execution& execution = {});

}  // namespace centroda
