// The public entry points of logistic regression, and their checks.

#include "centroda/logistic.hpp"

#include <cmath>
#include <iomanip>

#include "backend/local_backend.hpp"
#include "fit/fit_logistic.hpp"
#include "matrix/typed.hpp"
#include "matrix/used_columns.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

using namespace detail;

void check_positive(const char* name, double value) {
  if (!(value > 0) || std::isinf(value)) refuse(name, "=", value, " must be positive and finite.");
}

}  // namespace

void detail::check(const LogisticOptions& options, const LogisticPath& path) {
  if (options.max_iter < 0) refuse("max_iter=", options.max_iter, " must be at least 0.");
  if (!(options.tol >= 0)) refuse("tol=", options.tol, " must be at least 0.");
  check_positive("alpha", options.alpha);
  for (const double alpha : path.alphas) check_positive("alpha", alpha);
  if (options.C) check_positive("C", *options.C);
  if (options.C && !path.alphas.empty())
    refuse("C replaces alpha, so a path cannot have alphas too.");
}

void detail::check(const LogisticTarget& target, Index n_features, Scalar scalar) {
  if (target.n_classes < 2) refuse("n_classes=", target.n_classes, " must be at least 2.");
  const auto n_weights = static_cast<Index>(target.class_weights.size());
  if (n_weights != 0 && n_weights != target.n_classes) {
    refuse("class_weights has ", n_weights, " values, but there are ", target.n_classes,
           " classes.");
  }
  for (const double weight : target.class_weights) check_positive("class_weights", weight);
  constexpr double kGiB = 1 << 30, kLimit = 8;
  const double size = (target.n_classes == 2 ? 1 : target.n_classes) *
                      static_cast<double>(n_features) * (scalar == Scalar::float64 ? 8 : 4) / kGiB;
  if (size > kLimit) {
    refuse("A model of ", target.n_classes, " classes and ", n_features, " features would take ",
           std::fixed, std::setprecision(1), size,
           " GiB, and the limit is 8 GiB. Use fewer features.");
  }
}

std::vector<LogisticFit> fit_many_logistic(const MatrixView& x,
                                           const std::vector<LogisticTarget>& targets,
                                           const LogisticOptions& options,
                                           const Execution& execution, const LogisticPath& path) {
  check(options, path);
  check(x);
  if (!path.starts.empty() && path.starts.size() != targets.size()) {
    refuse("There are ", path.starts.size(), " starts for ", targets.size(), " targets.");
  }
  double work = 0;
  for (const LogisticTarget& target : targets) {
    if (target.n_classes > x.n_rows) {
      refuse("n_classes=", target.n_classes, " is more than the ", x.n_rows, " rows of X.");
    }
    check(target, x.n_features, x.scalar);
    work += static_cast<double>(stored_values(x) + 16 * x.n_rows) * (target.n_classes - 1);
  }
  Workers workers(execution, work);
  TargetSet target_set;
  std::optional<UsedColumns> used;
  if (path.starts.empty()) used.emplace(x, workers);  // a start has all the columns
  const auto fit = [&](auto real) {
    LocalRows<decltype(real)> rows(used ? used->view() : x, Meaning::features, target_set, workers);
    return fit_logistic_targets(rows, target_set, targets, path, options, workers);
  };
  std::vector<LogisticFit> fits = x.scalar == Scalar::float64 ? fit(double{}) : fit(float{});
  for (LogisticFit& each : fits) {
    if (used) used->restore(each);
  }
  return fits;
}

LogisticFit fit_logistic(const MatrixView& x, const LogisticTarget& target,
                         const LogisticOptions& options, const Execution& execution) {
  return std::move(fit_many_logistic(x, {target}, options, execution).front());
}

}  // namespace centroda
