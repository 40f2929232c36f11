#pragma once

// The loss log(1 + exp(-margin)) of a problem with two sides.

#include <cstring>
#include <memory>
#include <type_traits>

#include "passes/batch_rows.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

// Loss::evaluate takes a Trial for each problem, and gives BySide<simd::LogisticSums>. It also
// leaves r = weight · σ(-margin). The trial is the point q + step p + shift.
struct Trial {
  double step = 0, shift = 0;
};

// Loss::advance takes one for each problem. It moves q to `to`, and multiplies r on each side.
struct Move {
  Trial to;
  BySide<double> factors{1, 1};
};

// The same doubles, grouped into other records.
template <class To, class From>
std::vector<To> regroup(const std::vector<From>& records) {
  static_assert(std::is_trivially_copyable_v<To> && std::is_trivially_copyable_v<From>);
  std::vector<To> result(records.size() * sizeof(From) / sizeof(To));
  if (!result.empty()) {
    std::memcpy(static_cast<void*>(result.data()), records.data(), result.size() * sizeof(To));
  }
  return result;
}

template <class Real>
std::unique_ptr<Loss> make_logistic_loss(const BatchRows<Real>& batch_rows, Workers& workers);

}  // namespace centroda::detail
