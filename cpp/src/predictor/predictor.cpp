#include "centroda/predictor.hpp"

#include <utility>

#include "matrix/moments.hpp"
#include "predictor/row_model.hpp"
#include "predictor/scratch_pool.hpp"
#include "runtime/errors.hpp"

namespace centroda {

using detail::refuse;
using detail::RowModel;

class Predictor::State {
 public:
  State(detail::RowModelPointer model, const State* twin)
      : model_(std::move(model)),
        pool_(twin != nullptr && twin->sizes().room >= sizes().room
                  ? twin->pool_
                  : std::make_shared<detail::ScratchPool>(sizes().room)) {}

  const RowModel::Sizes& sizes() const { return model_->sizes(); }

  // Has the model's `call` write `width` results for each row.
  template <class Call, class Result>
  void for_each_row(Call call, const MatrixView& x, Index width, Result* out) const {
    check(x);
    if (x.n_features != sizes().n_features) {
      refuse("X has ", x.n_features, " features, but the model has ", sizes().n_features, ".");
    }
    if (out == nullptr && x.n_rows > 0) refuse("The buffer for the results is null.");
    const detail::ScratchPool::Loan loan(*pool_);
    try {
      for (Index row = 0; row < x.n_rows; ++row) {
        (*model_.*call)({x, row}, loan.scratch(), out + row * width);
      }
    } catch (const detail::NotFinite&) {
      detail::refuse_non_finite(x);
    }
  }

 private:
  detail::RowModelPointer model_;
  std::shared_ptr<detail::ScratchPool> pool_;
};

Predictor::Predictor(detail::RowModelPointer model, const Predictor* twin)
    : state_(std::make_shared<State>(std::move(model), twin ? twin->state_.get() : nullptr)) {}
Predictor::Predictor(const CdaModelView& model) : Predictor(detail::prepare(model)) {}
Predictor::Predictor(const LogisticModelView& model) : Predictor(detail::prepare(model)) {}
Predictor::Predictor(const LfdProtoModel& model)
    : Predictor(detail::prepare({model.view().n_features}, model.view())) {}
Predictor::Predictor(const IncrementalProtoModel& model)
    : Predictor(detail::prepare(model.map.view(), model.prototypes.view())) {}

Index Predictor::n_features() const { return state_->sizes().n_features; }
Index Predictor::n_classes() const { return state_->sizes().n_classes; }
Index Predictor::labels_per_row() const { return state_->sizes().n_labels; }
Index Predictor::scores_per_row() const { return state_->sizes().n_scores; }

void Predictor::predict(const MatrixView& x, std::int32_t* labels) const {
  state_->for_each_row(&RowModel::predict, x, state_->sizes().n_labels, labels);
}

void Predictor::predict_proba(const MatrixView& x, double* probabilities) const {
  state_->for_each_row(&RowModel::predict_proba, x, state_->sizes().n_classes, probabilities);
}

void Predictor::decision_function(const MatrixView& x, double* scores) const {
  state_->for_each_row(&RowModel::score, x, state_->sizes().n_scores, scores);
}

}  // namespace centroda
