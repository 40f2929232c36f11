#pragma once

#include <functional>

#include "centroda/cda_model.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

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
