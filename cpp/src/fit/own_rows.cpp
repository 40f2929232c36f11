#include "fit/own_rows.hpp"

#include <map>
#include <utility>

#include "matrix/arrays.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// Tasks with the same weights, and the rows that those keep.
struct Share {
  std::vector<std::size_t> tasks;
  Cost cost;
};

std::vector<std::int32_t> rows_with_weight(const double* weights, Index n_rows) {
  std::vector<std::int32_t> rows;
  for (std::int32_t row = 0; row < n_rows; ++row) {
    if (checked_weight_of(weights, row) > 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace

OwnRows::OwnRows(const MatrixView& x, Indices rows)
    : rows_(rows),
      x_(copy_.take(x, &rows, nullptr)),
      bytes_(bytes_of_a_copy(x_, stored_values(x_))) {}

const double* OwnRows::gather_weights(const double* all) {
  const double* weights = gather(all);
  return weights && (as_array(weights, rows_.size) != 1).any() ? weights : nullptr;
}

std::vector<LinearFit> OwnRows::fit(const FitRequest& request, const Execution& execution) const {
  std::vector<LinearFit> fits = detail::fit(x_, request, beside_copy(execution, bytes_));
  for (LinearFit& one : fits) {
    if (std::optional<WildRows>& outliers = one.summary.wild_rows) {
      outliers->row = rows_[outliers->row];
      for (Index& row : outliers->rows) row = rows_[row];
    }
  }
  return fits;
}

// A fit may train a few more models for its calibration.
Cost cost_on_rows(const MatrixView& x, Indices rows, Index n_models, int n_classes,
                  Index memory_budget) {
  const Index values = stored_values(x, rows);
  const Index products = (values + 16 * rows.size + x.n_features) * n_classes * n_models;
  return {static_cast<double>(products), are_small(products * threshold::kCalibrationFolds,
                                                   bytes_of_a_copy(x, values), memory_budget)};
}

std::optional<std::vector<LinearFit>> fit_on_own_rows(const MatrixView& x,
                                                      const FitRequest& request,
                                                      const Execution& execution) {
  const std::vector<Task>& tasks = request.tasks;
  if (tasks.size() < 2 || request.is_table || request.is_kernel || request.finds_path) return {};
  std::vector<Share> shares;
  std::map<const double*, std::size_t> places;
  for (std::size_t place = 0; place < tasks.size(); ++place) {
    const Task& task = tasks[place];
    if (task.target.weights == nullptr || task.scorer) return {};
    const auto [found, is_new] = places.try_emplace(task.target.weights, shares.size());
    if (is_new) shares.emplace_back();
    shares[found->second].tasks.push_back(place);
  }
  for (Share& share : shares) {
    const Task& first = tasks[share.tasks[0]];
    const std::vector<std::int32_t> kept = rows_with_weight(first.target.weights, x.n_rows);
    const Indices rows{kept.data(), static_cast<Index>(kept.size())};
    if (static_cast<double>(rows.size) >= threshold::kFewRows * static_cast<double>(x.n_rows) ||
        bytes_of_a_copy(x, stored_values(x, rows)) >
            Budget(execution.memory_budget).offer(Use::copy)) {
      return {};
    }
    const auto n_models = static_cast<Index>(share.tasks.size() * (1 + first.splits.size()));
    share.cost = cost_on_rows(x, rows, n_models, first.target.n_classes, execution.memory_budget);
  }
  // As any fit does, this refuses NaN wherever it is in X, and by its place there.
  Workers workers(execution, static_cast<double>(stored_values(x)));
  measure_moments(x, {tasks[0].target.weights}, workers);

  std::vector<std::vector<LinearFit>> by_task(tasks.size());
  const auto fit_share = [&](Index index, int /*worker*/, const Execution& own_execution) {
    const std::vector<std::size_t>& members = shares[index].tasks;
    const double* given = tasks[members[0]].target.weights;
    const std::vector<std::int32_t> kept = rows_with_weight(given, x.n_rows);
    OwnRows own(x, {kept.data(), static_cast<Index>(kept.size())});
    const double* weights = own.gather_weights(given);
    FitRequest narrow = request.without_tasks();
    for (const std::size_t member : members) {
      Task& task = narrow.tasks.emplace_back(tasks[member]);
      task.target.labels = own.gather(task.target.labels);
      task.target.weights = weights;
      task.groups = own.gather(task.groups);
      for (RowCounts& split : task.splits)
        split = {own.gather(split.training), own.gather(split.test)};
    }
    std::vector<LinearFit> fits = own.fit(narrow, own_execution);
    for (std::size_t k = 0; k < fits.size(); ++k)
      by_task[members[k * members.size() / fits.size()]].push_back(std::move(fits[k]));
  };
  run_side_by_side(
      static_cast<Index>(shares.size()), [&](Index index) { return shares[index].cost; }, execution,
      fit_share);
  std::vector<LinearFit> fits;
  for (auto& own : by_task) std::move(own.begin(), own.end(), std::back_inserter(fits));
  return fits;
}

}  // namespace centroda::detail
