#pragma once

#include <cstdint>

namespace centroda::detail {

enum class LossKind : std::uint8_t {
  none,  // the rule works on the per-row vectors itself, so it must be able to reach them
  logistic,
  softmax,
};

// Whether one problem has an output for each class. Otherwise a code gives problems of two sides.
constexpr bool joins_classes(LossKind loss) { return loss == LossKind::softmax; }

// The most that a row's loss curves along one of its scores, which bounds what rounding can cost.
constexpr double most_curvature([[maybe_unused]] LossKind loss) { return 0.25; }

}  // namespace centroda::detail
