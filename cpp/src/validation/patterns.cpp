#include "validation/patterns.hpp"

#include "matrix/cells.hpp"
#include "matrix/class_sums.hpp"
#include "matrix/moments.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail {

std::vector<double> patterns_of(const MatrixView& coef, const MatrixView& x, const double* counts,
                                const Execution& execution) {
  Workers workers(execution, static_cast<double>(stored_values(x)));
  const Moments moments = std::move(measure_moments(x, {counts}, workers)[0]);
  std::vector<double> patterns;
  Cells lines(coef);
  for (Index output = 0; output < coef.n_rows; ++output) {
    const std::vector<double>& line = lines.read(output).values();
    for (const double sum : sum_along(x, counts, moments.mean, line, workers))
      patterns.push_back(sum / (moments.weight - 1));
  }
  return patterns;
}

}  // namespace centroda::detail
