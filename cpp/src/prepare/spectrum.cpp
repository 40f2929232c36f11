// Nyström's approximation (Frangella, Tropp and Udell, 2023, "Randomized Nyström preconditioning").
// With S the sample, Ω some of its own rows and Q an orthonormal basis of the rows of Ω Sᵀ,
// SᵀS ≈ (QS)ᵀ QS.

#include "prepare/spectrum.hpp"

#include <Eigen/Eigenvalues>
#include <array>
#include <cmath>

#include "matrix/cells.hpp"
#include "passes/passes.hpp"
#include "runtime/random.hpp"

namespace centroda::detail {
namespace {

using simd::kTileRows;

constexpr Index kMostRank = 96, kRowsPerDirection = 20;

// Rows of floats, padded with zeros as the dense loops want them.
struct Block {
  Index n_rows = 0, width = 0, stride = 0;
  Buffer<float> values;

  Block(Index rows, Index columns)
      : n_rows(rows),
        width(columns),
        stride(round_up(columns, simd::kPadding)),
        values(rows * stride) {
    std::fill_n(values.data(), rows * stride, 0);
  }
  float* operator[](Index row) const { return values.data() + row * stride; }
  auto matrix() const {
    using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(values.data(), n_rows, width, stride);
  }
};

using RowPointers = std::array<float*, kTileRows + simd::kLookahead>;

RowPointers point_at(float* first, Index count, Index stride) {
  RowPointers rows;
  for (Index i = 0; i < static_cast<Index>(rows.size()); ++i)
    rows[i] = first + std::min(i, count - 1) * stride;
  return rows;
}

// Calls body(first, count) for bands of `size` indices, in parallel.
template <class Body>
void for_each_band(Index n, Index size, Workers& workers, Body body) {
  workers.parallel_for(ceil_div(n, size), [&](Index task, int) {
    body(task * size, static_cast<int>(std::min(size, n - task * size)));
  });
}

// A Bᵀ, where A has at most kMostRank rows.
Block times_transposed(const Block& a, const Block& b, Workers& workers) {
  Block out(a.n_rows, b.n_rows);
  const RowPointers directions = point_at(a[0], a.n_rows, a.stride);
  for_each_band(b.n_rows, 48, workers, [&](Index first, int count) {
    const Buffer<float> tile(a.n_rows * kTileRows);
    simd::matrix_kernels<float>().dense.project(point_at(b[first], count, b.stride).data(), count,
                                                directions.data(), static_cast<int>(a.n_rows),
                                                a.width, tile.data());
    for (Index k = 0; k < a.n_rows; ++k)
      std::copy_n(tile.data() + k * kTileRows, count, out[k] + first);
  });
  return out;
}

// A B
Block times(const Block& a, const Block& b, Workers& workers) {
  Block out(a.n_rows, b.width);
  for_each_band(a.n_rows, 25, workers, [&](Index top, int n_sums) {
    const Buffer<float> tile(Index{n_sums} * kTileRows);
    const RowPointers sums = point_at(out[top], n_sums, out.stride);
    for (Index first = 0; first < b.n_rows; first += kTileRows) {
      const auto count = static_cast<int>(std::min<Index>(kTileRows, b.n_rows - first));
      for (Index k = 0; k < n_sums; ++k)
        std::copy_n(a[top + k] + first, count, tile.data() + k * kTileRows);
      simd::matrix_kernels<float>().dense.accumulate(point_at(b[first], count, b.stride).data(),
                                                     count, tile.data(), n_sums, 0, b.width,
                                                     sums.data());
    }
  });
  return out;
}

// Each of `count` equal stretches of the weight gives one row, from a random place in it, so that
// no period in the order of the rows can bias the sample.
std::vector<Index> draw_rows(const double* weights, Index n_rows, Index count) {
  const double total = weights ? as_array(weights, n_rows).sum() : static_cast<double>(n_rows);
  Random random(0, 0);
  std::vector<Index> rows;
  Index row = 0;
  double reached = weight_of(weights, 0);
  for (Index i = 0; i < count; ++i) {
    const double place =
        (static_cast<double>(i) + random.uniform()) * total / static_cast<double>(count);
    while (reached <= place && row + 1 < n_rows) reached += weight_of(weights, ++row);
    if (reached > place) rows.push_back(row);
  }
  return rows;
}

Block take_sample(const MatrixView& x, const Target& target, const Scaling& scaling, Index count,
                  Workers& workers) {
  const std::vector<Index> rows = draw_rows(target.weights, x.n_rows, count);
  Block sample(static_cast<Index>(rows.size()), x.n_features),
      means(target.n_classes, x.n_features);
  for_each_band(sample.n_rows, 64, workers, [&](Index first, int size) {
    for (Index i = first; i < first + size; ++i) {
      for_each_cell(x, rows[i],
                    [out = sample[i], mean = scaling.mean.data(), scale = scaling.scale.data()](
                        Index j, double value) {
                      out[j] = static_cast<float>((value - mean[j]) * scale[j]);
                    });
    }
  });
  if (target.labels == nullptr) return sample;
  const auto add = simd::vector_kernels<float>().add;
  std::vector<float> sizes(target.n_classes);
  for (Index i = 0; i < sample.n_rows; ++i) {
    sizes[target.labels[rows[i]]] += 1;
    add(1, sample[i], x.n_features, means[target.labels[rows[i]]]);
  }
  for (Index i = 0; i < sample.n_rows; ++i) {
    const std::int32_t label = target.labels[rows[i]];
    if (sizes[label] > 1) add(-1 / sizes[label], means[label], x.n_features, sample[i]);
  }
  return sample;
}

// Gram and Schmidt's method. A row that depends on those before it is dropped.
void orthonormalise(Block& a) {
  constexpr double kLeastShare = 1e-10;
  const auto& loops = simd::vector_kernels<float>();
  Index kept = 0;
  for (Index row = 0; row < a.n_rows; ++row) {
    const double before = loops.dot(a[row], a[row], a.width);
    for (Index k = 0; k < kept; ++k) {
      loops.add(static_cast<float>(-loops.dot(a[k], a[row], a.width)), a[k], a.width, a[row]);
    }
    const double after = loops.dot(a[row], a[row], a.width);
    if (!(after > kLeastShare * before)) continue;
    as_array(a[kept++], a.width) =
        as_array(a[row], a.width) * static_cast<float>(1 / std::sqrt(after));
  }
  a.n_rows = kept;
}

}  // namespace

Index Spectrum::rank_for(Index n_features, double n_rows, double rows_per_problem, double uses) {
  constexpr double kLeastRank = 16, kProblemsThatAreFree = 4;
  const double affordable = std::sqrt(std::max(uses, kProblemsThatAreFree * n_rows) / 10);
  const double rank =
      std::min({affordable, rows_per_problem / kRowsPerDirection, double{kMostRank}});
  return rank < kLeastRank ? 0 : std::min(static_cast<Index>(rank), n_features);
}

std::shared_ptr<const Spectrum> Spectrum::measure(const MatrixView& x, const Target& target,
                                                  const Scaling& scaling, Index rank,
                                                  Workers& workers) {
  const Index count = kRowsPerDirection * rank;
  if (count * x.n_features * Index{sizeof(float)} > workers.memory_budget() / 8) return nullptr;
  const Block sample = take_sample(x, target, scaling, count, workers);
  Block probes(rank, x.n_features);
  for (Index k = 0; k < rank; ++k)
    std::copy_n(sample[k * sample.n_rows / rank], x.n_features, probes[k]);

  Block basis = times_transposed(probes, sample, workers);
  orthonormalise(basis);
  if (basis.n_rows < 2) return nullptr;
  const Block y = times(basis, sample, workers);

  // The eigenvectors of YᵀY come from those of Y Yᵀ, as far as float can tell them from rounding.
  constexpr double kLeastShare = 1e-5;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      times_transposed(y, y, workers).matrix().cast<double>().eval());
  const Vector values = solver.eigenvalues().reverse();
  if (solver.info() != Eigen::Success || !(values[0] > 0)) return nullptr;
  const double least = std::max(values[y.n_rows - 1], kLeastShare * values[0]);
  const Block mixture((values.array() >= least).count(), y.n_rows);
  auto spectrum = std::make_shared<Spectrum>();
  for (Index i = 0; i < mixture.n_rows; ++i) {
    mixture.matrix().row(i) =
        (solver.eigenvectors().col(y.n_rows - 1 - i) / std::sqrt(values[i])).cast<float>();
    spectrum->variances_.push_back(values[i] / static_cast<double>(sample.n_rows));
  }
  Block directions = times(mixture, y, workers);
  spectrum->rest_ = least / static_cast<double>(sample.n_rows);
  spectrum->n_features_ = x.n_features;
  spectrum->stride_ = directions.stride;
  spectrum->directions_ = std::move(directions.values);
  return spectrum;
}

template <class Real>
void Spectrum::solve(double lambda, double curvature, Real* v) const {
  const auto rank = static_cast<int>(variances_.size());
  const double rest = lambda + curvature * rest_;
  const Buffer<float> copy(stride_);
  float* vector = copy.data();
  std::fill(std::copy_n(v, n_features_, vector), vector + stride_, 0);

  const auto& loops = simd::matrix_kernels<float>().dense;
  const RowPointers rows = point_at(directions_.data(), rank, stride_);
  float along[kTileRows];
  loops.project(rows.data(), rank, &vector, 1, n_features_, along);
  for (int i = 0; i < rank; ++i)
    along[i] *= static_cast<float>(rest / (lambda + curvature * variances_[i]) - 1);
  loops.accumulate(rows.data(), rank, along, 1, 0, n_features_, &vector);
  as_array(v, n_features_) =
      as_array(vector, n_features_).template cast<Real>() * static_cast<Real>(1 / rest);
}

template void Spectrum::solve(double, double, float*) const;
template void Spectrum::solve(double, double, double*) const;

}  // namespace centroda::detail
