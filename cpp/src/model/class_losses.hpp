#pragma once

#include <functional>

#include "centroda/cda_model.hpp"
#include "centroda/logistic_model.hpp"
#include "runtime/errors.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

inline MatrixView rows_of(const decltype(CdaModel::coef)& coef, Index n_outputs, Index n_features) {
  const auto view = [&](const auto& values) {
    const auto size = static_cast<Index>(values.size());
    if (n_features < 1 || size % n_features != 0 || size / n_features != n_outputs) {
      refuse("The sizes do not match: the model's coef has ", size, " values, but it has ",
             n_outputs, " intercepts and ", n_features, " features.");
    }
    return dense_view(values.data(), n_outputs, n_features);
  };
  return std::visit(view, coef);
}

// A model's scores, and with a code the classes' losses, as for_each_loss takes them.
inline CdaModelView lines_of(const LogisticModelView& model, const Code* code = nullptr) {
  CdaModelView lines;
  lines.coef = model.coef, lines.intercept = model.intercept, lines.code = code;
  return lines;
}

// `size` rising rows; without `rows`, the first ones.
struct RowList {
  const std::int32_t* rows = nullptr;
  Index size = 0;

  Index operator[](Index i) const { return rows ? rows[i] : i; }
};

// Receives a row's place in the list and its loss for each class, on any thread. It may overwrite
// the losses.
using LossSink = std::function<void(Index place, double* losses)>;

// The scoring pass: loss_c = Σ_k max(0, -code_ck f_k(x)) for each row. Refuses NaN and infinity.
// A model without a code gives each f_k(x) itself.
void for_each_loss(const MatrixView& x, RowList rows, const CdaModelView& model, Workers& workers,
                   const LossSink& sink);

}  // namespace centroda::detail
