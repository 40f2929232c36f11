#include "passes/compact_rows.hpp"

#include <cmath>
#include <cstring>

#include "matrix/dense_reader.hpp"

namespace centroda::detail {

CompactRows::CompactRows(const MatrixView& x, Indices rows, const Scaling& scaling,
                         Workers& workers)
    : memory_(workers.budget.hold(Use::copy, 2 * rows.size * stride_for(x.n_features))),
      stride_(stride_for(x.n_features)),
      values_(rows.size * stride_) {
  with_real(x.scalar, [&](auto real) { fill<decltype(real)>(x, rows, scaling, workers); });
}

template <class Real>
void CompactRows::fill(const MatrixView& x, Indices rows, const Scaling& scaling,
                       Workers& workers) {
  const std::vector<Real> origin(scaling.mean.begin(), scaling.mean.end());
  const std::vector<Real> scale(scaling.scale.begin(), scaling.scale.end());
  origin_.assign(origin.begin(), origin.end());
  for (const double factor : scale) inverse_scale_.push_back(factor > 0 ? 1 / factor : 0);

  auto readers = workers.one_each<DenseReader<Real>>(x, origin.data());
  const Index step = x.layout == Layout::row_major ? 1 : readers[0].staged_rows();
  const Index rows_in_task = round_up(ceil_div(1 << 21, stride_), step);
  const auto compact = simd::vector_kernels<Real>().compact;
  workers.for_parts(rows.size, rows_in_task, [&](Interval part, int worker) {
    for (Index i = part.begin, open_until = 0; i < part.end; ++i) {
      const Index row = rows[i];
      if (row >= open_until) readers[worker].open(row, open_until = std::min(row + step, x.n_rows));
      if (rows.values && step == 1 && i + 2 < part.end) readers[worker].prefetch(rows[i + 2]);
      std::int16_t* out = values_.data() + i * stride_;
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
