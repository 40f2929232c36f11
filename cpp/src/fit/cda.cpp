// The public entry points: their checks, and the choice of rows.

#include "centroda/cda.hpp"

#include <cmath>
#include <iomanip>

#include "backend/local_backend.hpp"
#include "fit/fit_targets.hpp"
#include "matrix/typed.hpp"
#include "matrix/used_columns.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

using namespace detail;

std::vector<CdaFit> fit_locally(const MatrixView& x, Meaning meaning,
                                const std::vector<Target>& targets, const CdaOptions& options,
                                const Execution& execution) {
  check(options);
  check(x);
  std::vector<Code> codes;
  double work = 0;
  for (const Target& target : targets) {
    try {
      if (target.n_classes > x.n_rows) {
        refuse("n_classes=", target.n_classes, " is more than the ", x.n_rows, " rows of X.");
      }
      codes.push_back(code_of(target, x.n_features, x.scalar));
      if (targets.size() > 1) {
        TargetStats stats = count_classes(target, x.n_rows);
        complete_stats(stats);
      }
    } catch (const std::invalid_argument& error) {
      if (targets.size() == 1) throw;
      refuse("Target ", &target - targets.data(), ": ", error.what());
    }
    work += static_cast<double>(stored_values(x) + 16 * x.n_rows) * (target.n_classes - 1);
  }
  Workers workers(execution, work);
  TargetSet target_set;
  target_set.targets = targets;
  const UsedColumns used(x, workers);
  const auto fit = [&](auto real) {
    LocalRows<decltype(real)> rows(used.view(), meaning, target_set, workers);
    return fit_targets(rows, target_set, std::move(codes), options, workers);
  };
  std::vector<CdaFit> fits = x.scalar == Scalar::float64 ? fit(double{}) : fit(float{});
  for (CdaFit& each : fits) used.restore(each);
  return fits;
}

}  // namespace

void detail::check(const CdaOptions& options) {
  if (options.max_iter < 0) refuse("max_iter=", options.max_iter, " must be at least 0.");
  if (!(options.tol >= 0)) refuse("tol=", options.tol, " must be at least 0.");
  if (options.alpha && (!(*options.alpha > 0) || std::isinf(*options.alpha))) {
    refuse("alpha=", *options.alpha, " must be positive and finite.");
  }
  if (options.n_folds < 1) refuse("n_folds=", options.n_folds, " must be at least 1.");
  if (options.n_null < 0) refuse("n_null=", options.n_null, " must be at least 0.");
}

Code detail::code_of(const Target& target, Index n_features, Scalar scalar) {
  check_model_size(target, n_features, scalar);
  if (const Coding* coding = std::get_if<Coding>(&target.coding)) {
    return *coding == Coding::one_vs_one ? Code::one_vs_one(target.n_classes)
                                         : Code::one_vs_rest(target.n_classes);
  }
  const Code& code = std::get<Code>(target.coding);
  if (code.n_classes != target.n_classes) {
    refuse("The code has ", code.n_classes, " rows, but there are ", target.n_classes, " classes.");
  }
  centroda::check(code);
  return code;
}

void check_model_size(const Target& target, Index n_features, Scalar scalar) {
  constexpr double kGiB = 1 << 30, kLimit = 8;
  constexpr double kSummaryBytes = 256, kEntryBytes = 16;  // with their copies while training
  const double n_classes = target.n_classes;
  double n_problems = n_classes, n_entries = n_classes * n_classes;
  const char* advice = n_classes > 2 ? "Use fewer features or classes." : "Use fewer features.";
  if (const Code* code = std::get_if<Code>(&target.coding)) {
    n_problems = static_cast<double>(code->n_problems());
    n_entries = static_cast<double>(code->classes.size());
    if (n_problems > n_classes) advice = "Use a code with fewer columns, such as coding=\"ovr\".";
  } else if (std::get<Coding>(target.coding) == Coding::one_vs_one) {
    n_problems = n_classes * (n_classes - 1) / 2;
    if (n_classes > 3) advice = "Pass coding=\"ovr\" for one problem a class.";
  }
  const double coef_bytes = static_cast<double>(n_features) * (scalar == Scalar::float64 ? 8 : 4);
  const double size = (n_problems * (coef_bytes + kSummaryBytes) + n_entries * kEntryBytes) / kGiB;
  if (size > kLimit) {
    refuse("A model of ", target.n_classes, " classes, ", static_cast<Index>(n_problems),
           " problems and ", n_features, " features would take ", std::fixed, std::setprecision(1),
           size, " GiB, and the limit is 8 GiB. ", advice);
  }
}

CdaFit fit_cda(const MatrixView& x, const Target& target, const CdaOptions& options,
               const Execution& execution) {
  return std::move(fit_many_cda(x, {target}, options, execution).front());
}

std::vector<CdaFit> fit_many_cda(const MatrixView& x, const std::vector<Target>& targets,
                                 const CdaOptions& options, const Execution& execution) {
  return fit_locally(x, Meaning::features, targets, options, execution);
}

std::vector<CdaFit> fit_kernel_cda(const MatrixView& kernel, const std::vector<Target>& targets,
                                   const CdaOptions& options, const Execution& execution) {
  if (kernel.layout == Layout::csr || kernel.n_rows != kernel.n_features) {
    refuse("A kernel matrix must be dense and square, but this one is ", kernel.n_rows, " by ",
           kernel.n_features, kernel.layout == Layout::csr ? " and sparse." : ".");
  }
  MatrixView by_rows = kernel;
  by_rows.layout = Layout::row_major;  // it is symmetric
  return fit_locally(by_rows, Meaning::kernel, targets, options, execution);
}

}  // namespace centroda
