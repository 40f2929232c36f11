#include "matrix/cells.hpp"

#include <algorithm>
#include <utility>

#include "matrix/typed.hpp"

namespace centroda::detail {

Cells& Cells::read(Index row) {
  if (x_.layout != Layout::csr) {
    values_.resize(x_.n_features);
    with_any_values(x_, [&, out = values_.data(), step = x_.feature_step()](auto* values) {
      values += row * x_.row_step();
      const Index width = x_.n_features;
      if (step == 1) {  // which the compiler vectorises
        for (Index j = 0; j < width; ++j) out[j] = value_of(values[j]);
      } else {
        for (Index j = 0; j < width; ++j) out[j] = value_of(values[j * step]);
      }
    });
    return *this;
  }
  with_csr(x_, [&](auto csr) {
    const Index begin = csr.offsets[row], end = csr.offsets[row + 1];
    values_.assign(csr.values + begin, csr.values + end);
    features_.assign(csr.indices + begin, csr.indices + end);
  });
  int falls = 0;
  for (Index at = 1; at < size(); ++at) falls |= features_[at - 1] >= features_[at];
  if (falls != 0) add_up_repeats();
  return *this;
}

void Cells::add_up_repeats() {
  std::vector<std::pair<std::int32_t, double>> entries(size());
  for (Index at = 0; at < size(); ++at) entries[at] = {features_[at], values_[at]};
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.first < b.first; });
  Index kept = 0;
  for (const auto& [feature, value] : entries) {
    if (kept == 0 || feature != features_[kept - 1]) features_[kept] = feature, values_[kept++] = 0;
    values_[kept - 1] += value;
  }
  values_.resize(kept);
}

}  // namespace centroda::detail
