#pragma once

// The two products of a sweep, on one tile of dense or of CSR rows. Outputs are named by their
// slots among the active ones, and a tile has a column of kTileRows numbers for each that it meets.

#include "matrix/typed.hpp"
#include "passes/dense_sources.hpp"
#include "passes/lane_groups.hpp"
#include "passes/row_tiles.hpp"

namespace centroda::detail {

// Sums that stripes of rows have left one after another, each `size` long.
template <class Sum>
struct StripeSums {
  const Sum* first;
  Index count, size;
};

template <class Source>
class DenseProducts {
 public:
  using Sum = typename Source::Sum;
  using Weight = typename Source::Weight;
  static constexpr bool kIsRounded = std::is_integral_v<Weight>;

  template <class... Arguments>
  DenseProducts(const MatrixView& x, const Scaling& scaling, Workers& workers,
                const Arguments&... of_source)
      : x_(x),
        scaling_(scaling),
        workers_(workers),
        source_(of_source..., workers),
        stride_(Source::stride_for(x.n_features)),
        weights_(workers.count()),
        sums_(workers.count()) {}

  bool in_place() const { return source_.in_place(); }
  Index block_rows(int n_groups) const { return rows_in_a_block(source_, x_, n_groups); }
  Index size(Index n_slots) const { return n_slots * stride_; }
  double values_in_a_row() const { return static_cast<double>(x_.n_features); }

  // Takes the weights to project on, and returns what centres each one's projections.
  std::vector<double> pack(const std::vector<const double*>& weights) {
    const auto n_slots = static_cast<Index>(weights.size());
    Weight* packed = packed_.hold(size(n_slots));
    std::vector<double> offsets(n_slots);
    for_each_slot(n_slots, [&](Index slot, int worker) {
      offsets[slot] = source_.pack(weights[slot], scaling_, worker, packed + slot * stride_);
    });
    return offsets;
  }

  void open(Index begin, Index end, int worker) { source_.reader(worker).open(begin, end); }

  void project(const TileRows& rows, const std::vector<int>& slots, Sum* tile, int worker) {
    const Weight* const* weights = point(weights_[worker], packed_.data(), slots);
    const auto count = static_cast<int>(rows.own.size);
    source_.reader(worker).read(count, rows.ahead.size, rows, [&](const auto& loops, auto* at) {
      loops.project(at, count, weights, static_cast<int>(slots.size()), x_.n_features, tile);
    });
  }

  void accumulate(const TileRows& rows, const std::vector<int>& slots, const Sum* tile, Sum* sums,
                  int worker) {
    Sum* const* own = point(sums_[worker], sums, slots);
    const auto count = static_cast<int>(rows.own.size);
    source_.reader(worker).read(count, rows.ahead.size, rows, [&](const auto& loops, auto* at) {
      source_.accumulate(loops, at, count, tile, static_cast<int>(slots.size()), 0, x_.n_features,
                         own);
    });
  }

  void add(StripeSums<Sum> sums, const std::vector<double*>& totals) const {
    for_each_slot(static_cast<Index>(totals.size()), [&](Index slot, int) {
      for (Index stripe = 0; stripe < sums.count; ++stripe) {
        as_array(totals[slot], x_.n_features) +=
            as_array(sums.first + stripe * sums.size + slot * stride_, x_.n_features)
                .template cast<double>();
      }
    });
  }

  // Into the normalised space, for a sum of rows whose factors add up to `mass`.
  void normalise(double* total, double mass) const {
    source_.normalise(total, scaling_);
    source_.centre(total, mass, scaling_);
  }

 private:
  template <class Body>
  void for_each_slot(Index n_slots, Body body) const {
    workers_.for_parts(n_slots, ceil_div(1 << 12, stride_), [&](Interval part, int worker) {
      for (Index slot = part.begin; slot < part.end; ++slot) body(slot, worker);
    });
  }

  template <class T>
  T* const* point(std::vector<T*>& pointers, T* storage, const std::vector<int>& slots) const {
    pointers.clear();
    for (const int slot : slots) pointers.push_back(storage + slot * stride_);
    return pointers.data();
  }

  MatrixView x_;
  const Scaling& scaling_;
  Workers& workers_;
  Source source_;
  Index stride_;
  Buffer<Weight> packed_;
  std::vector<std::vector<Weight*>> weights_;  // for each worker
  std::vector<std::vector<Sum*>> sums_;
};

// Slots take the lanes of feature-major tables in order, as in the sparse passes.
template <class Real>
class SparseProducts {
 public:
  using Sum = Real;
  static constexpr bool kIsRounded = false;

  SparseProducts(const MatrixView& x, const Scaling& scaling, Workers& workers, Index n_outputs)
      : x_(x),
        scaling_(scaling),
        workers_(workers),
        lanes_(std::min(LaneGroup::lanes_for(n_outputs), most_lanes(x.n_features))) {}

  static bool in_place() { return true; }
  Index block_rows(int n_groups) const { return Index{simd::kTileRows} * n_groups; }
  Index size(Index n_slots) const { return round_up(n_slots, lanes_) * x_.n_features; }
  double values_in_a_row() const {
    return static_cast<double>(x_.n_values) / static_cast<double>(std::max<Index>(1, x_.n_rows));
  }

  std::vector<double> pack(const std::vector<const double*>& weights) {
    const auto n_slots = static_cast<Index>(weights.size());
    const Index n_lanes = round_up(n_slots, lanes_);
    Real* tables = tables_.hold(size(n_slots));
    std::vector<double> parts(ceil_div(x_.n_features, kFeaturesAtOnce) * n_slots);
    for_each_block(n_lanes, [&](Index slot, Interval features) {
      Real* lane = tables + place_of(slot);
      double centre = 0;
      for (Index j = features.begin; j < features.end; ++j) {
        lane[j * lanes_] =
            slot < n_slots ? static_cast<Real>(weights[slot][j] * scaling_.scale[j]) : 0;
        centre += scaling_.mean[j] * lane[j * lanes_];
      }
      if (slot < n_slots) parts[features.begin / kFeaturesAtOnce * n_slots + slot] = centre;
    });
    std::vector<double> offsets(n_slots);
    for (std::size_t at = 0; at < parts.size(); ++at) offsets[at % n_slots] -= parts[at];
    return offsets;
  }

  static void open(Index /*begin*/, Index /*end*/, int /*worker*/) {}

  void project(const TileRows& rows, const std::vector<int>& slots, Real* tile, int /*worker*/) {
    const auto count = static_cast<int>(rows.own.size);
    for_each_table(slots, [&](Index table, Interval columns, Real* by_row) {
      with_csr_in<Real>(x_, [&](auto csr) {
        sparse_kernels(csr).project(csr, rows.own.values, count, lanes_, tables_.data() + table,
                                    by_row);
      });
      for (Index k = columns.begin; k < columns.end; ++k) {
        const Real* lane = by_row + slots[k] % lanes_;
        for (Index i = 0; i < count; ++i) tile[k * simd::kTileRows + i] = lane[i * lanes_];
      }
    });
  }

  void accumulate(const TileRows& rows, const std::vector<int>& slots, const Real* tile, Real* sums,
                  int /*worker*/) {
    const auto count = static_cast<int>(rows.own.size);
    for_each_table(slots, [&](Index table, Interval columns, Real* by_row) {
      std::fill_n(by_row, count * lanes_, Real{0});
      for (Index k = columns.begin; k < columns.end; ++k) {
        Real* lane = by_row + slots[k] % lanes_;
        for (Index i = 0; i < count; ++i) lane[i * lanes_] = tile[k * simd::kTileRows + i];
      }
      with_csr_in<Real>(x_, [&](auto csr) {
        sparse_kernels(csr).accumulate(csr, rows.own.values, count, lanes_, by_row, sums + table);
      });
    });
  }

  void add(StripeSums<Real> sums, const std::vector<double*>& totals) const {
    for_each_block(static_cast<Index>(totals.size()), [&](Index slot, Interval features) {
      for (Index stripe = 0; stripe < sums.count; ++stripe) {
        const Real* lane = sums.first + stripe * sums.size + place_of(slot);
        for (Index j = features.begin; j < features.end; ++j) totals[slot][j] += lane[j * lanes_];
      }
    });
  }

  void normalise(double* total, double mass) const {
    auto sum = as_array(total, x_.n_features);
    sum = (sum - mass * as_array(scaling_.mean)) * as_array(scaling_.scale);
  }

 private:
  Index place_of(Index slot) const {
    return slot / lanes_ * lanes_ * x_.n_features + slot % lanes_;
  }

  template <class Body>
  void for_each_block(Index n_slots, Body body) const {
    workers_.for_parts(x_.n_features, kFeaturesAtOnce, [&](Interval features, int) {
      for (Index slot = 0; slot < n_slots; ++slot) body(slot, features);
    });
  }

  // Calls body(the table's place, the columns in it, scratch) for these rising slots.
  template <class Body>
  void for_each_table(const std::vector<int>& slots, Body body) const {
    Real by_row[simd::kTileRows * simd::kMostLanes];
    const auto n_columns = static_cast<Index>(slots.size());
    for (Index begin = 0, end = 0; begin < n_columns; begin = end) {
      while (end < n_columns && slots[end] / lanes_ == slots[begin] / lanes_) ++end;
      body(place_of(slots[begin] / lanes_ * lanes_), Interval{begin, end}, by_row);
    }
  }

  MatrixView x_;
  const Scaling& scaling_;
  Workers& workers_;
  int lanes_;
  Buffer<Real> tables_;
};

}  // namespace centroda::detail
