#include "predictor/row.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

bool all_finite(const double* values, Index count) {
  return std::all_of(values, values + count, [](double value) { return std::isfinite(value); });
}

}  // namespace

void Frame::read(Row row, double* out) const {
  std::fill_n(out, row.x.n_features, 0.0);
  row.for_each_value([out](Index feature, double value) { out[feature] += value; });
  for (std::size_t j = 0; j < origin.size(); ++j) out[j] -= origin[j];
  for (std::size_t j = 0; j < scales.size(); ++j) out[j] *= scales[j];
  require_finite(out, row.x.n_features);
}

void require_finite(const double* values, Index count) {
  if (!all_finite(values, count)) throw NotFinite();
}

void check_model_values(const double* values, Index count) {
  if (!all_finite(values, count)) refuse("The model holds NaN or infinity. Fit it again.");
}

double squared_length(const double* values, Index count) {
  return std::transform_reduce(values, values + count, values, 0.0);
}

void to_unit_length(double* values, Index count) {
  const auto divide_by = [&](double divisor) {
    for (Index j = 0; j < count; ++j) values[j] /= divisor;
  };
  if (!std::isnormal(squared_length(values, count))) {  // the squares overflow or vanish
    const auto [least, most] = std::minmax_element(values, values + count);
    if (*least == 0 && *most == 0) return;
    divide_by(std::max(-*least, *most));
  }
  divide_by(std::sqrt(squared_length(values, count)));
}

}  // namespace centroda::detail
