#include "passes/batch_rows.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/exact_sums.hpp"
#include "prepare/folds.hpp"

namespace centroda::detail {

template <class Real>
BatchRows<Real>::BatchRows(const TargetSet& target_set, const std::vector<Problem>& problems,
                           Index n_rows, Space space, Workers& workers)
    : vectors(problems.size()), links(problems.size()) {
  std::map<std::array<int, 3>, std::size_t> part_of;
  const auto key = [](const Problem& problem) {
    return std::array{problem.target, problem.fold.index, problem.fold.count};
  };
  for (const Problem& problem : problems) {
    if (part_of.try_emplace(key(problem), parts_.size()).second) {
      parts_.push_back({problem.target, problem.fold, {}, 0, {}});
    }
  }
  workers.parallel_for(static_cast<Index>(parts_.size()), [&](Index index, int) {
    TrainingSet& part = parts_[index];
    const Target& target = target_set.targets[part.target];
    std::vector<std::int32_t> labels = labels_of_part(target, target_set.stats[part.target], n_rows,
                                                      part.fold, false, target_set.seed);
    const bool one_group = target_set.is_softmax(part.target);
    if (one_group) {
      for (std::int32_t& label : labels) label = std::min(label, 0);
    }
    part.partition = partition_by_class(one_group ? 1 : target.n_classes, labels);
  });
  form_groups(target_set, n_rows, workers);
  for (int k = 0; k < static_cast<int>(problems.size()); ++k) {
    const Problem& problem = problems[k];
    const TargetStats& stats = target_set.stats[problem.target];
    scalings.push_back(stats.scaling.get());
    enrol(k, parts_[part_of[key(problem)]], *target_set.codes[problem.target], problem.column);
  }
  allocate_vectors(target_set, problems, space, workers);
}

// A two-class target brings one problem to a row, too few to fill the registers. Several that each
// use a good share of the rows are faster as one group, even with zeros for the rows left out.
template <class Real>
void BatchRows<Real>::form_groups(const TargetSet& target_set, Index n_rows, Workers& workers) {
  std::vector<TrainingSet*> sharing;
  for (TrainingSet& part : parts_) {
    const Code& code = *target_set.codes[part.target];
    const bool plain_pair = code.n_classes == 2 && code.n_problems() == 1 && code.signs[0] < 0;
    if (plain_pair && 4 * part.partition.starts.back() >= n_rows) sharing.push_back(&part);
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
void BatchRows<Real>::enrol(int problem, const TrainingSet& part, const Code& code, Index column) {
  const auto join = [&](int group, const Placement& placement) {
    groups[group].placements.push_back(placement);
    links[problem].emplace_back(group, placement);
  };
  const Partition& partition = part.partition;
  const auto size_of = [&](int label) {
    return partition.starts[label + 1] - partition.starts[label];
  };
  RowVectors<Real>& own = vectors[problem];
  if (code.n_problems() == 0) {
    own.n = size_of(0);
    return join(part.first_group, {problem, 0, nullptr});
  }
  for (Index entry = code.offsets[column]; entry < code.offsets[column + 1]; ++entry) {
    const int label = code.classes[entry], side = code.signs[entry] > 0;
    own.n += size_of(label);
    own.n_negative += side == 0 ? size_of(label) : 0;
  }
  if (!part.positions.empty()) return join(0, {problem, 0, part.positions.data()});
  BySide<Index> next{0, own.n_negative};
  for (Index entry = code.offsets[column]; entry < code.offsets[column + 1]; ++entry) {
    const int label = code.classes[entry], side = code.signs[entry] > 0;
    join(part.first_group + label, {problem, next[side], nullptr});
    next[side] += size_of(label);
  }
}

template <class Real>
void BatchRows<Real>::allocate_vectors(const TargetSet& target_set,
                                       const std::vector<Problem>& problems, Space space,
                                       Workers& workers) {
  // A softmax keeps its weights once for all its outputs. It writes r only when it has done with p,
  // so the two share their memory, except in the span, where accumulating writes p.
  const int softmax_vectors = space == Space::span ? 3 : 2;
  std::vector<Index> starts{0};
  for (std::size_t k = 0; k < problems.size(); ++k) {
    const bool weighted = target_set.targets[problems[k].target].weights != nullptr;
    const int count = problems[k].n_outputs > 1 ? softmax_vectors : weighted ? 4 : 3;
    starts.push_back(starts.back() + count * round_up(vectors[k].n, simd::kPadding));
  }
  Real* storage = storage_.hold(starts.back());
  workers.parallel_for(static_cast<Index>(problems.size()), [&](Index k, int) {
    RowVectors<Real>& own = vectors[k];
    const Index stride = round_up(own.n, simd::kPadding);
    own.p = storage + starts[k];
    own.q = own.p + stride;
    own.r = own.q + stride;
    std::fill(own.p, own.r, Real{0});
    if (problems[k].n_outputs > 1) {
      if (space != Space::span) own.r = own.p;
      return;
    }
    const double* given = target_set.targets[problems[k].target].weights;
    if (given == nullptr) {
      std::fill_n(own.r, own.n, Real{1});
      own.side_weights = {static_cast<double>(own.size(0)), static_cast<double>(own.size(1))};
      return;
    }
    Real* weights = own.r + stride;
    const double unit = target_set.stats[problems[k].target].weight_unit;
    for_each_row(static_cast<int>(k), [&](Index row, Index position) {
      weights[position] = static_cast<Real>(given[row] / unit);
    });
    own.side_weights = round_for_exact_sums(weights, own.n_negative, own.n);
    std::copy_n(weights, own.n, own.r);
    own.weights = weights;
  });
}

template class BatchRows<float>;
template class BatchRows<double>;

}  // namespace centroda::detail
