// The group's difference from the pooled model is an ordinary fit. The pooled scores are its
// offsets, and a last feature of ones gives its intercept the same penalty as its coefficients.
// That is why it has an optimum even if the group lacks classes.

#include "groups/centred.hpp"

#include <utility>

#include "fit/own_rows.hpp"
#include "matrix/cells.hpp"
#include "matrix/typed.hpp"
#include "prepare/survey.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// A mean can exceed the deviation only where most values are not 0.
std::vector<double> origin_of(const MatrixView& x, const double* weights,
                              const Execution& execution) {
  Workers workers(execution, static_cast<double>(stored_values(x)));
  Moments moments = std::move(measure_moments(x, {weights}, workers)[0]);
  for (std::size_t j = 0; j < moments.mean.size(); ++j) {
    if (moments.mean[j] * moments.mean[j] <= moments.variance[j]) moments.mean[j] = 0;
  }
  return std::move(moments.mean);
}

// The rows as (x - origin) * scales, and then `last`.
template <class Real>
class FramedRows {
 public:
  FramedRows(const MatrixView& x, const std::vector<double>& origin, const double* scales,
             Real last) {
    const Index width = x.n_features;
    Cells cells(x);
    if (x.layout != Layout::csr) {
      values_.resize(x.n_rows * (width + 1), last);
      for (Index row = 0; row < x.n_rows; ++row) {
        cells.read(row).for_each([&, out = &values_[row * (width + 1)]](Index j, double value) {
          out[j] = static_cast<Real>((value - origin[j]) * scales[j]);
        });
      }
      view = dense_view(values_.data(), x.n_rows, width + 1);
      return;
    }
    std::vector<Index> moved;  // the features that every row now has
    for (Index j = 0; j < width; ++j) {
      if (origin[j] != 0) moved.push_back(j);
    }
    const auto add = [&](Index j, double value) {
      indices_.push_back(j);
      values_.push_back(j < width ? static_cast<Real>((value - origin[j]) * scales[j]) : last);
    };
    for (Index row = 0; row < x.n_rows; ++row) {
      auto next = moved.begin();
      cells.read(row).for_each([&](Index j, double value) {
        for (; next != moved.end() && *next <= j; ++next) {
          if (*next < j) add(*next, 0);
        }
        add(j, value);
      });
      for (; next != moved.end(); ++next) add(*next, 0);
      add(width, 0);
      offsets_.push_back(static_cast<Index>(values_.size()));
    }
    view = csr_view(values_.data(), indices_.data(), offsets_.back(), offsets_.data(), x.n_rows,
                    width + 1);
  }

  MatrixView view;

 private:
  std::vector<Real> values_;
  std::vector<Index> indices_, offsets_{0};
};

// Turns the difference into the group's model. As in any fit, the intercept uses the rounded
// coefficients, so that a far origin cancels exactly.
template <class Real>
void add_pooled(CdaModel& model, const Pooling& pooling, const std::vector<double>& origin) {
  const Index width = --model.n_features, n_outputs = pooling.model.coef.n_rows;
  const auto difference =
      std::get<std::vector<Real>>(std::exchange(model.coef, std::vector<Real>(n_outputs * width)));
  Real* coef = std::get<std::vector<Real>>(model.coef).data();
  Cells pooled(pooling.model.coef);
  for (Index k = 0; k < n_outputs; ++k, coef += width) {
    const Real* own = &difference[k * (width + 1)];
    double intercept = pooling.model.intercept[k] + own[width];
    pooled.read(k).for_each([&](Index j, double value) {
      coef[j] = static_cast<Real>(value + own[j] * pooling.scales[j]);
      intercept -= (coef[j] - value) * origin[j];
    });
    model.intercept[k] = intercept;
  }
}

}  // namespace

LinearFit fit_centred(const MatrixView& x, const Target& target, const LogisticOptions& options,
                      const Pooling& pooling, const Execution& execution) {
  Execution quiet = execution;
  if (execution.progress) quiet.progress = [&](double) { return execution.progress(0); };
  const std::vector<double> origin = options.fit_intercept ? origin_of(x, target.weights, quiet)
                                                           : std::vector<double>(x.n_features);
  const std::vector<double> offsets = decision_function(pooling.model, x, quiet);

  LogisticOptions of_difference;
  of_difference.C = 1 / pooling.strength;
  of_difference.fit_intercept = false;
  of_difference.max_iter = options.max_iter;
  of_difference.tol = options.tol;
  FitRequest request{of_difference, {{target}}};
  request.tasks[0].offsets = offsets.data();
  return with_real(x.scalar, [&](auto real) {
    using Real = decltype(real);
    const FramedRows<Real> rows(x, origin, pooling.scales, options.fit_intercept ? 1 : 0);
    const Index bytes = bytes_of_a_copy(rows.view, stored_values(rows.view));
    LinearFit own = std::move(fit(rows.view, request, beside_copy(execution, bytes))[0]);
    add_pooled<Real>(own.model, pooling, origin);
    return own;
  });
}

// A feature that hardly varies within the groups must not be inflated to the size of the others.
// Its noise would get a steep slope, which the least drift in it then multiplies.
std::vector<double> pooling_scales(const MatrixView& x, const Target& target,
                                   const LogisticOptions& options, const Execution& execution) {
  const Scaling scaling =
      *survey(x, target, {options.standardize, false, threshold::kMostStretch}, execution).scaling;
  return normalised(options.fit_intercept ? scaling : about_origin(scaling, options.standardize))
      .scale;
}

}  // namespace centroda::detail
