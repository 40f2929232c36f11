#include "predictor/linear_map.hpp"

#include <algorithm>
#include <vector>

#include "runtime/buffer.hpp"

namespace centroda::detail {
namespace {

using simd::kLookahead;
using simd::kTileRows;

// Copies weight (k, j) to out[k * output_step + j * feature_step].
template <class Real>
void copy_weights(const MatrixView& weights, Index output_step, Index feature_step, Real* out) {
  for (Index k = 0; k < weights.n_rows; ++k) {
    Row{weights, k}.for_each_value([&](Index j, double weight) {
      check_model_values(&weight, 1);
      out[k * output_step + j * feature_step] = static_cast<Real>(weight);
    });
  }
}

// Each output's weights lie together, from the start of a cache line. The loop that projects many
// rows on a direction serves with the roles swapped: the weights are its rows.
template <class Real>
class MapByOutputs final : public LinearMap {
 public:
  MapByOutputs(const MatrixView& weights, const double* biases)
      : n_outputs_(weights.n_rows),
        n_features_(weights.n_features),
        biases_(checked_copy(biases, n_outputs_, n_outputs_)) {
    const Index stride = round_up(n_features_, simd::kPadding);
    copy_weights(weights, stride, 1, weights_.hold(n_outputs_ * stride));
    for (Index k = 0; k < n_outputs_ + kLookahead; ++k) {
      lines_.push_back(weights_.data() + std::min(k, n_outputs_ - 1) * stride);
    }
  }

  Index room() const override { return Scratch::room_for(n_features_); }

  void apply(Row row, Scratch scratch, double* out) const override {
    if (row.x.layout == Layout::csr) {
      apply_to_sparse(row, out);
    } else {
      apply_to_dense(as_real(row, scratch.take<Real>(n_features_)), out);
    }
    require_finite(out, n_outputs_);
  }

 private:
  // The dense row in place, or converted into `copy`.
  static const Real* as_real(Row row, Real* copy) {
    if (row.x.scalar == scalar_of<Real>() && row.x.feature_step() == 1) {
      return static_cast<const Real*>(row.x.values) + row.index * row.x.row_step();
    }
    row.for_each_value([copy](Index j, double value) { copy[j] = static_cast<Real>(value); });
    return copy;
  }

  void apply_to_dense(const Real* values, double* out) const {
    Real products[kTileRows];
    for (Index first = 0; first < n_outputs_; first += kTileRows) {
      const auto count = static_cast<int>(std::min<Index>(kTileRows, n_outputs_ - first));
      loops_.project(&lines_[first], count, &values, 1, n_features_, products);
      for (int k = 0; k < count; ++k) out[first + k] = products[k] + biases_[first + k];
    }
  }

  void apply_to_sparse(Row row, double* out) const {
    for (Index k = 0; k < n_outputs_; ++k) {
      double sum = biases_[k];
      row.for_each_value(
          [&sum, line = lines_[k]](Index j, double value) { sum += value * line[j]; });
      out[k] = sum;
    }
  }

  const simd::DenseKernels<Real, Real>& loops_ = simd::matrix_kernels<Real>().dense;
  Index n_outputs_, n_features_;
  std::vector<double> biases_;
  Buffer<Real> weights_;
  std::vector<const Real*> lines_;
};

// Each feature's weights lie together, so a sparse row misses the cache once for each of its
// values, and not once for each output too.
template <class Real>
class MapByFeatures final : public LinearMap {
 public:
  MapByFeatures(const MatrixView& weights, const double* biases)
      : n_outputs_(weights.n_rows), biases_(checked_copy(biases, n_outputs_, n_outputs_)) {
    copy_weights(weights, 1, n_outputs_, weights_.hold(n_outputs_ * weights.n_features));
  }

  Index room() const override { return Scratch::room_for(n_outputs_); }

  void apply(Row row, Scratch scratch, double* out) const override {
    Real* sums = scratch.take<Real>(n_outputs_);
    std::fill_n(sums, round_up(n_outputs_, simd::kPadding), Real{0});
    const Real* lines[kTileRows + kLookahead];
    Real factors[kTileRows];
    int count = 0;
    const auto add_lines = [&] {
      std::fill_n(lines + count, kLookahead, weights_.data());
      loops_.accumulate(lines, count, factors, 1, 0, n_outputs_, &sums);
      count = 0;
    };
    row.for_each_value([&](Index j, double value) {
      if (value == 0) return;
      lines[count] = weights_.data() + j * n_outputs_;
      factors[count] = static_cast<Real>(value);
      if (++count == kTileRows) add_lines();
    });
    add_lines();
    for (Index k = 0; k < n_outputs_; ++k) out[k] = sums[k] + biases_[k];
    require_finite(out, n_outputs_);
  }

 private:
  const simd::DenseKernels<Real, Real>& loops_ = simd::matrix_kernels<Real>().dense;
  Index n_outputs_;
  std::vector<double> biases_;
  Buffer<Real> weights_;
};

template <class Real>
std::unique_ptr<const LinearMap> make_in(const MatrixView& weights, const double* biases) {
  // A model this wide is nearly always of sparse rows, such as text.
  constexpr Index kWide = 1 << 14, kManyOutputs = 4;
  if (weights.n_features > kWide && weights.n_rows >= kManyOutputs) {
    return std::make_unique<MapByFeatures<Real>>(weights, biases);
  }
  return std::make_unique<MapByOutputs<Real>>(weights, biases);
}

}  // namespace

std::unique_ptr<const LinearMap> LinearMap::make(const MatrixView& weights, const double* biases) {
  return weights.scalar == Scalar::float64 ? make_in<double>(weights, biases)
                                           : make_in<float>(weights, biases);
}

}  // namespace centroda::detail
