// With m_c the mean of class c, Z_c its rows less m_c, and P_c = Z_cᵀ L(A_c) Z_c / n_c:
//
//   S_w = Σ P_c,   S_b = Σ n_c m_c m_cᵀ + Σ (1 - n_c / N) (Z_cᵀ Z_c - P_c).
//
// Uniform affinity has P_c = Z_cᵀ Z_c, and needs no pairs.

#include "lfda/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "lfda/affinity.hpp"
#include "lfda/products.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail::lfda {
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

// A matrix whose columns start on cache lines, which the loops read and write fastest.
template <class Real>
struct Aligned {
  Aligned(Index n_rows, Index n_columns)
      : storage(round_up(n_rows, simd::kPadding) * n_columns),
        matrix(storage.data(), n_rows, n_columns, round_up(n_rows, simd::kPadding)) {}

  Buffer<Real> storage;
  Eigen::Map<Dense<Real>, 0, Eigen::OuterStride<>> matrix;
};

// The lower triangle of sum += a bᵀ + b aᵀ, over the first `count` columns. The products are in
// Real. A task owns some columns of the sum, and takes them in pieces that stay in the cache.
template <class Real>
void add_symmetric_product(const Aligned<Real>& a, const Aligned<Real>& b, Index count,
                           Dense<double>& sum, Workers& workers) {
  constexpr Index kHeight = 768;
  const Index size = sum.rows();
  workers.for_parts(size, kGroup, [&](Interval columns, int) {
    Aligned<Real> scratch(round_up(std::min(kHeight, size), simd::kPadding), columns.size());
    auto& piece = scratch.matrix;
    for (Index top = columns.begin; top < size; top += kHeight) {
      const Index height = std::min(kHeight, size - top);
      piece.setZero();
      for (Index i = 0; i < count; i += simd::kTileRows) {
        const Index n = std::min<Index>(simd::kTileRows, count - i);
        for (const auto& [left, right] : {std::pair(&a, &b), std::pair(&b, &a)}) {
          add_product<Real>(left->matrix.block(top, i, height, n),
                            right->matrix.block(columns.begin, i, columns.size(), n), piece.data(),
                            piece.rows());
        }
      }
      sum.block(top, columns.begin, height, columns.size()) +=
          piece.topRows(height).template cast<double>();
    }
  });
}

// Each sum is Σ z hᵀ + h zᵀ over the rows, which wait in a batch that small classes share.
template <class Real>
Sums sum_pairs(const ScatterInput& input, Workers& workers) {
  const MatrixView& x = input.rows.x;
  Sums sums = zero_sums(input);
  const Index batch = std::min<Index>(x.n_rows, 2 * simd::kTileRows);
  Aligned<Real> rows(x.n_features, batch), within(x.n_features, batch),
      between(x.n_features, batch);
  sums.pencil.inverse_scales.setZero(x.n_rows);
  Index waiting = 0, done = 0;
  const auto flush = [&] {
    add_symmetric_product(rows, within, waiting, sums.pencil.metric, workers);
    if (input.needs_between) {
      add_symmetric_product(rows, between, waiting, sums.pencil.between, workers);
    }
    waiting = 0;
    report(workers, done, x);
  };

  Affinities<Real> affinities(input.rows, input.classes.largest(), input.options, workers);
  for (Index c = 0; c < input.classes.count(); ++c) {
    const auto size = static_cast<double>(input.classes.size(c));
    if (size == 1) continue;
    const auto inverse = static_cast<Real>(1 / size);
    const auto others = static_cast<Real>(1 - size / static_cast<double>(x.n_rows));
    const auto add_row = [&](const auto& row, const auto& pull, Real degree) {
      rows.matrix.col(waiting) = row;
      within.matrix.col(waiting) = (row * (degree / 2) - pull) * inverse;
      between.matrix.col(waiting) = (row * Real{0.5} - within.matrix.col(waiting).array()) * others;
      sums.uncancelled_trace += degree * inverse * row.square().sum();
      ++done;
      if (++waiting == batch) flush();
    };
    affinities.visit(input.classes.members(c), input.means.col(c).data(), add_row);
    sums.pencil.inverse_scales.segment(input.classes.offsets[c], input.classes.size(c)) =
        affinities.inverse_scales().template cast<double>();
  }
  if (waiting > 0) flush();
  return sums;
}

double rho_for(const Dense<double>& within, const ScatterInput& input) {
  const auto freedom = static_cast<double>(input.rows.x.n_rows - input.classes.count());
  return rho_of(input.options.shrinkage, within.trace(), freedom);
}

// Products in float take half the time. They are used for data that has no more precision itself,
// when there are enough pairs to matter, and only if their rounding is small beside ρ.
Sums sum_in_enough_precision(const ScatterInput& input, Workers& workers) {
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
    Sums sums = sum_pairs<float>(input, workers);
    const double rho = rho_for(sums.pencil.metric, input);
    if (kRoundingOverRho * sums.uncancelled_trace < rho) return sums;
  }
  return sum_pairs<double>(input, workers);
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

void check_shrinkage(double shrinkage) {
  if (!(shrinkage >= 0 && std::isfinite(shrinkage))) {
    refuse("shrinkage=", shrinkage, " must be a number of at least 0.");
  }
}

double rho_of(double shrinkage, double within_trace, double freedom) {
  return shrinkage * std::max(within_trace, 0.0) / std::max(freedom, 1.0) + kEpsilon;
}

double automatic_shrinkage(double freedom, Index n_classes, Index n_features) {
  constexpr double kManyRowsPerFeature = 8;
  const auto classes = static_cast<double>(n_classes);
  const double rows_per_class = 1 + freedom / classes;
  return 1 / (1 + freedom / (kManyRowsPerFeature * static_cast<double>(n_features))) +
         classes / (rows_per_class * rows_per_class);
}

Pencil measure_scatter(const ScatterInput& input, const Lapack& lapack, Workers& workers) {
  Pencil pencil =
      (input.options.affinity == Affinity::uniform ? sum_without_pairs(input, lapack, workers)
                                                   : sum_in_enough_precision(input, workers))
          .pencil;
  if (input.needs_between) add_class_means(input, lapack, workers, pencil.between);
  pencil.rho = rho_for(pencil.metric, input);
  pencil.metric *= 1 / pencil.rho;
  pencil.metric.diagonal().array() += 1;
  workers.report(kLastShare);
  return pencil;
}

}  // namespace centroda::detail::lfda
