#pragma once

#include "loss/logistic.hpp"
#include "loss/softmax.hpp"

namespace centroda::detail {

template <class Real>
const Loss<Real>& loss_of(LossKind kind) {
  static const LogisticLoss<Real> logistic;
  static const SoftmaxLoss<Real> softmax;
  if (kind == LossKind::softmax) return softmax;
  return logistic;
}

}  // namespace centroda::detail
