#include "matrix/column_copy.hpp"

#include <limits>
#include <numeric>

#include "matrix/submatrix.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail {
namespace {

constexpr Index kValuesInACopyTask = 1 << 16;
constexpr double kMostCopied = 0.7;  // of the values

Index rows_in_a_copy_task(const MatrixView& x) {
  return std::max<Index>(16, kValuesInACopyTask * x.n_rows / std::max<Index>(1, stored_values(x)));
}

}  // namespace

std::optional<MatrixView> ColumnCopy::take(const MatrixView& x,
                                           const std::vector<std::int32_t>& features) {
  if (x.values == source_ && features == features_) return view_;
  source_ = x.values, features_ = features;
  return view_ = x.layout == Layout::csr ? take_sparse(x) : take_dense(x);
}

// Fresh pages cost more than the copy into them does, so the room grows by more than it must.
bool ColumnCopy::makes_room(const MatrixView& x, Index n_values, Index bytes_per_index) {
  if (static_cast<double>(n_values) > kMostCopied * static_cast<double>(stored_values(x)))
    return false;
  const Index each = bytes_per_value(x) + bytes_per_index, bytes = n_values * each + 64;
  if (bytes <= room_) return true;
  memory_.reset();
  storage_ = {};
  room_ = std::min({4 * bytes, stored_values(x) * each + 64, workers_.budget.offer(Use::copy)});
  if (room_ < bytes) return room_ = 0, false;
  memory_ = workers_.budget.hold(Use::copy, room_);
  storage_.hold(room_);
  return true;
}

std::optional<MatrixView> ColumnCopy::take_dense(const MatrixView& x) {
  const Indices features{features_.data(), static_cast<Index>(features_.size())};
  if (!makes_room(x, x.n_rows * features.size, 0)) return {};
  workers_.for_parts(x.n_rows, rows_in_a_copy_task(x), [&](Interval rows, int) {
    copy_cells(x, nullptr, rows, &features, storage_.data());
  });
  return MatrixView{storage_.data(), x.scalar, Layout::row_major, x.n_rows, features.size};
}

std::optional<MatrixView> ColumnCopy::take_sparse(const MatrixView& x) {
  if (x.n_values > std::numeric_limits<std::int32_t>::max()) return {};
  std::vector<std::int32_t> places(x.n_features, -1);
  for (std::size_t place = 0; place < features_.size(); ++place)
    places[features_[place]] = static_cast<std::int32_t>(place);
  offsets_.assign(x.n_rows + 1, 0);
  return with_csr(x, [&, place_of = places.data()](auto csr) -> std::optional<MatrixView> {
    workers_.for_parts(x.n_rows, rows_in_a_copy_task(x), [&](Interval rows, int) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        std::int32_t count = 0;
        for (Index at = csr.offsets[row]; at < csr.offsets[row + 1]; ++at)
          count += place_of[csr.indices[at]] >= 0;
        offsets_[row + 1] = count;
      }
    });
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    const Index n_values = offsets_.back();
    if (!makes_room(x, n_values, sizeof(std::int32_t))) return {};
    auto* indices = reinterpret_cast<std::int32_t*>(storage_.data());
    auto* values =
        reinterpret_cast<std::decay_t<decltype(*csr.values)>*>(indices + round_up(n_values, 2));
    // Every value is written, and one that is not wanted is overwritten, which spares a branch.
    workers_.for_parts(x.n_rows, rows_in_a_copy_task(x), [&](Interval rows, int) {
      const Index end = offsets_[rows.end];
      for (Index at = csr.offsets[rows.begin], to = offsets_[rows.begin]; to < end; ++at) {
        const std::int32_t place = place_of[csr.indices[at]];
        indices[to] = place, values[to] = csr.values[at];
        to += place >= 0;
      }
    });
    return MatrixView{
        values,  x.scalar,        Layout::csr, x.n_rows, static_cast<Index>(features_.size()),
        indices, offsets_.data(), false,       n_values};
  });
}

}  // namespace centroda::detail
