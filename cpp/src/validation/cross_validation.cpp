// A task fits a set of rounds on one subset of one slice, as targets that share their passes. The
// tasks run side by side.

#include "centroda/detail/cross_validation.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "matrix/submatrix.hpp"
#include "matrix/typed.hpp"
#include "runtime/errors.hpp"
#include "runtime/side_by_side.hpp"
#include "validation/ledger.hpp"

namespace centroda::detail {
namespace {

void check_below(const char* name, Indices indices, Index end) {
  const auto is_outside = [end](std::int32_t index) { return index < 0 || index >= end; };
  if (indices.size == 0 || std::any_of(indices.begin(), indices.end(), is_outside)) {
    refuse(name, " must be one or more numbers from 0 to ", end - 1, ".");
  }
}

void check_study(const Study& study) {
  if (study.slices.empty() || study.rounds.empty() || study.metrics.empty())
    refuse("There is nothing to cross-validate.");
  const MatrixView& first = study.slices.front();
  for (const auto* slices : {&study.slices, &study.test_slices}) {
    for (const MatrixView& x : *slices) {
      centroda::check(x);
      if (x.n_rows != first.n_rows || x.n_features != first.n_features ||
          (x.layout == Layout::csr) != (first.layout == Layout::csr)) {
        refuse("The slices must have one shape, and be all dense or all sparse.");
      }
    }
  }
  if (first.layout == Layout::csr && !study.subsets.empty()) refuse("Subsets need a dense X.");
  for (const Indices& subset : study.subsets) check_below("A subset", subset, first.n_features);
  for (const Split& split : study.splits) {
    check_below("A split's training rows", split.training, first.n_rows);
    check_below("A split's test rows", split.test, first.n_rows);
  }
  for (const LabelColumn& column : study.columns) {
    if (!column.by_class.empty() && static_cast<int>(column.by_class.size()) != column.n_classes) {
      refuse("There are ", column.by_class.size(), " values for ", column.n_classes, " classes.");
    }
  }
  for (const Round& round : study.rounds) {
    check_below("A round's column", {&round.column, 1}, static_cast<Index>(study.columns.size()));
    check_below("A round's split", {&round.split, 1}, static_cast<Index>(study.splits.size()));
    check_below("The labels", {round.labels, first.n_rows}, study.columns[round.column].n_classes);
  }
}

// How the work is cut. Nothing here depends on the threads, so the results do not either.
struct Sizes {
  bool small = false;  // a task takes a fraction of a second, and may copy the rows that it needs
  Index rounds_in_set = 1;
  Index fit_bytes = 0;  // what a task's copies and rounds leave
};

Sizes sizes_of(const Study& study, Index budget) {
  constexpr Index kRoundsInCache = 36, kFewRounds = 5;
  const MatrixView& x = study.slices.front();
  Index width = study.subsets.empty() ? x.n_features : 0, n_classes = 2;
  for (const Indices& subset : study.subsets) width = std::max(width, subset.size);
  for (const LabelColumn& column : study.columns) {
    n_classes = std::max<Index>(n_classes, column.n_classes);
  }
  const Index values = x.layout == Layout::csr ? x.n_values + width : x.n_rows * width;
  const Index products = (values + 16 * x.n_rows) * n_classes;
  const Index fitting = kMostProductsOfSmallFits / products;

  Sizes sizes;
  const Index copy_bytes = values * bytes_per_value(x);
  sizes.small = are_small(kFewRounds * products, copy_bytes, budget);
  Budget account(sizes.small ? Budget(budget).for_small_fit() : budget);
  const Budget::Hold copies = account.hold(Use::columns, 2 * copy_bytes);
  // A round holds its labels, its weights and its model.
  const Index round_bytes = 12 * x.n_rows + 4 * n_classes * n_classes * width;
  const Index affordable = account.count(Use::targets, round_bytes);
  sizes.rounds_in_set = sizes.small ? std::min({kRoundsInCache, fitting, affordable}) : affordable;
  const Budget::Hold rounds = account.hold(Use::targets, sizes.rounds_in_set * round_bytes);
  sizes.fit_bytes = account.left();
  return sizes;
}

// Rounds that are fitted together: on a copy of the training rows of one split, or else on all
// rows, where each has weights that pick its own.
struct RoundSet {
  std::vector<int> rounds;
  const Split* split = nullptr;
};

std::vector<RoundSet> plan_sets(const Study& study, const Sizes& sizes) {
  constexpr std::size_t kWorthACopy = 4;  // rounds, which then also share one survey of the rows
  std::vector<RoundSet> sets;
  const auto cut = [&](const std::vector<int>& rounds, const Split* split) {
    const auto size = static_cast<Index>(rounds.size());
    const Index count = ceil_div(size, sizes.rounds_in_set);
    for (Index i = 0; i < count; ++i) {
      sets.push_back(
          {{rounds.begin() + size * i / count, rounds.begin() + size * (i + 1) / count}, split});
    }
  };
  std::vector<std::vector<int>> users(study.splits.size());
  for (int round = 0; round < static_cast<int>(study.rounds.size()); ++round) {
    users[study.rounds[round].split].push_back(round);
  }
  const bool may_copy = sizes.small && study.slices.front().layout != Layout::csr;
  std::vector<int> others;
  for (std::size_t split = 0; split < users.size(); ++split) {
    // Weights cannot put the rows in another order, which decides those that a fit samples.
    const Indices rows = study.splits[split].training;
    const bool rising =
        std::adjacent_find(rows.begin(), rows.end(), std::greater_equal{}) == rows.end();
    if (may_copy && (users[split].size() >= kWorthACopy || !rising)) {
      cut(users[split], &study.splits[split]);
    } else {
      others.insert(others.end(), users[split].begin(), users[split].end());
    }
  }
  cut(others, nullptr);
  return sets;
}

Labels entries_of(const std::int32_t* all, Indices rows) {
  Labels own(rows.size);
  for (Index i = 0; i < rows.size; ++i) own[i] = all[rows[i]];
  return own;
}

TrainingLabels training_labels(const Study& study, const Round& round, bool rows_are_copied) {
  const LabelColumn& column = study.columns[round.column];
  const Indices rows = study.splits[round.split].training;
  if (rows_are_copied) return {column, entries_of(round.labels, rows), {}};
  const Index n_rows = study.slices.front().n_rows;
  std::vector<double> counts(n_rows);
  for (const std::int32_t row : rows) ++counts[row];
  return {column, {round.labels, round.labels + n_rows}, std::move(counts)};
}

// One thread's tasks, and the copies that they make.
class TaskRunner {
 public:
  TaskRunner(const Study& study, const Sizes& sizes, Ledger& ledger)
      : study_(study), sizes_(sizes), ledger_(ledger) {}

  void run(Index view, const RoundSet& set, const Execution& execution) {
    const Index n_subsets = ledger_.n_subsets;
    const Indices* subset = study_.subsets.empty() ? nullptr : &study_.subsets[view % n_subsets];
    const MatrixView own = features_of(study_.slices[view / n_subsets], subset);

    std::vector<TrainingLabels> labelings;
    std::vector<Labels> truths;
    for (const int index : set.rounds) {
      const Round& round = study_.rounds[index];
      labelings.push_back(training_labels(study_, round, set.split != nullptr));
      truths.push_back(entries_of(round.labels, study_.splits[round.split].test));
    }
    const MatrixView training = set.split ? rows_.take(own, &set.split->training, nullptr) : own;
    Labels groups;
    if (study_.groups && set.split) groups = entries_of(study_.groups, set.split->training);
    const std::vector<RoundModel> fitted = fit_rounds(
        study_, training, labelings, groups.empty() ? study_.groups : groups.data(), execution);

    Execution scoring = execution;
    if (execution.progress) scoring.progress = [&](double) { return execution.progress(1); };
    for (std::size_t k = 0; k < fitted.size(); ++k)
      ledger_.add_model(view, set.rounds[k], fitted[k], labelings[k], training, scoring);
    for (Index test = 0; test < ledger_.n_tests; ++test) {
      const MatrixView x =
          study_.test_slices.empty() ? own : features_of(study_.test_slices[test], subset);
      for (std::size_t k = 0; k < fitted.size(); ++k) {
        if (fitted[k].flags & kFailed) continue;
        const Indices& rows = study_.splits[study_.rounds[set.rounds[k]].split].test;
        const bool copies = sizes_.small && x.layout != Layout::csr;
        const MatrixView tested = copies ? rows_.take(x, &rows, nullptr) : x;
        ledger_.add_predictions(
            view, set.rounds[k], test,
            {fitted[k], labelings[k], tested, copies ? Indices{} : rows, truths[k], scoring});
      }
    }
  }

 private:
  MatrixView features_of(const MatrixView& slice, const Indices* subset) {
    const bool transposes = sizes_.small && slice.layout == Layout::column_major;
    return subset || transposes ? features_.take(slice, nullptr, subset) : slice;
  }

  const Study& study_;
  const Sizes& sizes_;
  Ledger& ledger_;
  Submatrix features_, rows_;
};

}  // namespace

StudyResults cross_validate(const Study& study, const Execution& execution) {
  check_study(study);
  const Sizes sizes = sizes_of(study, execution.memory_budget);
  const std::vector<RoundSet> sets = plan_sets(study, sizes);
  const auto n_sets = static_cast<Index>(sets.size());
  Ledger ledger(study);
  auto runners = Workers(execution).one_each<TaskRunner>(study, sizes, std::ref(ledger));
  run_side_by_side(
      ledger.n_views * n_sets, [&](Index) { return Cost{1, sizes.small}; }, execution,
      [&](Index task, int worker, Execution own) {
        own.memory_budget = sizes.fit_bytes;
        runners[worker].run(task / n_sets, sets[task % n_sets], own);
      });
  return std::move(ledger.results);
}

}  // namespace centroda::detail
