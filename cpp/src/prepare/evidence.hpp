#pragma once

// What the labels say of each feature by itself.

#include "backend/targets.hpp"
#include "matrix/arrays.hpp"

namespace centroda::detail {

// The surprise, in nats, that the luckiest of so many features seldom has by chance.
double surprise_among(Index n_features);

// A class's indicator, scaled to a variance of 1, as the response of a regression.
struct Response {
  Eigen::ArrayXd covariance;  // with each feature
  double n_rows = 0;          // that the weights count for
};

class Evidence {
 public:
  // `sums` holds Σ weight (x - mean), as classes by features.
  Evidence(const Spreads& spreads, const ClassTotals& totals, std::vector<double> sums);

  // The spread of the classes' means, over the variance that chance would give them.
  Eigen::ArrayXd chi_square;
  double freedom = 0;             // the mean χ² of noise
  Eigen::ArrayX<bool> is_strong;  // beyond what the luckiest noise among the features would have

  // How well the labels bear out a penalty on features that are scaled to these variances.
  double log_likelihood(const Eigen::ArrayXd& variance) const;

  // A class's centroid less that of all.
  auto apart(Index label) const {
    return as_array(&apart_[label * chi_square.size()], chi_square.size());
  }
  // How far each class's centroid stands out under these scales.
  Eigen::ArrayXd clarity(const Eigen::ArrayXd& scale) const;
  Response response(Index label) const;
  // The share of that response which the features explain beyond chance, if they are independent.
  double explained(Index label) const;
  // Judges instead what each feature adds to the score along a line. A baseline, for one, tells
  // only beside what was measured from it. `covariance` is that of each feature with the score.
  void condition_on(const Eigen::ArrayXd& line, const Eigen::ArrayXd& covariance);

 private:
  void weigh();
  auto edit(Index label) { return as_array(&apart_[label * chi_square.size()], chi_square.size()); }

  const Spreads& spreads_;
  Eigen::ArrayXd shares_, rows_;  // of each class in the weight, and that it counts for
  Eigen::ArrayXd variance_;       // of what is judged of each feature
  std::vector<double> apart_;
};

}  // namespace centroda::detail
