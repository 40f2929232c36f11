// Nyström's approximation (Frangella, Tropp and Udell, 2023, "Randomized Nyström preconditioning").
// With S the sample, Ω some of its own rows and Q an orthonormal basis of the rows of Ω Sᵀ,
// SᵀS ≈ (QS)ᵀ QS.

#include "prepare/spectrum.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <map>

#include "simd/dispatch.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

using simd::kTileRows;
using simd::row_pointers;

// Rows of floats, padded with zeros as the dense loops want their directions and sums.
struct Block {
  Index n_rows = 0, width = 0, stride = 0;
  Buffer<float> values;
  float* first;

  Block(Index rows, Index columns)
      : n_rows(rows),
        width(columns),
        stride(round_up(columns, simd::kPadding)),
        values(rows * stride),
        first(values.data()) {
    std::fill_n(values.data(), rows * stride, 0);
  }
  // The caller's rows, which may only be the right side of a product.
  Block(std::vector<float>& rows, Index columns)
      : n_rows(static_cast<Index>(rows.size()) / columns),
        width(columns),
        stride(columns),
        first(rows.data()) {}

  float* operator[](Index row) const { return first + row * stride; }
  auto matrix() const {
    using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(values.data(), n_rows, width, stride);
  }
};

// A Bᵀ, where A has at most a tile of rows.
Block times_transposed(const Block& a, const Block& b, Workers& workers) {
  Block out(a.n_rows, b.n_rows);
  const auto directions = row_pointers(a[0], a.n_rows, a.stride);
  workers.for_parts(b.n_rows, 48, [&](Interval band, int) {
    const auto count = static_cast<int>(band.size());
    const Buffer<float> tile(a.n_rows * kTileRows);
    simd::matrix_kernels<float>().dense.project(row_pointers(b[band.begin], count, b.stride).data(),
                                                count, directions.data(),
                                                static_cast<int>(a.n_rows), a.width, tile.data());
    for (Index k = 0; k < a.n_rows; ++k)
      std::copy_n(tile.data() + k * kTileRows, count, out[k] + band.begin);
  });
  return out;
}

// A B
Block times(const Block& a, const Block& b, Workers& workers) {
  Block out(a.n_rows, b.width);
  workers.for_parts(a.n_rows, 25, [&](Interval band, int) {
    const auto n_sums = static_cast<int>(band.size());
    const Buffer<float> tile(Index{n_sums} * kTileRows);
    const auto sums = row_pointers(out[band.begin], n_sums, out.stride);
    for (Index first = 0; first < b.n_rows; first += kTileRows) {
      const auto count = static_cast<int>(std::min<Index>(kTileRows, b.n_rows - first));
      for (Index k = 0; k < n_sums; ++k)
        std::copy_n(a[band.begin + k] + first, count, tile.data() + k * kTileRows);
      simd::matrix_kernels<float>().dense.accumulate(row_pointers(b[first], count, b.stride).data(),
                                                     count, tile.data(), n_sums, 0, b.width,
                                                     sums.data());
    }
  });
  return out;
}

// A pair of classes out of many varies as the classes do within themselves, so their means are
// taken off. Two-class targets take the covariance of all rows, which those with one scaling can
// share.
Block centred(DenseSample& rows, int n_classes, Index width) {
  Block sample(rows.values, width);
  if (n_classes == 2) return sample;
  const Block means(n_classes, width);
  const auto add = simd::vector_kernels<float>().add;
  std::vector<float> sizes(n_classes);
  for (Index i = 0; i < sample.n_rows; ++i) {
    sizes[rows.labels[i]] += 1;
    add(1, sample[i], width, means[rows.labels[i]]);
  }
  for (Index i = 0; i < sample.n_rows; ++i) {
    const std::int32_t label = rows.labels[i];
    if (sizes[label] > 1) add(-1 / sizes[label], means[label], width, sample[i]);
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

// Replaces a symmetric matrix by its eigenvectors, and returns the eigenvalues, rising, or zeros.
// Eigen's own way to undo the reflections is for large matrices, and takes 5 s to compile.
Vector diagonalise(Eigen::MatrixXd& a) {
  const Index n = a.rows();
  const Eigen::Tridiagonalization<Eigen::MatrixXd> reduced(a);
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  const double unit = a.trace();  // the solver's test of convergence is for entries of at most 1
  solver.computeFromTridiagonal(reduced.diagonal() / unit, reduced.subDiagonal() / unit);
  if (solver.info() != Eigen::Success) return Vector::Zero(n);
  a = solver.eigenvectors();
  Vector work(n);
  for (Index k = n - 2; k >= 0; --k) {
    a.bottomRows(n - k - 1).applyHouseholderOnTheLeft(reduced.packedMatrix().col(k).tail(n - k - 2),
                                                      reduced.householderCoefficients()[k],
                                                      work.data());
  }
  return unit * solver.eigenvalues();
}

// The directions that cost about three iterations to measure, or 0 if too few would.
Index rank_for(const TargetStats& stats, Index n_features) {
  const double n_rows = as_array(stats.class_rows).sum(), uses = n_rows * stats.outputs_per_row();
  const double affordable = std::sqrt(std::max(uses, threshold::kOutputsThatAreFree * n_rows) / 10);
  const double known = uses / static_cast<double>(stats.n_outputs()) / threshold::kRowsPerDirection;
  const auto rank = static_cast<Index>(std::min(affordable, known));
  if (rank < threshold::kLeastDirections) return 0;
  return std::min({rank, threshold::kMostDirections, n_features});
}

}  // namespace

void Spectrum::measure_all(Backend& backend, const Targets& some, Workers& workers) {
  const Index n_features = backend.shape.n_features, row_bytes = n_features * Index{sizeof(float)};
  const Index offer = workers.budget.offer(Use::spectra);
  std::map<const Scaling*, std::shared_ptr<const Spectrum>> of_all_rows;
  Index kept = 0;
  for (const int target : some) {
    TargetStats& stats = backend.targets[target];
    const Index rank = rank_for(stats, n_features), count = threshold::kRowsPerDirection * rank;
    if (rank == 0 || stats.spectrum) continue;
    if (stats.n_classes() == 2) stats.spectrum = of_all_rows[stats.scaling.get()];
    if (stats.spectrum || std::max(count, kept + rank) * row_bytes > offer) continue;
    kept += rank;
    // Without biases the mean is a direction like any other, so the classes are not centred.
    stats.spectrum = measure(backend.drawn_rows(target, count, 0),
                             stats.has_biases ? stats.n_classes() : 2, n_features, rank, workers);
    if (stats.n_classes() == 2) of_all_rows[stats.scaling.get()] = stats.spectrum;
  }
}

std::shared_ptr<const Spectrum> Spectrum::measure(DenseSample rows, int n_classes, Index n_features,
                                                  Index rank, Workers& workers) {
  const Block sample = centred(rows, n_classes, n_features);
  Block probes(rank, n_features);
  for (Index k = 0; k < rank; ++k)
    std::copy_n(sample[k * sample.n_rows / rank], n_features, probes[k]);

  Block basis = times_transposed(probes, sample, workers);
  orthonormalise(basis);
  if (basis.n_rows < 2) return nullptr;
  const Block y = times(basis, sample, workers);

  // The eigenvectors of YᵀY come from those of Y Yᵀ, as far as float can tell them from rounding.
  constexpr double kLeastShare = 1e-5;
  Eigen::MatrixXd vectors = times_transposed(y, y, workers).matrix().cast<double>();
  const Vector values = diagonalise(vectors).reverse();
  if (!(values[0] > 0)) return nullptr;
  const double least = std::max(values[y.n_rows - 1], kLeastShare * values[0]);
  const Block mixture((values.array() >= least).count(), y.n_rows);
  auto spectrum = std::make_shared<Spectrum>();
  for (Index i = 0; i < mixture.n_rows; ++i) {
    mixture.matrix().row(i) = (vectors.col(y.n_rows - 1 - i) / std::sqrt(values[i])).cast<float>();
    spectrum->variances_.push_back(
        static_cast<float>(values[i] / static_cast<double>(sample.n_rows)));
  }
  Block directions = times(mixture, y, workers);
  spectrum->rest_ = least / static_cast<double>(sample.n_rows);
  spectrum->memory_ = workers.budget.hold(Use::spectra, rank * n_features * Index{sizeof(float)});
  spectrum->n_features_ = n_features;
  spectrum->stride_ = directions.stride;
  spectrum->directions_ = std::move(directions.values);
  return spectrum;
}

template <class Real>
Spectrum::Parts::Parts(const Spectrum& spectrum, const Real* vectors, Index count)
    : spectrum_(spectrum), count_(static_cast<int>(count)), copies_(count * spectrum.stride_) {
  const Index width = spectrum.n_features_, stride = spectrum.stride_;
  for (Index k = 0; k < count; ++k) {
    float* own = vectors_[k] = copies_.data() + k * stride;
    std::fill(std::copy_n(vectors + k * width, width, own), own + stride, 0);
  }
  simd::matrix_kernels<float>().dense.project(
      row_pointers(spectrum.direction(0), spectrum.rank(), stride).data(),
      static_cast<int>(spectrum.rank()), vectors_.data(), count_, width, along_.data());
}

template Spectrum::Parts::Parts(const Spectrum&, const float*, Index);
template Spectrum::Parts::Parts(const Spectrum&, const double*, Index);

void Spectrum::Parts::add_along() {
  simd::matrix_kernels<float>().dense.accumulate(
      row_pointers(spectrum_.direction(0), spectrum_.rank(), spectrum_.stride_).data(),
      static_cast<int>(spectrum_.rank()), along_.data(), count_, 0, spectrum_.n_features_,
      vectors_.data());
}

}  // namespace centroda::detail
