// With z a normalised row followed by 1, and c the row's curvatures, the block of outputs k and l
// is Σ c_kl z zᵀ. Near-equal features differ in the last digits of these sums, so all is in double.

#include "passes/hessian.hpp"

#include <algorithm>

#include "matrix/cells.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {
namespace {

// The sums over some rows, of the blocks with l <= k.
class HessianPart {
 public:
  // `places` has each feature's place in z, where the last is for those that are left out.
  HessianPart(const MatrixView& x, const Features& places, const Scaling& scaling, int n_outputs)
      : cells_(x),
        places_(places),
        scaling_(scaling),
        width_(static_cast<Index>(scaling.mean.size()) + 1),
        stride_(round_up(width_, simd::kPadding)),
        n_blocks_(n_outputs * (n_outputs + 1) / 2),
        rows_(simd::kTileRows * stride_),
        tile_(width_ * simd::kTileRows),
        sums_(n_blocks_ * width_ * stride_) {
    std::fill_n(rows_.data(), simd::kTileRows * stride_, 0);
    std::fill_n(sums_.data(), n_blocks_ * width_ * stride_, 0);
  }

  // `curvatures` has n_blocks for each row.
  void add(const std::int32_t* rows, int count, const double* curvatures) {
    const auto mean = as_array(scaling_.mean), scale = as_array(scaling_.scale);
    for (int i = 0; i < count; ++i) {
      double* z = rows_.data() + i * stride_;
      std::fill_n(z, width_ - 1, 0);
      cells_.read(rows[i]).for_each([&](Index j, double value) { z[places_[j]] = value; });
      as_array(z, width_ - 1) = (as_array(z, width_ - 1) - mean) * scale;
      z[width_ - 1] = 1;
    }
    const auto pointers = simd::row_pointers(rows_.data(), count, stride_);
    std::vector<double*> sums(width_);
    for (Index block = 0; block < n_blocks_; ++block) {
      for (Index j = 0; j < width_; ++j) {
        sums[j] = line(block, j);
        for (int i = 0; i < count; ++i) {
          tile_.data()[j * simd::kTileRows + i] =
              curvatures[i * n_blocks_ + block] * rows_.data()[i * stride_ + j];
        }
      }
      simd::matrix_kernels<double>().dense.accumulate(
          pointers.data(), count, tile_.data(), static_cast<int>(width_), 0, width_, sums.data());
    }
  }

  double* line(Index block, Index j) const { return sums_.data() + (block * width_ + j) * stride_; }

 private:
  Cells cells_;
  const Features& places_;
  const Scaling& scaling_;
  Index width_, stride_, n_blocks_;
  Buffer<double> rows_, tile_, sums_;
};

}  // namespace

std::vector<double> sum_hessian(const MatrixView& x, const Features& features,
                                const Scaling& scaling, const BatchRows<double>& batch_rows,
                                int first, int n_outputs, const Loss<double>& loss,
                                BySide<double> factors, Workers& workers) {
  constexpr Index kMostParts = 4, kProductsInTask = 1 << 25;
  const RowVectors<double>* outputs = &batch_rows.vectors[first];
  const Indices taken{features.empty() ? nullptr : features.data(),
                      features.empty() ? x.n_features : static_cast<Index>(features.size())};
  const Scaling own = of_features(scaling, taken);
  Features places(x.n_features, static_cast<std::int32_t>(taken.size));
  for (std::int32_t place = 0; place < taken.size; ++place) places[taken[place]] = place;
  const Index n = outputs->n, width = taken.size + 1, size = n_outputs * width;
  const Index n_blocks = n_outputs * (n_outputs + 1) / 2;
  std::vector<std::int32_t> rows(n);
  batch_rows.for_each_row(
      first, [&](Index row, Index position) { rows[position] = static_cast<std::int32_t>(row); });

  const Index step = round_up(ceil_div(kProductsInTask, size * size + 1024), simd::kTileRows);
  const Index n_tasks = ceil_div(n, step);
  std::vector<HessianPart> parts;
  parts.reserve(kMostParts);
  for (Index part = 0; part < std::min(n_tasks, kMostParts); ++part)
    parts.emplace_back(x, places, own, n_outputs);
  for (Index done = 0; done < n_tasks; done += kMostParts) {
    workers.parallel_for(std::min(kMostParts, n_tasks - done), [&](Index part, int) {
      std::vector<double> curvatures(simd::kTileRows * n_blocks);
      const Index begin = (done + part) * step, end = std::min(begin + step, n);
      for (Index top = begin; top < end; top += simd::kTileRows) {
        const auto count = static_cast<int>(std::min<Index>(simd::kTileRows, end - top));
        for (int i = 0; i < count; ++i)
          loss.curvatures(outputs, n_outputs, top + i, factors, &curvatures[i * n_blocks]);
        parts[part].add(&rows[top], count, curvatures.data());
      }
    });
  }

  std::vector<double> hessian(size * size);
  for (const HessianPart& part : parts) {
    for (Index k = 0, block = 0; k < n_outputs; ++k) {
      for (Index l = 0; l <= k; ++l, ++block) {
        for (Index j = 0; j < width; ++j) {
          as_array(&hessian[(k * width + j) * size + l * width], width) +=
              as_array(part.line(block, j), width);
        }
      }
    }
  }
  return hessian;
}

}  // namespace centroda::detail
