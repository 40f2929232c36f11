// The public functions, each of which only writes a request, and the fit on rows in this process.

#include <algorithm>

#include "backend/local_backend.hpp"
#include "fit/own_rows.hpp"
#include "fit/stages.hpp"
#include "matrix/typed.hpp"
#include "matrix/used_columns.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

std::vector<CdaFit> fit_codes(const MatrixView& x, const std::vector<Target>& targets,
                              const CdaOptions& options, const Execution& execution,
                              bool is_kernel) {
  detail::FitRequest request{options};
  request.is_kernel = is_kernel;
  for (const Target& target : targets) request.tasks.push_back({target});
  std::vector<detail::LinearFit> fits = detail::fit(x, request, execution);
  return {std::make_move_iterator(fits.begin()), std::make_move_iterator(fits.end())};
}

}  // namespace

std::vector<detail::LinearFit> detail::fit(const MatrixView& x, const FitRequest& request,
                                           const Execution& execution) {
  MatrixView rows = x;
  if (request.is_kernel) {
    if (x.layout == Layout::csr || x.n_rows != x.n_features) {
      refuse("A kernel matrix must be dense and square, but this one is ", x.n_rows, " by ",
             x.n_features, x.layout == Layout::csr ? " and sparse." : ".");
    }
    rows.layout = Layout::row_major;  // it is symmetric
  }
  check(rows);
  const Recipe recipe = recipe_for(request, {x.n_rows, x.n_features, x.n_rows, x.scalar});
  if (auto fits = fit_on_own_rows(x, request, execution)) return std::move(*fits);
  double work = 0;
  bool has_start = false;  // which has all the columns
  for (const Task& task : request.tasks) {
    work += static_cast<double>(stored_values(x) + 16 * x.n_rows) * (task.target.n_classes - 1) *
            static_cast<double>(1 + task.splits.size());
    has_start |= task.start.has_value();
  }
  Workers workers(execution, work);
  UsedColumns used(rows, has_start, workers);
  LocalBackend backend(used.view(), request, workers);
  return fit({backend, request, recipe, workers, [&](LinearFit& each) { used.restore(each); }});
}

LogisticFit detail::as_logistic(LinearFit fit) {
  CdaSummary& summary = fit.summary;
  ProblemSummary& problem = summary.problems.front();
  return {{fit.model.n_features, std::move(fit.model.coef), std::move(fit.model.intercept)},
          {std::max(1, static_cast<int>(problem.scores.size())),
           (fit.flags & (kUnfinished | kStalled)) == 0, std::move(summary.feature_scales),
           summary.wild_rows, summary.penalty_swamps_weights, std::move(problem.scores),
           summary.objective.value_or(0), summary.gap.value_or(0)}};
}

CdaFit fit_cda(const MatrixView& x, const Target& target, const CdaOptions& options,
               const Execution& execution) {
  return std::move(fit_codes(x, {target}, options, execution, false).front());
}

std::vector<CdaFit> fit_many_cda(const MatrixView& x, const std::vector<Target>& targets,
                                 const CdaOptions& options, const Execution& execution) {
  return fit_codes(x, targets, options, execution, false);
}

std::vector<CdaFit> fit_kernel_cda(const MatrixView& kernel, const std::vector<Target>& targets,
                                   const CdaOptions& options, const Execution& execution) {
  return fit_codes(kernel, targets, options, execution, true);
}

LogisticFit fit_logistic(const MatrixView& x, const LogisticTarget& target,
                         const LogisticOptions& options, const Execution& execution) {
  return std::move(fit_many_logistic(x, {target}, options, execution).front());
}

std::vector<LogisticFit> fit_many_logistic(const MatrixView& x,
                                           const std::vector<LogisticTarget>& targets,
                                           const LogisticOptions& options,
                                           const Execution& execution, const LogisticPath& path) {
  if (!path.starts.empty() && path.starts.size() != targets.size()) {
    detail::refuse("There are ", path.starts.size(), " starts for ", targets.size(), " targets.");
  }
  detail::FitRequest request{options, {}, path.alphas};
  request.Cs = path.Cs;
  for (const LogisticTarget& target : targets) {
    detail::Task task{{target.labels, target.n_classes, target.weights}, target.class_weights};
    if (!path.starts.empty()) task.start = path.starts[request.tasks.size()];
    request.tasks.push_back(std::move(task));
  }
  std::vector<LogisticFit> fits;
  for (detail::LinearFit& fit : detail::fit(x, request, execution)) {
    fits.push_back(detail::as_logistic(std::move(fit)));
  }
  return fits;
}

}  // namespace centroda
