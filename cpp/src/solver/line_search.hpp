#pragma once

#include "loss/logistic_loss.hpp"

namespace centroda::detail {

// Damped Newton on the step along a unit direction d and the shift of the bias, for
//   J = Σ_side share · mean loss of the side + penalty ‖w + step d‖² / 2.
// The caller evaluates trial() and passes the sums to take(), so that problems can share a pass.
class LineSearch {
 public:
  struct Setting {
    BySide<double> side_weights{}, shares{};
    double penalty = 0;
    double ww = 0, wd = 0;  // ⟨w, w⟩ and ⟨w, d⟩
    double epsilon = 0;     // the relative precision of the sums
  };

  LineSearch() = default;
  explicit LineSearch(const Setting& setting, Trial first = {})
      : setting_(setting), trial_(first) {}

  const Trial& trial() const { return trial_; }
  // Returns whether the search goes on.
  bool take(const BySide<simd::LogisticSums>& sums);

  const Setting& setting() const { return setting_; }
  const Trial& best() const { return best_; }
  const BySide<simd::LogisticSums>& best_sums() const { return best_sums_; }
  double objective() const { return objective_; }
  double decrease() const { return start_ - objective_; }

 private:
  Setting setting_;
  Trial trial_, best_;
  BySide<simd::LogisticSums> best_sums_{};
  double start_ = 0, objective_ = 0;
  double promised_ = 0;  // the decrease that the Newton model expects of trial_
  int evaluations_ = 0;
};

}  // namespace centroda::detail
