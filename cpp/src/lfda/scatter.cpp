// With m_c the mean of class c, Z_c its rows less m_c, and P_c = Z_cᵀ L(A_c) Z_c / n_c:
//
//   S_w = Σ P_c,   S_b = Σ n_c m_c m_cᵀ + Σ (1 - n_c / N) (Z_cᵀ Z_c - P_c).
//
// Uniform affinity has P_c = Z_cᵀ Z_c, and needs no pairs.

#include "lfda/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "lfda/affinity.hpp"

namespace centroda::detail {
namespace {

constexpr double kFirstShare = 0.05, kLastShare = 0.9;  // of the whole fit's progress

// Holds S_w in place of B.
struct Sums {
  Pencil pencil;
  double uncancelled_trace =
      0;  // of Σ Z_cᵀ diag(A_c 1) Z_c / n_c, which S_w's rounding scales with
};

Sums zero_sums(const ScatterInput& input) {
  const Index size = input.rows.x.n_features;
  Sums sums;
  sums.pencil.metric.setZero(size, size);
  if (input.needs_between) sums.pencil.between.setZero(size, size);
  return sums;
}

Index batch_rows(const MatrixView& x) {
  const Index rows = kWorkPerCall / (x.n_features * x.n_features);
  return std::min(x.n_rows, std::clamp<Index>(rows, 32, 1024));
}

void report(Workers& workers, Index rows_done, const MatrixView& x) {
  const double done = static_cast<double>(rows_done) / static_cast<double>(x.n_rows);
  workers.report(kFirstShare + (kLastShare - kFirstShare) * done);
}

Sums sum_without_pairs(const ScatterInput& input, const Lapack& lapack, Workers& workers) {
  const MatrixView& x = input.rows.x;
  Sums sums = zero_sums(input);
  Dense<double> batch(x.n_features, batch_rows(x));
  for (Index top = 0; top < x.n_rows; top += batch.cols()) {
    const Index count = std::min<Index>(batch.cols(), x.n_rows - top);
    input.rows.copy({{top, top + count}}, input.rows.all_features(), nullptr, batch.data(),
                    batch.rows());
    for (Index i = 0; i < count; ++i)
      batch.col(i) -= input.means.col(input.classes.labels[top + i]);
    add_square(lapack, batch.leftCols(count), 'N', sums.pencil.metric);
    report(workers, top + count, x);
  }
  return sums;
}

// Each sum is Σ z hᵀ + h zᵀ over the rows. They wait in a batch, so that small classes share a
// product. Batches are multiplied in Real and added up in double.
template <class Real>
Sums sum_pairs(const ScatterInput& input, const Lapack& lapack, Workers& workers) {
  const MatrixView& x = input.rows.x;
  Sums sums = zero_sums(input);
  Dense<Real> rows(x.n_features, batch_rows(x)), within(rows.rows(), rows.cols());
  Dense<Real> between(rows.rows(), rows.cols()), product;
  Index waiting = 0, done = 0;

  const auto add_batch = [&](const Dense<Real>& halves, Dense<double>& sum) {
    if constexpr (std::is_same_v<Real, double>) {
      symmetric_product(lapack, rows.leftCols(waiting), halves.leftCols(waiting), 1, sum);
    } else {
      product.resize(sum.rows(), sum.cols());
      symmetric_product(lapack, rows.leftCols(waiting), halves.leftCols(waiting), 0, product);
      for (Index j = 0; j < sum.cols(); ++j) {
        sum.col(j).tail(sum.rows() - j) +=
            product.col(j).tail(sum.rows() - j).template cast<double>();
      }
    }
    report(workers, done, x);
  };
  const auto flush = [&] {
    add_batch(within, sums.pencil.metric);
    if (input.needs_between) add_batch(between, sums.pencil.between);
    waiting = 0;
  };

  Affinities<Real> affinities(input.rows, input.classes.largest(), input.options, lapack, workers);
  for (Index c = 0; c < input.classes.count(); ++c) {
    const auto size = static_cast<double>(input.classes.size(c));
    if (size == 1) continue;
    const auto inverse = static_cast<Real>(1 / size);
    const auto others = static_cast<Real>(1 - size / static_cast<double>(x.n_rows));
    const auto add_row = [&](const auto& row, const auto& pull, Real degree) {
      rows.col(waiting) = row;
      within.col(waiting) = (row * (degree / 2) - pull) * inverse;
      between.col(waiting) = (row * Real{0.5} - within.col(waiting).array()) * others;
      sums.uncancelled_trace += degree * inverse * row.square().sum();
      ++done;
      if (++waiting == rows.cols()) flush();
    };
    affinities.visit(input.classes.members(c), input.means.col(c).data(), add_row);
  }
  if (waiting > 0) flush();
  return sums;
}

double rho_of(double within_trace, const ScatterInput& input) {
  const Index freedom = std::max<Index>(input.rows.x.n_rows - input.classes.count(), 1);
  return input.options.shrinkage * std::max(within_trace, 0.0) / static_cast<double>(freedom) +
         kEpsilon;
}

// Products in float take half the time. They are used for data that has no more precision itself,
// when there are enough pairs to matter, and only if their rounding is small beside ρ.
Sums sum_in_enough_precision(const ScatterInput& input, const Lapack& lapack, Workers& workers) {
  constexpr double kMuchWork = 1e9;
  constexpr double kRoundingOverRho = 5 * std::numeric_limits<float>::epsilon();
  const MatrixView& x = input.rows.x;
  double work = 0;
  for (Index c = 0; c < input.classes.count(); ++c) {
    work += std::pow(input.classes.size(c), 2) * static_cast<double>(x.n_features);
  }
  const bool may_hold =
      kRoundingOverRho * 2 * static_cast<double>(x.n_rows) < input.options.shrinkage;
  if (x.scalar != Scalar::float64 && work > kMuchWork && may_hold) {
    Sums sums = sum_pairs<float>(input, lapack, workers);
    const double rho = rho_of(sums.pencil.metric.trace(), input);
    if (kRoundingOverRho * sums.uncancelled_trace < rho) return sums;
  }
  return sum_pairs<double>(input, lapack, workers);
}

void add_class_means(const ScatterInput& input, const Lapack& lapack, Workers& workers,
                     Dense<double>& between) {
  const Index step = batch_rows(input.rows.x);
  for (Index first = 0; first < input.classes.count(); first += step) {
    Dense<double> batch =
        input.means.middleCols(first, std::min(step, input.classes.count() - first));
    for (Index i = 0; i < batch.cols(); ++i)
      batch.col(i) *= std::sqrt(input.classes.size(first + i));
    add_square(lapack, batch, 'N', between);
    workers.poll();
  }
}

}  // namespace

Pencil measure_scatter(const ScatterInput& input, const Lapack& lapack, Workers& workers) {
  Pencil pencil = (input.options.affinity == Affinity::uniform
                       ? sum_without_pairs(input, lapack, workers)
                       : sum_in_enough_precision(input, lapack, workers))
                      .pencil;
  if (input.needs_between) add_class_means(input, lapack, workers, pencil.between);
  pencil.metric *= 1 / rho_of(pencil.metric.trace(), input);
  pencil.metric.diagonal().array() += 1;
  workers.report(kLastShare);
  return pencil;
}

}  // namespace centroda::detail
