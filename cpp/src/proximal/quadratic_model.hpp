#pragma once

// Where a step should go: to the least value of the penalty plus a quadratic model of the loss. The
// model has the gradient `descent`, negated, at `point`. These touch no rows.

#include "proximal/bfgs_matrix.hpp"
#include "proximal/elastic_net.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// Roughly, since the model is rough too.
Vector minimise_model(const BfgsMatrix& curvature, const Vector& point, const Vector& descent,
                      const ElasticNet& penalty);

// Closely, however ill-conditioned the Hessian is. It polls, so it is for the calling thread.
Vector minimise_model(const Eigen::MatrixXd& hessian, const Vector& point, const Vector& descent,
                      const ElasticNet& penalty, Workers& workers);

}  // namespace centroda::detail
