#include "centroda/matrix_view.hpp"

#include <algorithm>
#include <limits>

#include "matrix/typed.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

using detail::refuse;

constexpr Index kLargestSide = std::numeric_limits<std::int32_t>::max() - 1;

template <class In, class I>
void check_csr(const MatrixView& x, simd::CsrArrays<In, I> csr) {
  if (csr.offsets == nullptr) refuse("The CSR offsets of X are null.");
  Index previous = 0;
  for (Index row = 0; row <= x.n_rows; ++row) {
    const Index offset = csr.offsets[row];
    if (offset < previous || offset > x.n_values) {
      refuse("X is not a valid CSR matrix: its offsets (indptr) must rise from 0 to at most ",
             x.n_values, ", but entry ", row, " is ", offset, ".");
    }
    previous = offset;
  }
  if (previous == csr.offsets[0]) return;
  if (csr.values == nullptr || csr.indices == nullptr) refuse("The CSR arrays of X are null.");

  using Unsigned = std::make_unsigned_t<I>;
  const auto outside = [limit = static_cast<Unsigned>(x.n_features)](I index) {
    return static_cast<Unsigned>(index) >= limit;
  };
  const I *begin = csr.indices + csr.offsets[0], *end = csr.indices + previous;
  if (std::count_if(begin, end, outside) > 0) {
    refuse("X is not a valid CSR matrix: the index ", *std::find_if(begin, end, outside),
           " is out of range for ", x.n_features, " features.");
  }
}

void check_dense(const MatrixView& x) {
  if (x.values == nullptr && x.n_rows > 0) refuse("The values of X are null.");
  const bool by_rows = x.layout == Layout::row_major;
  const Index length = by_rows ? x.n_features : x.n_rows, count = by_rows ? x.n_rows : x.n_features;
  if (x.stride != 0 && x.stride < length) {
    refuse("X has stride=", x.stride, ", but a ", by_rows ? "row" : "column", " has ", length,
           " values. Pass at least that, or 0 if there are no gaps; and check the layout.");
  }
  if (count > 0 && x.stride > std::numeric_limits<Index>::max() / 8 / count) {
    refuse("X has stride=", x.stride, ", which reaches past any memory.");
  }
}

}  // namespace

void detail::refuse_narrow_values() {
  refuse(
      "int8, float16 and bfloat16 are read only as the dense rows of CDA and of logistic "
      "regression. Convert these values to float.");
}

void check(const MatrixView& x) {
  if (x.n_rows < 0 || x.n_features < 1) {
    refuse("X has ", x.n_rows, " rows and ", x.n_features, " features; it needs a feature.");
  }
  if (x.n_rows > kLargestSide || x.n_features > kLargestSide) {
    refuse("X has ", x.n_rows, " rows and ", x.n_features, " features; the limit for each is ",
           kLargestSide, ".");
  }
  if (x.layout == Layout::csr) {
    detail::with_csr(x, [&](auto csr) { check_csr(x, csr); });
  } else {
    check_dense(x);
  }
}

}  // namespace centroda
