#pragma once

// The values of one row, one at a time.

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "matrix/typed.hpp"

namespace centroda::detail {

// Calls body(feature, value) once for each feature that the row stores, with repeats added up.
template <class In, class I, class Body>
void for_each_entry(simd::CsrArrays<In, I> csr, Index row, std::vector<std::pair<I, double>>& copy,
                    Body body) {
  const Index begin = csr.offsets[row], end = csr.offsets[row + 1];
  const I* last = csr.indices + end;
  if (std::adjacent_find(csr.indices + begin, last, std::greater_equal<>()) == last) {
    for (Index at = begin; at < end; ++at) body(csr.indices[at], csr.values[at]);
    return;
  }
  copy.clear();
  for (Index at = begin; at < end; ++at) copy.emplace_back(csr.indices[at], csr.values[at]);
  std::sort(copy.begin(), copy.end(), [](auto& a, auto& b) { return a.first < b.first; });
  for (auto entry = copy.begin(); entry != copy.end();) {
    const I feature = entry->first;
    double value = 0;
    for (; entry != copy.end() && entry->first == feature; ++entry) value += entry->second;
    body(feature, value);
  }
}

// Calls body(feature, value) for the row's stored values, in any layout.
template <class Body>
void for_each_cell(const MatrixView& x, Index row, Body body) {
  if (x.layout == Layout::csr) {
    return with_csr(x, [&](auto csr) {
      std::vector<std::pair<std::decay_t<decltype(*csr.indices)>, double>> copy;
      for_each_entry(csr, row, copy, body);
    });
  }
  with_any_values(x, [&](auto* values) {
    const auto* first = values + row * x.row_step();
    const Index step = x.feature_step();
    for (Index j = 0; j < x.n_features; ++j) body(j, value_of(first[j * step]));
  });
}

}  // namespace centroda::detail
