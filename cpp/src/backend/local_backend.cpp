#include "backend/local_backend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "backend/focused_batch.hpp"
#include "backend/local_sweeps.hpp"
#include "backend/span_batch.hpp"
#include "matrix/cells.hpp"
#include "matrix/class_sums.hpp"
#include "matrix/distances.hpp"
#include "matrix/typed.hpp"
#include "model/class_losses.hpp"
#include "passes/compact_rows.hpp"
#include "prepare/folds.hpp"

namespace centroda::detail {
namespace {

double diagonal_of(const MatrixView& kernel, Index row) {
  return with_values(kernel,
                     [&](auto* values) -> double { return values[row * (kernel.row_step() + 1)]; });
}

// One output is the score of class 1, beside a score of 0 for class 0.
double log_loss(double* scores, Index n_outputs, int label) {
  std::array pair{0.0, *scores};
  if (n_outputs == 1) scores = pair.data(), n_outputs = 2;
  auto odds = as_array(scores, n_outputs);
  odds -= odds.maxCoeff();
  const double own = scores[label];
  simd::vector_kernels<double>().exp(scores, n_outputs);
  return std::log(odds.sum()) - own;
}

// The rows of the other classes get no weight, and the label -1.
void keep_weighted_classes(const Task& task, Index n_rows, TargetRows& own) {
  if (count_unweighted_classes(task) == 0) return;
  count_classes(task.target, n_rows);  // which checks the labels
  std::vector<std::int32_t> places(own.n_classes, -1);
  own.n_classes = 0;
  for (const int label : weighted_classes(task)) places[label] = own.n_classes++;
  auto weights = std::make_shared<std::vector<double>>(n_rows);
  own.own_labels.assign(n_rows, -1);
  for (Index row = 0; row < n_rows; ++row) {
    if (weight_of(task.target.weights, row) > 0) own.own_labels[row] = places[own.labels[row]];
    if (own.own_labels[row] >= 0) (*weights)[row] = weight_of(own.weights, row);
  }
  own.labels = own.own_labels.data();
  own.split_weights = weights;
  own.weights = weights->data();
}

}  // namespace

LocalBackend::LocalBackend(const MatrixView& x, const FitRequest& request, Workers& workers,
                           double sample_phase)
    : x_(x), request_(request), workers_(workers), phase_(sample_phase) {
  shape = {x.n_rows,          x.n_features, x.n_rows, x.scalar, x.layout == Layout::csr,
           request.is_kernel, true};
  shape.density = static_cast<double>(stored_values(x)) /
                  static_cast<double>(std::max<Index>(1, x.n_rows * x.n_features));
}

// A split trains through its weights, so X is never copied.
std::vector<ClassTotals> LocalBackend::select(const std::vector<Selection>& selections) {
  std::map<std::pair<const void*, const void*>, std::shared_ptr<const std::vector<double>>>
      of_splits;
  rows.clear();
  rows.reserve(selections.size());
  Targets all;
  for (const Selection selection : selections) {
    const Task& task = request_.tasks[selection.task];
    all.push_back(static_cast<int>(rows.size()));
    TargetRows& own = rows.emplace_back(TargetRows{
        {task.target.labels, task.target.n_classes, task.target.weights}, selection, task.offsets});
    if (request_.is_table) {
      own.own_labels.resize(x_.n_rows);
      for (const std::int32_t row : task.positives) own.own_labels.at(row) = 1;
      own.labels = own.own_labels.data();
    }
    if (selection.split >= 0) {
      const std::uint32_t* counts = task.splits[selection.split].training;
      auto& shared = of_splits[{own.weights, counts}];
      if (!shared) {
        std::vector<double> weights(counts, counts + x_.n_rows);
        for (Index row = 0; row < x_.n_rows; ++row) weights[row] *= weight_of(own.weights, row);
        shared = std::make_shared<const std::vector<double>>(std::move(weights));
      }
      own.split_weights = shared;
      own.weights = shared->data();
    }
    keep_weighted_classes(task, x_.n_rows, own);
  }
  return count(all);
}

std::vector<ClassTotals> LocalBackend::count(const Targets& some) {
  std::vector<ClassTotals> totals(some.size());
  workers_.parallel_for(static_cast<Index>(some.size()), [&](Index slot, int) {
    totals[slot] = count_classes(rows[some[slot]], x_.n_rows);
  });
  std::map<const double*, int> firsts;
  for (std::size_t slot = 0; slot < some.size(); ++slot) {
    totals[slot].twin = firsts.try_emplace(rows[some[slot]].weights, some[slot]).first->second;
  }
  return totals;
}

Weightings LocalBackend::weights_of(const Targets& some) const {
  Weightings weights;
  for (const int target : some) weights.push_back(rows[target].weights);
  return weights;
}

std::vector<Moments> LocalBackend::moments(const Targets& some) {
  return measure_moments(x_, weights_of(some), workers_);
}

std::vector<std::vector<double>> LocalBackend::deviations(const Targets& some,
                                                          const std::vector<Moments>& moments) {
  return sum_deviations(x_, weights_of(some), moments, workers_);
}

RowSample LocalBackend::spaced_rows(int target, Index count, Index total, Index first) {
  return take_rows(x_, rows[target].weights, count, total, first);
}

std::vector<const Target*> LocalBackend::rows_of(const Targets& some) const {
  std::vector<const Target*> found;
  for (const int target : some) found.push_back(&rows[target]);
  return found;
}

std::vector<std::vector<double>> LocalBackend::class_sums(const Targets& some,
                                                          const std::vector<double>& centre) {
  return sum_classes(x_, rows_of(some), centre, workers_);
}

std::vector<double> LocalBackend::sums_along(int target, const std::vector<double>& centre,
                                             const std::vector<double>& line) {
  return sum_along(x_, rows[target].weights, centre, line, workers_);
}

FarRows LocalBackend::long_rows(const Targets& some, const Fence& fence) {
  return list_long_rows(x_, rows_of(some), fence,
                        squared_lengths(x_, fence.centre, fence.scale, workers_));
}

std::vector<ClassTotals> LocalBackend::leave_out(const Targets& some,
                                                 const std::vector<Index>& rising_rows) {
  const TargetRows& first = rows[some[0]];
  const double* given = first.split_weights ? first.split_weights->data()
                                            : request_.tasks[first.selection.task].target.weights;
  std::shared_ptr<std::vector<double>> kept;
  if (!rising_rows.empty()) {
    kept = std::make_shared<std::vector<double>>(x_.n_rows);
    for (Index row = 0; row < x_.n_rows; ++row) (*kept)[row] = weight_of(given, row);
    for (const Index row : rising_rows) kept->at(row) = 0;
  }
  for (const int target : some) {
    rows[target].own_weights = kept;
    rows[target].weights = kept ? kept->data() : given;
  }
  return count(some);
}

// Σ var = mean(diag K) - mean(K)
double LocalBackend::kernel_variance(int target, const Moments& moments) {
  double diagonal = 0, mean = 0;
  for (Index row = 0; row < x_.n_rows; ++row) {
    const double share = weight_of(rows[target].weights, row) / moments.weight;
    diagonal += share * diagonal_of(x_, row);
    mean += share * moments.mean[row];
  }
  return diagonal - mean;
}

// In a kernel's space the squared distance from the mean is K_ii - 2 mean_i, and a constant.
RowLengths LocalBackend::row_lengths(int target) {
  const Scaling& scaling = *targets[target].scaling;
  RowLengths result{labels_in_use(rows[target], x_.n_rows), {}};
  if (!shape.is_kernel) result.lengths = squared_lengths(x_, scaling.mean, scaling.scale, workers_);
  for (Index row = 0; shape.is_kernel && row < x_.n_rows; ++row) {
    result.lengths.push_back((diagonal_of(x_, row) - 2 * scaling.mean[row]) * scaling.scale[row]);
  }
  return result;
}

std::vector<Index> LocalBackend::rank_rows(const Targets& some) {
  std::vector<Index> most(some.size());
  const auto size = static_cast<Index>(some.size());
  for (Index first = 0, end = 0; first < size; first = end) {
    while (end < size && targets[some[end]].scaling == targets[some[first]].scaling) ++end;
    const std::vector<double> lengths = row_lengths(some[first]).lengths;
    workers_.parallel_for(end - first, [&](Index task, int) {
      TargetRows& own = rows[some[first + task]];
      const std::vector<std::int32_t> labels = labels_in_use(own, x_.n_rows);
      const std::int32_t* groups = request_.tasks[own.selection.task].groups;
      own.ranks = groups ? rank_groups(labels, own.n_classes, groups) : std::vector<std::int32_t>{};
      own.ranks_are_groups = most_ranks(own.ranks) > 1;
      if (!own.ranks_are_groups) own.ranks = rank_by_length(labels, lengths);
      most[first + task] = most_ranks(own.ranks);
    });
  }
  return most;
}

DenseSample LocalBackend::drawn_rows(int target, Index count, double before) {
  const Scaling& scaling = *targets[target].scaling;
  const std::vector<Index> drawn = draw_rows(rows[target].weights, x_.n_rows, count,
                                             as_array(targets[target].class_weights).sum(), before);
  DenseSample sample{std::vector<float>(drawn.size() * x_.n_features), {}};
  for (const Index row : drawn) sample.labels.push_back(rows[target].labels[row]);
  auto cells = workers_.one_each<Cells>(x_);
  workers_.parallel_for(static_cast<Index>(drawn.size()), [&](Index i, int worker) {
    cells[worker].read(drawn[i]).for_each([out = &sample.values[i * x_.n_features],
                                           mean = scaling.mean.data(),
                                           scale = scaling.scale.data()](Index j, double value) {
      out[j] = static_cast<float>((value - mean[j]) * scale[j]);
    });
  });
  return sample;
}

// A pass for few outputs waits for memory, so the copy must then be smaller than X. Wide rows
// train in their span, where rounding would part β from Xw.
void LocalBackend::allow_copy(const Targets& some, double noise) {
  double outputs = 0;
  for (const int target : some) outputs += targets[target].outputs_per_row();
  const Index bytes = CompactRows::bytes_for(x_), stored = stored_values(x_) * bytes_per_value(x_);
  const bool pays = bytes < (outputs < 4 && x_.layout == Layout::row_major ? stored : 3 * stored);
  if (!pays || noise < CompactRows::kNoise || 2 * x_.n_rows < x_.n_features ||
      simd::kernels().compact.project == nullptr) {
    return copy_.reset();
  }
  const auto suits = [&](int target) { return copy_->suits(*targets[target].scaling); };
  if (copy_ && std::all_of(some.begin(), some.end(), suits)) return;
  copy_.reset();
  if (bytes > workers_.budget.offer(Use::copy)) return;
  try {
    copy_ = std::make_shared<const CompactRows>(x_, Indices{nullptr, x_.n_rows},
                                                *targets[some[0]].scaling, workers_);
  } catch (const std::bad_alloc&) {
    return;  // the copy only saves time
  }
  if (!std::all_of(some.begin(), some.end(), suits)) copy_.reset();
}

// Dense rows are widened as they are read. The sparse loops need their values in one type.
std::unique_ptr<Batch> LocalBackend::open(const std::vector<Output>& outputs, Route route) {
  const BatchPlan plan{rows, targets, outputs, route.space};
  MatrixView x = x_;
  if (shape.is_sparse && shape.scalar_on(route) != x.scalar) {
    with_values(x, [&](auto* values) { precise_values_.assign(values, values + x.n_values); });
    x.values = precise_values_.data();
    x.scalar = Scalar::float64;
  }
  const CompactRows* copy = route.is_precise ? nullptr : copy_.get();
  return with_real(shape.scalar_on(route), [&](auto real) -> std::unique_ptr<Batch> {
    using Real = decltype(real);
    if (shape.is_kernel) return std::make_unique<KernelBatch<Real>>(x, nullptr, plan, workers_);
    if (route.focuses) return std::make_unique<FocusedBatch<Real>>(x, columns_, plan, workers_);
    if (plan.space == Space::span)
      return std::make_unique<SpanBatch<Real>>(x, nullptr, plan, workers_);
    return std::make_unique<LocalBatch<Real>>(x, copy, plan, workers_);
  });
}

std::unique_ptr<SweptRows> LocalBackend::open_sweeps(int target, Route route, Index first_row) {
  SweepPlan plan{x_, nullptr, targets[target], route.point_noise};
  if (plan.allows_copy(x_.n_rows, workers_.budget)) plan.copy = copy_.get();
  return std::make_unique<LocalSweeps>(plan, rows[target], first_row, workers_);
}

LossSample LocalBackend::sample_losses(int target, Fold fold, const std::vector<double>& spacing,
                                       const Lines& lines) {
  const TargetRows& own = rows[target];
  const std::optional<Code>& code = targets[target].code;
  LossSample sample;
  const std::vector<std::int32_t> taken =
      sample_rows(own, labels_of_part(own, x_.n_rows, fold, true, targets[target].seed), spacing,
                  phase_, sample);
  if (taken.empty() || !code) return {};
  sample.losses.resize(taken.size() * own.n_classes);
  for_each_loss(x_, {taken.data(), static_cast<Index>(taken.size())}, lines_of(lines, &*code),
                workers_, [&](Index row, double* losses) {
                  std::copy_n(losses, own.n_classes, &sample.losses[row * own.n_classes]);
                });
  return sample;
}

LogLosses LocalBackend::log_losses(int target, const Lines& lines) {
  const TargetRows& own = rows[target];
  const Task& task = request_.tasks[own.selection.task];
  const std::uint32_t* counts = task.splits[own.selection.split].test;
  const double* given = task.target.weights;
  std::vector<std::int32_t> tested;
  for (std::int32_t row = 0; row < x_.n_rows; ++row) {
    if (counts[row] * weight_of(given, row) > 0 && own.labels[row] >= 0) tested.push_back(row);
  }
  std::vector<double> losses(tested.size());
  LogLosses totals{std::vector<double>(own.n_classes), std::vector<double>(own.n_classes)};
  if (tested.empty()) return totals;
  const CdaModelView model = lines_of(lines);
  for_each_loss(x_, {tested.data(), static_cast<Index>(tested.size())}, model, workers_,
                [&](Index i, double* scores) {
                  losses[i] = log_loss(scores, model.coef.n_rows, own.labels[tested[i]]);
                });
  for (std::size_t i = 0; i < tested.size(); ++i) {
    const double weight = counts[tested[i]] * weight_of(given, tested[i]);
    totals.sums.at(own.labels[tested[i]]) += weight * losses[i];
    totals.weights[own.labels[tested[i]]] += weight;
  }
  return totals;
}

}  // namespace centroda::detail
