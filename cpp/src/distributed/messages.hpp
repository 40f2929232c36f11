#pragma once

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "backend/local_backend.hpp"
#include "matrix/submatrix.hpp"
#include "passes/doubts.hpp"

namespace centroda::detail {

template <auto... kMethods>
struct Methods {
  template <auto kMethod>
  static int place_of() {
    constexpr std::array kSame{std::is_same_v<Methods<kMethod>, Methods<kMethods>>...};
    return static_cast<int>(std::find(kSame.begin(), kSame.end(), true) - kSame.begin());
  }
  template <class Body>
  static void visit(int place, Body body) {
    ((place-- == 0 ? body(kMethods) : void()), ...);
  }
};

// What a shard runs for the driver. Each is sent as its place here.
using Calls =
    Methods<&LocalBackend::select, &LocalBackend::moments, &LocalBackend::deviations,
            &LocalBackend::spaced_rows, &LocalBackend::class_sums, &LocalBackend::sums_along,
            &LocalBackend::long_rows, &LocalBackend::leave_out, &LocalBackend::set_targets,
            &LocalBackend::rank_rows, &LocalBackend::row_lengths, &LocalBackend::set_ranks,
            &LocalBackend::drawn_rows, &LocalBackend::sample_losses, &LocalBackend::log_losses>;

// A request is a sequence of these, each followed by its arguments. Only the last one replies, and
// only it may have arguments that differ between the shards.
enum class Operation : std::uint8_t {
  count_values,
  set_task,
  call,
  open_sweeps,
  open,
  // These need an open batch.
  advance,
  project,
  evaluate,
  hessian,
  focus,
  accumulate,
  accumulate_given,  // with the r that the driver holds
  give_projections,
  // These need open sweeps.
  class_sums,
  forget_doubts,
  sweep,
  choose,
  give_chosen,
};

// What travels of each type that is more than plain bytes.
inline auto fields(ClassTotals& v) {
  return std::tie(v.class_weights, v.class_rows, v.class_squares, v.twin);
}
inline auto fields(Code& v) { return std::tie(v.n_classes, v.offsets, v.classes, v.signs); }
inline auto fields(DenseSample& v) { return std::tie(v.values, v.labels); }
inline auto fields(FarRows& v) { return std::tie(v.rows, v.labels, v.total); }
inline auto fields(Fence& v) { return std::tie(v.centre, v.scale); }
inline auto fields(GatheredRows& v) { return std::tie(v.scalar, v.values, v.indices, v.offsets); }
inline auto fields(Lines& v) { return std::tie(v.n_features, v.coef, v.intercept); }
inline auto fields(LogLosses& v) { return std::tie(v.sums, v.weights); }
inline auto fields(LossSample& v) { return std::tie(v.labels, v.weights, v.losses); }
inline auto fields(Moments& v) { return std::tie(v.weight, v.mean, v.variance); }
inline auto fields(RowLengths& v) { return std::tie(v.labels, v.lengths); }
inline auto fields(RowSample& v) { return std::tie(v.ends, v.features, v.values); }
inline auto fields(Scaling& v) {
  return std::tie(v.mean, v.scale, v.total_variance, v.far_from_origin);
}
inline auto fields(WeightedRows& v) { return std::tie(v.rows, v.labels, v.weights, v.rivals); }
inline auto fields(TargetStats& v) {
  return std::tie(static_cast<ClassTotals&>(v), v.loss, v.code, v.scaling, v.weight_unit,
                  v.class_factors, v.seed);
}

// The transport adds these up as it does sums of rows, so that a worker sends one for all its
// blocks.
inline std::array<double*, 10> numbers_of(LossSums& v) {
  return {&v.value, &v.slope,        &v.curvature,    &v.bias_slope, &v.bias_curvature,
          &v.cross, &v.residuals[0], &v.residuals[1], &v.correct[0], &v.correct[1]};
}

// Typed values as bytes, in this machine's byte order. One walk over a value both writes and reads.
class Message {
 public:
  Message() = default;
  explicit Message(std::string received) : bytes_(std::move(received)), reads_(true) {}

  template <class... T>
  Message& put(const T&... values) {
    (pass(const_cast<T&>(values)), ...);
    return *this;
  }
  template <class T>
  T get() {
    T value{};
    pass(value);
    return value;
  }
  // Writes or reads plain values, whose number the other side knows.
  template <class T>
  void pass_array(T* values, std::size_t count) {
    const std::size_t size = count * sizeof(T);
    if (size == 0) return;
    if (!reads_) {
      bytes_.append(reinterpret_cast<const char*>(values), size);
    } else if (size <= bytes_.size() - position_) {
      position_ += bytes_.copy(reinterpret_cast<char*>(values), size, position_);
    } else {
      throw std::runtime_error("A message is cut short. Do all machines run the same centroda?");
    }
  }

  bool done() const { return position_ == bytes_.size(); }
  std::string take() { return std::exchange(bytes_, {}); }

 private:
  template <class T>
  T passed(T value) {
    pass_array(&value, 1);
    return value;
  }
  template <class T>
  void pass(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      pass_array(&value, 1);
    } else {
      std::apply([this](auto&... parts) { (this->pass(parts), ...); }, fields(value));
    }
  }
  template <class T>
  void pass(std::vector<T>& values) {
    const std::size_t size = passed(values.size());
    if (reads_) values.resize(size);
    if constexpr (std::is_trivially_copyable_v<T>) {
      pass_array(values.data(), size);
    } else {
      for (T& value : values) pass(value);
    }
  }
  void pass(std::optional<Code>& code) {
    if (passed(code.has_value())) pass(code ? *code : code.emplace());
  }
  void pass(std::shared_ptr<const Scaling>& scaling) {
    if (reads_) scaling = std::make_shared<Scaling>();
    pass(const_cast<Scaling&>(*scaling));
  }
  void pass(decltype(Lines::coef)& coef) {
    if (passed(coef.index()) != coef.index()) coef = std::vector<double>();
    std::visit([this](auto& values) { this->pass(values); }, coef);
  }

  std::string bytes_;
  bool reads_ = false;
  std::size_t position_ = 0;
};

}  // namespace centroda::detail
