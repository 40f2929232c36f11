#pragma once

#include <array>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// The directions in which normalised rows vary most, from a sample. The covariance is taken to be
// C = Σ_i variance_i u_i u_iᵀ in those, and the least of their variances in all others.
class Spectrum {
 public:
  // Gives a spectrum to each of these targets that lacks one, where it pays and fits the budget.
  static void measure_all(Backend& backend, const Targets& some, Workers& workers);

  static constexpr Index kVectorsAtOnce = 18;

  // Up to that many vectors, with their parts along the directions.
  class Parts {
   public:
    // Copies the vectors, which follow one another.
    template <class Real>
    Parts(const Spectrum& spectrum, const Real* vectors, Index count);

    float* vector(Index k) const { return vectors_[k]; }
    auto along(Index k) { return as_array(&along_[k * simd::kTileRows], spectrum_.rank()); }
    // Adds to each vector the directions times its `along`.
    void add_along();

   private:
    const Spectrum& spectrum_;
    int count_;
    Buffer<float> copies_;
    std::array<float*, kVectorsAtOnce> vectors_;
    std::array<float, kVectorsAtOnce * simd::kTileRows> along_;
  };

  Index rank() const { return static_cast<Index>(variances_.size()); }
  const float* direction(Index i) const { return directions_.data() + i * stride_; }
  auto variances() const { return as_array(variances_.data(), rank()); }
  double rest() const { return rest_; }

 private:
  // Null if the rows hardly vary.
  static std::shared_ptr<const Spectrum> measure(DenseSample rows, int n_classes, Index n_features,
                                                 Index rank, Workers& workers);

  Budget::Hold memory_;
  Index n_features_ = 0, stride_ = 0;
  Buffer<float> directions_;
  std::vector<float> variances_;  // falling
  double rest_ = 0;
};

}  // namespace centroda::detail
