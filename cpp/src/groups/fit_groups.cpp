// Each group is fitted on a copy of its rows, side by side with the others.

#include <limits>
#include <mutex>

#include "fit/own_rows.hpp"
#include "groups/centred.hpp"
#include "groups/members.hpp"
#include "matrix/typed.hpp"
#include "model/absent_classes.hpp"

namespace centroda::detail {
namespace {

// The splits of all rows, within one group. A class that a split would not train on there joins its
// training, and a split that then tests nothing is left out.
std::vector<RowCounts> splits_of_group(OwnRows& own, const std::vector<RowCounts>& splits,
                                       const std::int32_t* labels, int n_classes) {
  const Index n_rows = own.x().n_rows;
  std::vector<RowCounts> kept;
  for (const RowCounts& split : splits) {
    std::uint32_t *training = own.gather(split.training), *test = own.gather(split.test);
    std::vector<char> is_trained(n_classes);
    for (Index row = 0; row < n_rows; ++row) is_trained[labels[row]] |= training[row] > 0;
    for (Index row = 0; row < n_rows; ++row) {
      if (!is_trained[labels[row]]) training[row] = 1, test[row] = 0;
    }
    if ((as_array(test, n_rows) > 0).any()) kept.push_back({training, test});
  }
  return kept;
}

// `whole` is CDA's code of all classes.
LinearFit fit_separately(OwnRows& own, const FitRequest& request, const std::optional<Code>& whole,
                         const Execution& execution) {
  const Task& given = request.tasks[0];
  const int n_classes = given.target.n_classes;
  std::int32_t* labels = own.gather(given.target.labels);
  const std::vector<int> classes = keep_present_classes(labels, nullptr, own.x().n_rows, n_classes);
  const auto n_present = static_cast<int>(classes.size());
  if (n_present < n_classes && std::holds_alternative<Code>(given.target.coding))
    refuse("A group lacks a class, so coding must be \"ovo\" or \"ovr\", and not a matrix.");

  LinearFit fit;
  if (n_present > 1) {
    FitRequest narrow = request.without_tasks();
    Task& task = narrow.tasks.emplace_back(
        Task{{labels, n_present, own.gather_weights(given.target.weights), given.target.coding},
             of_classes(given.class_weights, classes)});
    task.priors = of_classes(given.priors, classes);
    task.splits = splits_of_group(own, given.splits, labels, n_present);
    if (task.splits.empty() && !narrow.alphas.empty()) narrow.alphas.resize(1);  // the strongest
    fit = std::move(own.fit(narrow, execution)[0]);
  } else {
    fit.model.n_features = own.x().n_features;
    with_real(own.x().scalar, [&](auto real) { fit.model.coef = std::vector<decltype(real)>(); });
  }
  if (n_present == n_classes) return fit;
  if (whole) {
    add_absent_problems(fit.model, classes, *whole);
  } else {
    add_absent_outputs(fit.model, classes, n_classes);
  }
  if (n_present < n_classes - count_unweighted_classes(given)) fit.flags |= kLacksClasses;
  return fit;
}

GroupModels allocate(const MatrixView& x, Index n_groups, Index n_outputs, Index n_priors) {
  GroupModels models;
  with_real(x.scalar, [&](auto real) {
    models.coef = std::vector<decltype(real)>(n_groups * n_outputs * x.n_features);
  });
  models.intercept.resize(n_groups * n_outputs);
  models.temperature = models.tail = std::vector<double>(n_priors > 0 ? n_groups : 0);
  models.priors = models.lean = std::vector<double>(n_groups * n_priors);
  models.alpha.resize(n_groups);
  models.flags.resize(n_groups);
  return models;
}

void keep(const LinearFit& fit, Index group, GroupModels& models) {
  const auto put = [group](const auto& own, auto& all) {
    std::copy(own.begin(), own.end(), all.data() + group * own.size());
  };
  const CdaModel& model = fit.model;
  std::visit([&](auto& all) { put(std::get<std::decay_t<decltype(all)>>(model.coef), all); },
             models.coef);
  put(model.intercept, models.intercept);
  models.alpha[group] = fit.summary.alpha.value_or(std::numeric_limits<double>::quiet_NaN());
  models.flags[group] = fit.flags;
  if (models.priors.empty()) return;
  models.temperature[group] = model.temperature;
  models.tail[group] = model.tail;
  put(model.priors, models.priors);
  put(model.lean, models.lean);
}

}  // namespace

GroupModels fit_groups(const MatrixView& x, const FitRequest& request, Groups groups,
                       const std::optional<Pooling>& pooling, const Execution& execution) {
  const Members members(x, groups);
  const Target& target = request.tasks.at(0).target;
  const int n_classes = target.n_classes;
  for (Index row = 0; row < x.n_rows; ++row) {
    if (groups.of_rows[row] >= 0 && (target.labels[row] < 0 || target.labels[row] >= n_classes))
      refuse("labels[", row, "]=", target.labels[row], " must be from 0 to ", n_classes - 1, ".");
  }
  std::optional<Code> code;
  if (std::holds_alternative<CdaOptions>(request.options)) code = code_of(target);
  const Index n_outputs = code ? code->n_problems() : n_classes == 2 ? 1 : n_classes;
  if (pooling && pooling->model.coef.n_rows != n_outputs)
    refuse("The pooled model must have ", n_outputs, " outputs.");
  GroupModels models = allocate(x, groups.count, n_outputs, code ? n_classes : 0);

  const auto n_models = static_cast<Index>(1 + request.tasks[0].splits.size());
  std::vector<Cost> costs(groups.count);
  for (int group = 0; group < groups.count; ++group) {
    if (members[group].size == 0) refuse("Group ", group, " has no rows.");
    costs[group] = cost_on_rows(x, members[group], n_models, n_classes, execution.memory_budget);
  }
  std::mutex outliers_lock;
  const auto fit_group = [&](Index group, int /*worker*/, const Execution& own_execution) {
    OwnRows own(x, members[group]);
    const LinearFit fit = pooling ? fit_centred(own.x(),
                                                {own.gather(target.labels), n_classes,
                                                 own.gather_weights(target.weights)},
                                                std::get<LogisticOptions>(request.options),
                                                *pooling, beside_copy(own_execution, own.bytes()))
                                  : fit_separately(own, request, code, own_execution);
    keep(fit, group, models);
    if (const std::optional<WildRows>& found = fit.summary.wild_rows; found && found->left_out) {
      const std::lock_guard lock(outliers_lock);
      append(models.outliers, found->rows);
    }
  };
  run_side_by_side(groups.count, [&](Index group) { return costs[group]; }, execution, fit_group);
  return models;
}

}  // namespace centroda::detail
