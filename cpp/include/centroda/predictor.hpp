#pragma once

// A classifier prepared for calls of one row or a few, as in a server or a control loop.

#include <cstdint>
#include <memory>

#include "centroda/cda_model.hpp"
#include "centroda/export.hpp"
#include "centroda/incremental_proto.hpp"
#include "centroda/lfda_proto.hpp"
#include "centroda/logistic_model.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

namespace detail {
class RowModel;
}

/// Checks and copies a model once. A call then runs on the caller's thread, writes to the caller's
/// buffer and allocates nothing unless it throws. Any number of threads may call at once, and
/// copies share the model. ModelFile::predictor gives one for any classifier that Python saves,
/// but for a GroupedClassifier, which has a GroupedPredictor.
///
/// X is dense or CSR, of any scalar type. The arithmetic is in the precision of the model, so the
/// results equal those of the model's own functions up to rounding.
class Predictor {
 public:
  /// The label of a row that an OpenSetClassifier rejects.
  static constexpr std::int32_t kUnknown = -1;

  /// These throw std::invalid_argument if the model is inconsistent or not finite.
  CENTRODA_EXPORT explicit Predictor(const CdaModelView& model);
  CENTRODA_EXPORT explicit Predictor(const LogisticModelView& model);
  CENTRODA_EXPORT explicit Predictor(const LfdProtoModel& model);
  CENTRODA_EXPORT explicit Predictor(const IncrementalProtoModel& model);

  // There is no move, so no Predictor is ever empty.
  Predictor(const Predictor&) = default;
  Predictor& operator=(const Predictor&) = default;

  CENTRODA_EXPORT Index n_features() const;
  /// The classes, or the labels of a multi-label model.
  CENTRODA_EXPORT Index n_classes() const;
  /// 1, or n_classes() for a multi-label model.
  CENTRODA_EXPORT Index labels_per_row() const;
  /// n_classes(), or 1 for logistic regression of two classes.
  CENTRODA_EXPORT Index scores_per_row() const;

  /// Writes rows by labels_per_row(): each row's class, or 0 or 1 for each of its labels.
  CENTRODA_EXPORT void predict(const MatrixView& x, std::int32_t* labels) const;
  /// Writes rows by n_classes().
  CENTRODA_EXPORT void predict_proba(const MatrixView& x, double* probabilities) const;
  /// Writes rows by scores_per_row(), as the model's decision_function or prototype_scores.
  CENTRODA_EXPORT void decision_function(const MatrixView& x, double* scores) const;

 private:
  friend class ModelFile;
  class State;

  // With `twin`, a model of the same sizes, the two share their scratch memory.
  explicit Predictor(std::unique_ptr<const detail::RowModel> model,
                     const Predictor* twin = nullptr);

  std::shared_ptr<const State> state_;
};

}  // namespace centroda
