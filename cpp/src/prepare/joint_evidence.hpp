#pragma once

// What features say of a class only together, as two do whose difference tells.

#include <functional>

#include "prepare/evidence.hpp"

namespace centroda::detail {

// The covariance of each feature with the score along a line, in the units of X. It reads X.
using Covariance = std::function<Eigen::ArrayXd(const Eigen::ArrayXd& line)>;

// Whether a linear model on features with these scales, and so these variances, is expected to
// explain more than this share of the response in new rows.
bool explains_more_than(double share, const Response& response, const Eigen::ArrayXd& scale,
                        const Eigen::ArrayXd& variance, const Covariance& covariance);

}  // namespace centroda::detail
