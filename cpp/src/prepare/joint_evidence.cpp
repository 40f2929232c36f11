#include "prepare/joint_evidence.hpp"

#include <utility>

#include "centroda/cda.hpp"

namespace centroda::detail {

// The model is ridge regression, whose λ is the default penalty over the logistic loss's curvature
// of 1/4. With d degrees of freedom, its error on new rows is that on the n training rows over
// (1 - d / n)², which is generalised cross-validation (Golub, Heath and Wahba, 1979). Conjugate
// gradients solve it only as far as the answer needs. A gradient g leaves at most reach · ‖g‖² to
// gain, where the reach starts at 1 / λ and falls by the Gauss-Radau rule (Meurant and Tichý,
// 2013).
bool explains_more_than(double share, const Response& response, const Eigen::ArrayXd& scale,
                        const Eigen::ArrayXd& variance, const Covariance& covariance) {
  const double lambda = 4 * CdaOptions{}.alpha.value_or(0) * variance.sum() / response.n_rows;
  const double spare = 1 - (variance / (variance + lambda)).sum() / response.n_rows;
  if (spare <= 0 || share >= 1) return false;
  double wanted = 1 - (1 - share) * spare * spare;

  Eigen::ArrayXd gradient = response.covariance * scale, direction = gradient;
  double length = gradient.square().sum(), reach = 1 / lambda;
  for (Index step = 0; step < scale.size() && reach * length > wanted; ++step) {
    const Eigen::ArrayXd image = covariance(direction * scale) * scale + lambda * direction;
    const double size = length / (direction * image).sum();
    wanted -= size * length;
    if (wanted < 0) return true;
    gradient -= size * image;
    const double before = std::exchange(length, gradient.square().sum());
    direction = gradient + length / before * direction;
    reach = (reach - size) / (lambda * (reach - size) + length / before);
  }
  return false;
}

}  // namespace centroda::detail
