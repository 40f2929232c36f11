#pragma once

// What a dense pass reads: X as it is stored, or its compact copy. A source names the types of the
// arithmetic, hands out rows, and converts vectors between its units and the normalised space.

#include <cstring>

#include "matrix/dense_reader.hpp"
#include "passes/compact_rows.hpp"
#include "passes/passes.hpp"

namespace centroda::detail {

template <class Real>
class StoredSource {
 public:
  using Sum = Real;
  using Weight = Sum;                       // of a direction
  static constexpr int kTilesInABlock = 1;  // X may be a mapped file, which must be read in order

  StoredSource(const MatrixView& x, const std::vector<const Scaling*>& scalings,
               const Workers& workers)
      : x_(x) {
    for (const Scaling* scaling : scalings) {
      if (!scaling->far_from_origin) continue;
      shift_.assign(scaling->mean.begin(), scaling->mean.end());
      break;
    }
    readers_ = workers.one_each<DenseReader<Real>>(x, shift());
  }

  static Index stride_for(Index n_features) { return round_up(n_features, simd::kCompactPadding); }
  bool in_place() const { return readers_[0].in_place(); }
  DenseReader<Real>& reader(int worker) { return readers_[worker]; }

  template <class Loops, class Row>
  static void accumulate(const Loops& loops, const Row* rows, int n_rows, const Sum* tile,
                         int n_problems, Index begin, Index end, Sum* const* sums) {
    loops.accumulate(rows, n_rows, tile, n_problems, begin, end, sums);
  }

  void normalise(double* sum, const Scaling& scaling) const {
    simd::vector_kernels<double>().widen(sum, scaling.scale.data(), x_.n_features, false, sum);
  }

  // What is left to do for a normalised sum whose factors add up to `mass`, and not to 0.
  void centre(double* sum, double mass, const Scaling& scaling) const {
    auto own = as_array(sum, x_.n_features);
    const auto factor = mass * as_array(scaling.scale);
    if (shift_.empty()) {
      own -= factor * as_array(scaling.mean);
    } else {
      own -= factor *
             (as_array(scaling.mean) - as_array(shift(), x_.n_features).template cast<double>());
    }
  }

  // Writes the direction in the units of X, and returns what centres its projections.
  double pack(const double* direction, const Scaling& scaling, int /*worker*/, Weight* out) const {
    const double of_mean = simd::vector_kernels<Real>().narrow(
        direction, 1, scaling.scale.data(), scaling.mean.data(), x_.n_features, out);
    if (shift_.empty()) return -of_mean;
    const auto weights = as_array(out, x_.n_features).template cast<double>();
    const auto origin = as_array(shift(), x_.n_features).template cast<double>();
    return (weights * (origin - as_array(scaling.mean))).sum();
  }

 private:
  const Sum* shift() const { return shift_.empty() ? nullptr : shift_.data(); }

  MatrixView x_;
  std::vector<Sum> shift_;
  std::vector<DenseReader<Real>> readers_;
};

class CompactSource {
 public:
  using Sum = float;
  using Weight = std::int16_t;
  static constexpr int kTilesInABlock = 8;

  CompactSource(const CompactRows& rows, const Workers& workers)
      : rows_(rows),
        n_features_(static_cast<Index>(rows.origin().size())),
        scratch_(workers.count()) {}

  static Index stride_for(Index n_features) {  // a direction's float follows its padding
    return round_up(n_features, simd::kCompactPadding) + simd::kCompactPadding;
  }
  static bool in_place() { return true; }
  const CompactRows& reader(int /*worker*/) const { return rows_; }

  void accumulate(const simd::CompactKernels& loops, const Weight* const* rows, int n_rows,
                  const Sum* tile, int n_problems, Index begin, Index end, Sum* const* sums) const {
    loops.accumulate(rows, n_rows, tile, n_problems, n_features_, begin, end, sums);
  }

  void normalise(double* sum, const Scaling& scaling) const {
    for (const double* factors : {rows_.inverse_scale().data(), scaling.scale.data()})
      simd::vector_kernels<double>().widen(sum, factors, n_features_, false, sum);
  }

  void centre(double* sum, double mass, const Scaling& scaling) const {
    as_array(sum, n_features_) -=
        mass * as_array(scaling.scale) * (as_array(scaling.mean) - as_array(rows_.origin()));
  }

  double pack(const double* direction, const Scaling& scaling, int worker, Weight* out) {
    auto weights = as_array(scratch_[worker].hold(n_features_), n_features_);
    const auto& loops = simd::vector_kernels<double>();
    loops.widen(direction, scaling.scale.data(), n_features_, false, weights.data());
    const float unit =
        loops.compact(weights.data(), rows_.inverse_scale().data(), n_features_, out);
    Weight* end = out + round_up(n_features_, simd::kCompactPadding);
    std::fill(out + n_features_, end, 0);
    std::memcpy(end, &unit, sizeof unit);
    return (weights * (as_array(rows_.origin()) - as_array(scaling.mean))).sum();
  }

 private:
  const CompactRows& rows_;
  Index n_features_;
  std::vector<Buffer<double>> scratch_;
};

// A block holds enough rows of each group to fill the registers, and whole tiles where it can.
template <class Source>
Index rows_in_a_block(const Source& source, const MatrixView& x, int n_groups) {
  using Sum = typename Source::Sum;
  const Index row_bytes = x.n_features * Index{sizeof(Sum)};
  const bool in_place = source.in_place();
  const Index least = DenseReader<Sum>(x).staged_rows();
  const Index most = std::max(least, (Index{in_place ? 64 : 16} << 20) / row_bytes);
  const Index of_a_group = in_place ? Source::kTilesInABlock * simd::kTileRows : 16;
  return std::clamp<Index>(of_a_group * n_groups, least, most);
}

}  // namespace centroda::detail
