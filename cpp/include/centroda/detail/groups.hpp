#pragma once

// A linear model for each group of the rows of X. Like all of centroda::detail, this may change in
// any release.

#include <optional>
#include <vector>

#include "centroda/detail/fit.hpp"

namespace centroda::detail {

struct Groups {
  const std::int32_t* of_rows = nullptr;  // from 0 to count - 1, or -1 for a row that is in none
  int count = 0;
};

// With d a group's coefficients less the pooled model's, it pays
//   strength (‖d / scales‖² + e²) / 2,
// where e is how far its scores are from the pooled model's at its own origin. That is its mean in
// the features where the mean exceeds the deviation, and 0 in the others, so sparse rows stay so.
struct Pooling {
  LogisticModelView model;
  const double* scales = nullptr;  // a feature with 0 keeps the pooled coefficient
  double strength = 0;
};

// Each array has the groups in turn. Every model has all the classes, and CDA's share one code.
struct GroupModels {
  decltype(CdaModel::coef) coef;
  std::vector<double> intercept;
  std::vector<double> temperature, tail, priors, lean;  // CDA's
  std::vector<double> alpha;                            // NaN for none
  std::vector<std::uint8_t> flags;
  std::vector<Index> outliers;  // the rows of X that were left out, in no order
};

// The request has one task, for all rows. X must be finite, and a row in a group must have a
// weight. Without `pooling`, each model is the fit to its group's rows and classes alone.
CENTRODA_EXPORT GroupModels fit_groups(const MatrixView& x, const FitRequest& request,
                                       Groups groups, const std::optional<Pooling>& pooling,
                                       const Execution& execution);

// Those of a fit to all rows, which give the features a total variance of 1.
CENTRODA_EXPORT std::vector<double> pooling_scales(const MatrixView& x, const Target& target,
                                                   const LogisticOptions& options,
                                                   const Execution& execution);

// Calls body(group, rows, a copy of them, execution) for all the rows that are in a group, some at
// a time and on any thread. `n_outputs` says what a row costs.
using GroupVisitor = std::function<void(int, Indices, const MatrixView&, const Execution&)>;
CENTRODA_EXPORT void route_rows(const MatrixView& x, Groups groups, Index n_outputs,
                                const Execution& execution, const GroupVisitor& body);

}  // namespace centroda::detail
