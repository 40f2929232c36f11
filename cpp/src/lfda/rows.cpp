#include "lfda/rows.hpp"

#include <algorithm>

#include "matrix/typed.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail::lfda {

template <class Real>
void Rows::copy(RowRange rows, Interval features, const double* centre, Real* out,
                Index stride) const {
  const double *shift = mean.data() + features.begin, *factor = scale.data() + features.begin;
  const Index n_rows = rows.range.size(), width = features.size();
  const auto copy_less = [&](auto* values, auto offset) {
    const auto standard = [&](double value, Index j) {
      return static_cast<Real>((value - shift[j]) * factor[j] - offset(j));
    };
    if (x.layout == Layout::row_major) {
      for (Index i = 0; i < n_rows; ++i) {
        const auto* row = values + rows[i] * x.row_step() + features.begin;
        for (Index j = 0; j < width; ++j) out[i * stride + j] = standard(row[j], j);
      }
      return;
    }
    constexpr Index kBand = 32;  // rows whose cache lines in `out` stay warm
    for (Index top = 0; top < n_rows; top += kBand) {
      for (Index j = 0; j < width; ++j) {
        const auto* column = values + (features.begin + j) * x.feature_step();
        for (Index i = top; i < std::min(top + kBand, n_rows); ++i) {
          out[i * stride + j] = standard(column[rows[i]], j);
        }
      }
    }
  };
  with_values(x, [&](auto* values) {
    if (centre == nullptr) return copy_less(values, [](Index) { return 0.0; });
    copy_less(values, [first = centre + features.begin](Index j) { return first[j]; });
  });
}

template <class Real>
void Rows::copy(RowRange rows, Interval features, const double* centre, Real* out, Index stride,
                Workers& workers) const {
  const Index step = round_up(ceil_div(1 << 18, features.size()), 32);
  workers.for_parts(rows.range.size(), step, [&](Interval part, int) {
    copy({{rows.range.begin + part.begin, rows.range.begin + part.end}, rows.list}, features,
         centre, out + part.begin * stride, stride);
  });
}

template void Rows::copy(RowRange, Interval, const double*, float*, Index) const;
template void Rows::copy(RowRange, Interval, const double*, double*, Index) const;
template void Rows::copy(RowRange, Interval, const double*, float*, Index, Workers&) const;
template void Rows::copy(RowRange, Interval, const double*, double*, Index, Workers&) const;

void check_dense(const MatrixView& x) {
  if (x.layout == Layout::csr) refuse("X is sparse, but LFDA takes dense X. Convert it first.");
  check(x);
}

Rows centred_queries(const MatrixView& x, const double* mean, Index n_features) {
  check_dense(x);
  if (x.n_features != n_features) {
    refuse("X has ", x.n_features, " features, but the model was fitted to ", n_features, ".");
  }
  return {x, {mean, mean + n_features}, std::vector<double>(n_features, 1.0)};
}

}  // namespace centroda::detail::lfda
