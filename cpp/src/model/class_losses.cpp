#include "model/class_losses.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "matrix/dense_reader.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"
#include "model/decoding.hpp"
#include "passes/lane_groups.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

using simd::kTileRows;

int n_outputs(const CdaModelView& model) {
  return model.code ? model.code->n_classes : static_cast<int>(model.coef.n_rows);
}

// The losses of a tile of rows, as problem after problem is added.
class TileLosses {
 public:
  TileLosses(const CdaModelView& model, Index first, int count)
      : model_(model),
        first_(first),
        count_(count),
        losses_(static_cast<std::size_t>(n_outputs(model) + 1) * count) {}

  Index first() const { return first_; }
  int count() const { return count_; }

  template <class Real>
  void add(Index problem, const Real* products, Index stride) {
    if (model_.code == nullptr) {
      double* scores = &losses_[problem * count_];
      for (int i = 0; i < count_; ++i) scores[i] = products[i * stride] + model_.intercept[problem];
      return;
    }
    // The losses of a negative and of a positive class. NaN, and infinity, make one of them NaN.
    double above[kTileRows], below[kTileRows];
    for (int i = 0; i < count_; ++i) {
      const double f = products[i * stride] + model_.intercept[problem];
      above[i] = hinge(f);
      below[i] = above[i] - f;
    }
    const auto add_to = [&](Index label, const double* terms) {
      double* losses = &losses_[label * count_];
      for (int i = 0; i < count_; ++i) losses[i] += terms[i];
    };
    // Where a problem has many classes and leaves none out, charge all as negative at once.
    const Code& code = *model_.code;
    const Index begin = code.offsets[problem], end = code.offsets[problem + 1];
    const bool charge_all = end - begin == code.n_classes && code.n_classes > 2;
    if (charge_all) {
      add_to(code.n_classes, above);
      for (int i = 0; i < count_; ++i) below[i] -= above[i];
    }
    for (Index entry = begin; entry < end; ++entry) {
      if (code.signs[entry] > 0) {
        add_to(code.classes[entry], below);
      } else if (!charge_all) {
        add_to(code.classes[entry], above);
      }
    }
  }

  // Returns whether all were finite.
  bool hand_over(const LossSink& sink) const {
    const int n_classes = n_outputs(model_);
    std::vector<double> row(n_classes);
    for (int i = 0; i < count_; ++i) {
      double total = 0;
      for (Index label = 0; label < n_classes; ++label) {
        total += row[label] = losses_[label * count_ + i] + losses_[Index{n_classes} * count_ + i];
      }
      if (!std::isfinite(total)) return false;
      sink(first_ + i, row.data());
    }
    return true;
  }

 private:
  const CdaModelView& model_;
  Index first_;
  int count_;
  std::vector<double> losses_;  // classes by rows, then what every class shares
};

template <class Real>
bool score_dense(const MatrixView& x, Indices rows, const CdaModelView& model, Workers& workers,
                 const LossSink& sink) {
  constexpr Index kProblemsAtOnce = 45;
  auto readers = workers.one_each<DenseReader<Real>>(x);
  std::vector<Buffer<Real>> tiles(workers.count()), converted(workers.count());
  const Index n_problems = model.coef.n_rows;
  // A large model takes fewer rows at a time, so that Ctrl-C is prompt.
  const Index most_rows =
      std::clamp<Index>((Index{1} << 32) / stored_values(model.coef) / 24 * 24, 24, kTileRows);
  const Index widest = readers[0].in_place() ? x.n_rows : 8 * readers[0].staged_rows();
  std::vector<Index> starts{0};
  for (Index place = 1; place <= rows.size; ++place) {
    if (place == rows.size || place - starts.back() == most_rows ||
        rows[place] - rows[starts.back()] >= widest) {
      starts.push_back(place);
    }
  }

  std::atomic<bool> finite{true};
  workers.parallel_for(static_cast<Index>(starts.size()) - 1, [&](Index task, int worker) {
    TileLosses losses(model, starts[task], static_cast<int>(starts[task + 1] - starts[task]));
    Real* tile = tiles[worker].hold(kProblemsAtOnce * kTileRows);
    const auto score_tile = [&](const auto& loops, const auto* pointers) {
      // The parts are nearly equal, because a last one of a few problems would be summed in
      // another order than for_each_deciding_loss sums it.
      const Index n_parts = ceil_div(n_problems, kProblemsAtOnce);
      for (Index part = 0; part < n_parts; ++part) {
        const Index first = part * n_problems / n_parts;
        const auto count = static_cast<int>((part + 1) * n_problems / n_parts - first);
        const Real* coef = coef_rows(model.coef, first, count, converted[worker]);
        const Real* directions[kProblemsAtOnce];
        for (int k = 0; k < count; ++k) directions[k] = coef + k * x.n_features;
        loops.project(pointers, losses.count(), directions, count, x.n_features, tile);
        for (int k = 0; k < count; ++k) losses.add(first + k, tile + k * kTileRows, 1);
      }
    };
    readers[worker].open(rows[starts[task]], rows[starts[task + 1] - 1] + 1);
    readers[worker].read(
        losses.count(), 0, [&](Index i) { return rows[losses.first() + i]; }, score_tile);
    if (!losses.hand_over(sink)) finite = false;
  });
  return finite;
}

// Problems [first, first + count) as a table of features by lanes.
template <class Real>
const Real* coef_table(const MatrixView& coef, Index first, Index count, int lanes,
                       Buffer<Real>& table, Workers& workers) {
  if (lanes == 1) return coef_rows(coef, first, 1, table);
  Real* out = table.hold(coef.n_features * lanes);
  workers.for_parts(coef.n_features, 4096, [&](Interval part, int) {
    with_values(coef, [&](auto* values) {
      for (Index j = part.begin; j < part.end; ++j) {
        for (Index lane = 0; lane < lanes; ++lane) {
          const Index problem = first + std::min(lane, count - 1);
          out[j * lanes + lane] = static_cast<Real>(values[problem * coef.n_features + j]);
        }
      }
    });
  });
  return out;
}

template <class Real>
bool score_sparse(const MatrixView& x, Indices rows, const CdaModelView& model, Workers& workers,
                  const LossSink& sink) {
  const Index n_problems = model.coef.n_rows;
  // A table pays only if there are more values to score than features to copy.
  const double n_values = static_cast<double>(x.n_values) * rows.size / x.n_rows;
  const Index width = n_values > x.n_features ? most_lanes(x.n_features) : 1;
  const Index step = kTileRows * std::max<Index>(workers.count(), (1 << 15) / n_outputs(model));
  Buffer<Real> storage;
  std::atomic<bool> finite{true};
  for (Index top = 0; top < rows.size; top += step) {
    std::vector<TileLosses> tiles;
    for (Index place = top; place < std::min(top + step, rows.size); place += kTileRows) {
      tiles.emplace_back(model, place,
                         static_cast<int>(std::min<Index>(kTileRows, rows.size - place)));
    }
    for (Index first = 0; first < n_problems; first += width) {
      const Index count = std::min(width, n_problems - first);
      const int lanes = LaneGroup::lanes_for(count);
      const Real* table = coef_table(model.coef, first, count, lanes, storage, workers);
      workers.parallel_for(static_cast<Index>(tiles.size()), [&](Index task, int) {
        TileLosses& losses = tiles[task];
        std::int32_t list[kTileRows];
        for (int i = 0; i < losses.count(); ++i) {
          list[i] = static_cast<std::int32_t>(rows[losses.first() + i]);
        }
        Real tile[kTileRows * simd::kMostLanes];
        with_csr_in<Real>(x, [&](auto csr) {
          sparse_kernels(csr).project(csr, list, losses.count(), lanes, table, tile);
        });
        for (Index lane = 0; lane < count; ++lane) losses.add(first + lane, tile + lane, lanes);
        if (first + count == n_problems && !losses.hand_over(sink)) finite = false;
      });
    }
  }
  return finite;
}

}  // namespace

void for_each_loss(const MatrixView& x, Indices rows, const CdaModelView& model, Workers& workers,
                   const LossSink& sink) {
  const bool finite = with_real(x.scalar, [&](auto real) {
    using Real = decltype(real);
    return (x.layout == Layout::csr ? score_sparse<Real> : score_dense<Real>)(x, rows, model,
                                                                              workers, sink);
  });
  if (finite) return;
  if (!all_finite(model.coef))
    refuse("The model's coefficients hold NaN or infinity. Set finite ones, or fit again.");
  if (!all_finite(model.intercept, model.coef.n_rows))
    refuse("The model's intercepts hold NaN or infinity. Set finite ones, or fit again.");
  refuse_non_finite(x);
}

}  // namespace centroda::detail
