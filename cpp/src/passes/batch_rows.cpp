#include "passes/batch_rows.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/exact_sums.hpp"
#include "prepare/folds.hpp"
#include "simd/kernels.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

template <class Real>
BatchRows<Real>::BatchRows(const BatchPlan& plan, Index n_rows, Workers& workers)
    : vectors(plan.outputs.size()), links(plan.outputs.size()) {
  std::map<std::array<int, 3>, std::size_t> part_of;
  const auto key = [](const Output& output) {
    return std::array{output.target, output.fold.index, output.fold.count};
  };
  for (const Output& output : plan.outputs) {
    if (part_of.try_emplace(key(output), parts_.size()).second) {
      parts_.push_back({output.target, output.fold, {}, 0, {}});
    }
  }
  workers.parallel_for(static_cast<Index>(parts_.size()), [&](Index index, int) {
    TrainingSet& part = parts_[index];
    const TargetStats& stats = plan.targets[part.target];
    std::vector<std::int32_t> labels =
        labels_of_part(plan.rows[part.target], n_rows, part.fold, false, stats.seed);
    const bool one_group = joins_classes(stats.loss);
    if (one_group) {
      for (std::int32_t& label : labels) label = std::min(label, 0);
    }
    part.partition = partition_by_class(one_group ? 1 : stats.n_classes(), {labels.data(), n_rows});
  });
  form_groups(plan, n_rows, workers);
  for (int k = 0; k < static_cast<int>(plan.outputs.size()); ++k) {
    const Output& output = plan.outputs[k];
    scalings.push_back(plan.targets[output.target].scaling.get());
    enrol(k, parts_[part_of[key(output)]], plan.targets[output.target].code, output.column);
  }
  allocate_vectors(plan, workers);
}

// A two-class target brings one problem to a row, too few to fill the registers. Several that each
// use a good share of the rows are faster as one group, even with zeros for the rows left out.
template <class Real>
void BatchRows<Real>::form_groups(const BatchPlan& plan, Index n_rows, Workers& workers) {
  std::vector<TrainingSet*> sharing;
  for (TrainingSet& part : parts_) {
    const std::optional<Code>& code = plan.targets[part.target].code;
    const bool plain_pair =
        code && code->n_classes == 2 && code->n_problems() == 1 && code->signs[0] < 0;
    const auto share =
        static_cast<double>(part.partition.starts.back()) / static_cast<double>(n_rows);
    if (plain_pair && share >= threshold::kFewRows) sharing.push_back(&part);
  }
  if (sharing.size() >= 4) {
    all_rows_.resize(n_rows);
    std::iota(all_rows_.begin(), all_rows_.end(), 0);
    groups.push_back({all_rows_.data(), n_rows, {}});
    workers.parallel_for(static_cast<Index>(sharing.size()), [&](Index index, int) {
      TrainingSet& part = *sharing[index];
      part.positions.assign(n_rows, -1);
      std::int32_t position = 0;
      for (const std::int32_t row : part.partition.rows) part.positions[row] = position++;
    });
  }
  for (TrainingSet& part : parts_) {
    if (!part.positions.empty()) continue;
    part.first_group = static_cast<int>(groups.size());
    const std::vector<Index>& starts = part.partition.starts;
    const int n_classes = static_cast<int>(starts.size()) - 1;
    most_classes = std::max(most_classes, n_classes);
    for (int label = 0; label < n_classes; ++label) {
      groups.push_back(
          {part.partition.rows.data() + starts[label], starts[label + 1] - starts[label], {}});
    }
  }
}

template <class Real>
void BatchRows<Real>::enrol(int problem, const TrainingSet& part, const std::optional<Code>& code,
                            Index column) {
  const auto join = [&](int group, const Placement& placement) {
    groups[group].placements.push_back(placement);
    links[problem].emplace_back(group, placement);
  };
  const Partition& partition = part.partition;
  const auto size_of = [&](int label) {
    return partition.starts[label + 1] - partition.starts[label];
  };
  RowVectors<Real>& own = vectors[problem];
  if (!code) {
    own.n = size_of(0);
    return join(part.first_group, {problem, 0, nullptr});
  }
  for (Index entry = code->offsets[column]; entry < code->offsets[column + 1]; ++entry) {
    const int label = code->classes[entry], side = code->signs[entry] > 0;
    own.n += size_of(label);
    own.n_negative += side == 0 ? size_of(label) : 0;
  }
  if (!part.positions.empty()) return join(0, {problem, 0, part.positions.data()});
  BySide<Index> next{0, own.n_negative};
  for (Index entry = code->offsets[column]; entry < code->offsets[column + 1]; ++entry) {
    const int label = code->classes[entry], side = code->signs[entry] > 0;
    join(part.first_group + label, {problem, next[side], nullptr});
    next[side] += size_of(label);
  }
}

// Outputs that join the classes write r only when they have done with p, so the two share their
// memory, except in the span, where accumulating writes p. Their rows' description precedes them.
template <class Real>
void BatchRows<Real>::allocate_vectors(const BatchPlan& plan, Workers& workers) {
  std::vector<Index> starts;
  Index size = 0;
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    const Output& output = plan.outputs[k];
    const Index stride = round_up(vectors[k].n, simd::kPadding);
    const bool joined = output.n_outputs > 1,
               weighted = plan.rows[output.target].weights != nullptr;
    starts.push_back(size += joined && output.column == 0 ? 3 * stride : 0);
    size += (joined ? 2 + (plan.space == Space::span) : 3 + weighted) * stride;
  }
  Real* storage = storage_.hold(size);
  workers.parallel_for(static_cast<Index>(vectors.size()), [&](Index k, int) {
    const Output& output = plan.outputs[k];
    const TargetStats& stats = plan.targets[output.target];
    RowVectors<Real>& own = vectors[k];
    const Index stride = round_up(own.n, simd::kPadding);
    own.p = storage + starts[k];
    own.q = own.p + stride;
    own.r = own.q + stride;
    std::fill(own.p, own.r, Real{0});
    if (const double* offsets = plan.rows[output.target].offsets) {
      for_each_row(static_cast<int>(k), [&](Index row, Index position) {
        own.q[position] = static_cast<Real>(offsets[row * output.n_outputs + output.column]);
      });
    }
    if (output.n_outputs > 1) {
      if (plan.space != Space::span) own.r = own.p;
      if (output.column > 0) return;
      return describe_rows(static_cast<int>(k), plan.rows[output.target], stats,
                           own.p - 3 * stride);
    }
    const double* given = plan.rows[output.target].weights;
    if (given == nullptr) {
      std::fill_n(own.r, own.n, Real{1});
      own.side_weights = {static_cast<double>(own.size(0)), static_cast<double>(own.size(1))};
      return;
    }
    Real* weights = own.r + stride;
    for_each_row(static_cast<int>(k), [&](Index row, Index position) {
      weights[position] = static_cast<Real>(given[row] / stats.weight_unit);
    });
    own.side_weights = round_for_exact_sums(weights, own.n_negative, own.n);
    std::copy_n(weights, own.n, own.r);
    // The rows of a mask or a split mostly have weights of 1, which a loss sums faster as none.
    if (stats.loss == LossKind::none || (as_array(weights, own.n) != 1).any())
      own.weights = weights;
  });
}

template <class Real>
void BatchRows<Real>::describe_rows(int first, const TargetRows& rows, const TargetStats& stats,
                                    Real* storage) {
  RowVectors<Real>& own = vectors[first];
  const Index stride = round_up(own.n, simd::kPadding);
  Real *labels = storage, *weights = labels + stride, *shares = weights + stride;
  std::fill_n(storage, 3 * stride, Real{0});
  const double total = as_array(stats.class_weights).sum();
  for_each_row(first, [&](Index row, Index position) {
    const double weight = weight_of(rows.weights, row);
    labels[position] = static_cast<Real>(rows.labels[row]);
    weights[position] =
        static_cast<Real>(weight / stats.weight_unit * stats.class_factors[rows.labels[row]]);
    shares[position] = static_cast<Real>(weight / total);
    own.side_weights[1] += weights[position];
  });
  own.labels = labels, own.weights = weights, own.shares = shares;
}

template class BatchRows<float>;
template class BatchRows<double>;

}  // namespace centroda::detail
