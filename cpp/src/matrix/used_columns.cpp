#include "matrix/used_columns.hpp"

#include <cmath>
#include <utility>

#include "matrix/typed.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail {

UsedColumns::UsedColumns(const MatrixView& x, bool keep_all, Workers& workers)
    : view_(x), n_features_(x.n_features), workers_(workers) {
  constexpr Index kManyColumns = 4096;
  const Index bytes = x.n_values * (x.wide_indices ? 8 : 4) + 4 * x.n_features;
  if (keep_all || x.layout != Layout::csr || x.n_features < kManyColumns ||
      bytes > workers.budget.offer(Use::columns)) {
    return;
  }
  with_csr(x, [&](auto csr) { renumber(csr.values, csr.indices, csr.offsets); });
  if (!columns_.empty()) memory_ = workers.budget.hold(Use::columns, bytes);
}

template <class In, class I>
void UsedColumns::renumber(const In* values, const I* indices, const I* offsets) {
  const Index begin = offsets[0], end = offsets[view_.n_rows];
  std::vector<std::int32_t> places(n_features_);
  Index n_used = 0;
  for (Index at = begin; at < end; ++at) {
    n_used += 1 - std::exchange(places[indices[at]], 1);
    // The refusal of a value that is not finite must name its own column.
    if (2 * n_used > n_features_ || !std::isfinite(static_cast<double>(values[at]))) return;
  }
  if (n_used == 0) return;
  for (std::int32_t column = 0; column < n_features_; ++column) {
    if (places[column] == 0) continue;
    places[column] = static_cast<std::int32_t>(columns_.size());
    columns_.push_back(column);
  }
  std::vector<I>& renumbered = indices_.emplace<std::vector<I>>(view_.n_values);
  for (Index at = begin; at < end; ++at) renumbered[at] = places[indices[at]];
  view_.indices = renumbered.data();
  view_.n_features = n_used;
}

template <class T>
std::vector<T> UsedColumns::spread(const std::vector<T>& rows, T filler) const {
  const auto size = static_cast<Index>(rows.size() / columns_.size()) * n_features_;
  std::vector<T> wide;
  wide.reserve(size);
  prefer_huge_pages(wide.data(), size * Index{sizeof(T)});
  auto next = rows.begin();
  for (Index start = 0; start < size; start += n_features_) {
    wide.resize(start + n_features_, filler);
    for (const std::int32_t column : columns_) wide[start + column] = *next++;
    workers_.poll();
  }
  return wide;
}

void UsedColumns::restore(LinearFit& fit) {
  if (columns_.empty()) return;
  if (fit.deviations && fit.deviations != last_deviations_) {
    last_deviations_ = fit.deviations;
    spread_deviations_ = std::make_shared<const std::vector<double>>(spread(*fit.deviations, 0.0));
  }
  if (fit.deviations) fit.deviations = spread_deviations_;
  fit.model.n_features = n_features_;
  std::visit([this](auto& values) { values = this->spread(values, {}); }, fit.model.coef);
  fit.summary.feature_scales = spread(fit.summary.feature_scales, 1.0);
  if (auto& outliers = fit.summary.wild_rows) outliers->feature = columns_[outliers->feature];
}

}  // namespace centroda::detail
