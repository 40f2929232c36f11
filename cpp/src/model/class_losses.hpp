#pragma once

#include <functional>

#include "centroda/detail/fit.hpp"
#include "matrix/typed.hpp"
#include "runtime/buffer.hpp"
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

// The part of check(code) that makes a code safe to decode with, in one read of it.
void check_structure(const Code& code);

// Rows [first, first + count) of the coefficients as Real: in place, or converted into `copy`.
template <class Real>
const Real* coef_rows(const MatrixView& coef, Index first, Index count, Buffer<Real>& copy) {
  return with_values(coef, [&](auto* values) -> const Real* {
    values += first * coef.n_features;
    if constexpr (std::is_same_v<decltype(values), const Real*>) {
      return values;
    } else {
      std::copy_n(values, count * coef.n_features, copy.hold(count * coef.n_features));
      return copy.data();
    }
  });
}

// Receives a row's place in the list and its loss for each class, on any thread. It may overwrite
// the losses.
using LossSink = std::function<void(Index place, double* losses)>;

// The scoring pass: loss_c = Σ_k max(0, -code_ck f_k(x)) for each of the rising rows. Refuses NaN
// and infinity. A model without a code gives each f_k(x) itself.
void for_each_loss(const MatrixView& x, Indices rows, const CdaModelView& model, Workers& workers,
                   const LossSink& sink);

}  // namespace centroda::detail
