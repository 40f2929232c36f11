#pragma once

// What the labels say of each feature by itself.

#include "backend/targets.hpp"
#include "matrix/arrays.hpp"

namespace centroda::detail {

class Evidence {
 public:
  // `sums` holds Σ weight (x - mean), as classes by features.
  Evidence(const Spreads& spreads, const ClassTotals& totals, std::vector<double> sums);

  // The spread of the classes' means, over the variance that chance would give them.
  Eigen::ArrayXd chi_square;
  double freedom = 0;             // the mean χ² of noise
  Eigen::ArrayX<bool> is_strong;  // beyond what the luckiest noise among the features would have

  // A class's centroid less that of all.
  auto apart(Index label) const {
    return as_array(&apart_[label * chi_square.size()], chi_square.size());
  }
  // The line to the centroid that stands out most under these scales, in the units of X.
  std::vector<double> clearest_line(const Eigen::ArrayXd& scale) const;
  // Judges instead what each feature adds to the score along a line. A baseline, for one, tells
  // only beside what was measured from it. `sums` holds Σ weight · score · (x - mean).
  void condition_on(const std::vector<double>& line, const std::vector<double>& sums);

 private:
  void weigh(const Eigen::ArrayXd& variance);
  auto edit(Index label) { return as_array(&apart_[label * chi_square.size()], chi_square.size()); }

  const Spreads& spreads_;
  double weight_;
  Eigen::ArrayXd rows_;  // that each class counts for
  std::vector<double> apart_;
};

}  // namespace centroda::detail
