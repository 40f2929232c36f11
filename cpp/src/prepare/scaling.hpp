#pragma once

#include <vector>

#include "centroda/detail/fit.hpp"
#include "centroda/standardize.hpp"
#include "matrix/arrays.hpp"
#include "matrix/moments.hpp"
#include "matrix/row_sample.hpp"

namespace centroda::detail {

// What is known of the size of each feature.
struct Spreads {
  std::vector<double> mean;
  std::vector<double> variance;  // 0 where the feature is constant up to rounding
  // With d the distance from the mean, √(2/π) E[d²] / E|d|. That is the standard deviation of a
  // normal feature, and 0.4 for a 0/1 flag however rare.
  std::vector<double> units;
  std::vector<Bulk> stretched;

  // `deviations` holds Σ weight |d|. `scalar` is how X is stored, which says how much of a spread
  // is only rounding.
  Spreads(const Moments& moments, const std::vector<double>& deviations, const RowSample& sample,
          Scalar scalar);
  // From the moments alone, with the standard deviations for units.
  Spreads(Moments moments, Scalar scalar);

  // The same, as if the stretched features had no far values.
  Spreads of_bulk() const;
};

// The standardised row is (x - mean) * scale.
struct Scaling {
  std::vector<double> mean;
  std::vector<double> scale;          // 0 where the feature is constant up to rounding
  double total_variance = 0;          // of the standardised features
  bool far_from_origin = false;       // some mean dwarfs its spread: subtract it before multiplying
  std::vector<double> reported = {};  // see normalised
  std::vector<double> variance = {};  // of each feature of X
  double stretch = 1;  // the variance with the far values that total_variance leaves out, over it

  bool is_mostly_far() const { return stretch > 2; }  // far values hold most of the variance
  Eigen::ArrayXd variances() const {                  // of the standardised features
    return as_array(variance) * as_array(scale).square();
  }
};

struct Rescaling;
Scaling scaling_by(const Spreads& spreads, const Rescaling& features);
// From X alone.
Scaling choose_scaling(const Spreads& spreads, Standardize standardize);
// With Standardize::never, and a total variance that leaves out the far values.
Scaling scaling_of_bulk(const Spreads& spreads);

// The same without the centring, for a model that has no intercept. Its means count as far values.
Scaling about_origin(Scaling scaling, Standardize standardize);

// The scaling that gives the standardised rows a total variance of 1. Its total_variance stays that
// of the standardised rows, and `reported` keeps their scales unless all are 1.
Scaling normalised(Scaling scaling);

// What the passes need of it, for a matrix of only these features.
Scaling of_features(const Scaling& scaling, Indices features);

// The scale as users see it, with 1 for a constant feature.
std::vector<double> reported_scales(const Scaling& scaling);

}  // namespace centroda::detail
