#pragma once

#include <algorithm>
#include <memory>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// What a call keeps in memory, in the order in which it asks. Each value is the most that it may
// take, in eighths of what is left.
enum class Use {
  columns = 2,  // some columns of X, or the renumbered indices of a sparse one
  targets = 2,  // labels, weights and statistics; more of them at once would be no faster
  copy = 4,     // the compact copy, which halves the time of every pass
  spectra = 1,
  models = 1,   // coefficients, until they are handed on
  batch = 6,    // the solver's vectors; the more problems share a pass, the fewer passes
  scratch = 4,  // the partial sums of one pass
};

// The account of a call's working memory. Only the calling thread may hold any.
class Budget {
 public:
  using Hold = std::shared_ptr<void>;  // gives its bytes back when it goes

  explicit Budget(Index bytes) : left_(bytes) {}
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  Index left() const { return left_; }
  Index offer(Use use) const { return left_ / 8 * static_cast<int>(use); }

  // Small fits run side by side, each on an account of its own. Past 32 MB they are no faster.
  Index for_small_fit() const {
    return std::min(left_, std::clamp<Index>(left_ / 32, 2 << 20, 32 << 20));
  }

  // How many things of this size the offer has room for. One always runs.
  Index count(Use use, Index bytes) const { return std::max<Index>(1, offer(use) / bytes); }

  // What one such thing takes beyond the offer is not charged, so that later uses keep their room.
  [[nodiscard]] Hold hold(Use use, Index bytes) {
    bytes = std::min(bytes, offer(use));
    left_ -= bytes;
    return {this, [bytes](Budget* budget) { budget->left_ += bytes; }};
  }

 private:
  Index left_;
};

}  // namespace centroda::detail
