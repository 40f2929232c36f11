#include "passes/compact_rows.hpp"

#include <cmath>
#include <cstring>

#include "matrix/dense_reader.hpp"

namespace centroda::detail {

CompactRows::CompactRows(const MatrixView& x, const Scaling& scaling, Workers& workers)
    : memory_(workers.budget.hold(Use::copy, bytes_for(x))),
      stride_(stride_for(x.n_features)),
      values_(x.n_rows * stride_) {
  with_real(x.scalar, [&](auto real) { fill<decltype(real)>(x, scaling, workers); });
}

template <class Real>
void CompactRows::fill(const MatrixView& x, const Scaling& scaling, Workers& workers) {
  const std::vector<Real> origin(scaling.mean.begin(), scaling.mean.end());
  const std::vector<Real> scale(scaling.scale.begin(), scaling.scale.end());
  origin_.assign(origin.begin(), origin.end());
  for (const double factor : scale) inverse_scale_.push_back(factor > 0 ? 1 / factor : 0);

  auto readers = workers.one_each<DenseReader<Real>>(x, origin.data());
  const Index step = x.layout == Layout::row_major ? 1 : readers[0].staged_rows();
  const Index rows_in_task = round_up(ceil_div(1 << 21, stride_), step);
  const auto compact = simd::vector_kernels<Real>().compact;
  workers.for_parts(x.n_rows, rows_in_task, [&](Interval part, int worker) {
    for (Index row = part.begin; row < part.end; ++row) {
      if (row % step == 0) readers[worker].open(row, std::min(row + step, part.end));
      std::int16_t* out = values_.data() + row * stride_;
      const float unit = compact(readers[worker].staged(row), scale.data(), x.n_features, out);
      std::fill(out + x.n_features, out + stride_, 0);
      std::memcpy(out + stride_ - 2, &unit, sizeof unit);
    }
  });
}

bool CompactRows::suits(const Scaling& scaling) const {
  constexpr double kMostRatio = 4;
  double offset = 0;
  for (std::size_t j = 0; j < origin_.size(); ++j) {
    if (scaling.scale[j] == 0) continue;
    const double ratio = scaling.scale[j] * inverse_scale_[j];
    if (!(ratio > 1 / kMostRatio && ratio < kMostRatio)) return false;
    offset += std::pow((scaling.mean[j] - origin_[j]) * scaling.scale[j], 2);
  }
  return offset < 1;
}

}  // namespace centroda::detail
