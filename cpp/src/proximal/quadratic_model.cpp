#include "proximal/quadratic_model.hpp"

#include <Eigen/Cholesky>
#include <array>
#include <limits>

#include "simd/dispatch.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// A point, with the model's gradient there, negated, and what model and penalty have gained.
struct ModelPoint {
  Vector point, descent;
  double value = 0;
};

// Proximal gradient steps in the metric of a diagonal, with the lengths of Barzilai and Borwein. A
// step need only end below one of the last few values (Wright, Nowak and Figueiredo, 2009, "Sparse
// reconstruction by separable approximation"). It returns the best point.
template <class Multiply>
ModelPoint shrink_towards_least(Multiply multiply, const Vector& diagonal, ModelPoint here,
                                const ElasticNet& penalty) {
  ModelPoint best = here;
  std::array<double, 10> recent;
  recent.fill(here.value);
  const Vector inverse = diagonal.cwiseInverse();
  Vector steps, next, move, curved;
  double stiffness = 1, first_size = 0;
  for (int count = 0; count < threshold::kMostShrinkings || best.value == 0; ++count) {
    steps = inverse / stiffness;
    next = here.point + steps.cwiseProduct(here.descent);
    penalty.shrink(next, steps);
    move = next - here.point;
    const double squared = (move.array().square() * diagonal.array()).sum();
    if (!(squared > 0) || count > 4 * threshold::kMostShrinkings) break;
    multiply(move, curved);
    const double curvature = move.dot(curved);
    const double value =
        here.value - here.descent.dot(move) + curvature / 2 + penalty.change(here.point, next);
    if (!(value < *std::max_element(recent.begin(), recent.end()))) {
      stiffness = std::max(2 * stiffness, curvature / squared);
      continue;
    }
    here.point.swap(next);
    here.descent -= curved;
    here.value = recent[count % recent.size()] = value;
    if (value < best.value) best = here;
    const double size = stiffness * std::sqrt(squared);  // of the gradient that is left
    if (first_size == 0) first_size = size;
    if (size < threshold::kStepLeftOver * first_size) break;
    if (curvature > 0) stiffness = curvature / squared;
  }
  return best;
}

// Newton's step on the groups that are not 0, where the penalty is smooth.
Vector newton_on_support(const Eigen::MatrixXd& hessian, const ModelPoint& here,
                         const ElasticNet& penalty) {
  const Eigen::ArrayXd lengths = penalty.lengths(here.point);
  const Index width = penalty.width;
  std::vector<Index> support;
  for (Index entry = 0; entry < here.point.size(); ++entry) {
    if (entry >= penalty.n_weights || lengths[entry / width] > 0) support.push_back(entry);
  }
  Eigen::MatrixXd system = hessian(support, support);
  Vector descent = here.descent(support);
  for (Index at = 0; at < descent.size() && support[at] < penalty.n_weights; at += width) {
    const double length = lengths[support[at] / width];
    const Vector unit = here.point.segment(support[at], width) / length;
    descent.segment(at, width) -= (penalty.l1 + penalty.l2 * length) * unit;
    for (Index i = 0; i < width; ++i) {
      system(at + i, at + i) += penalty.l2;
      for (Index j = 0; j < width && width > 1; ++j)
        system(at + i, at + j) += penalty.l1 / length * ((i == j) - unit[i] * unit[j]);
    }
  }
  // Equal features and a softmax make it singular. The step then runs along to the next zero.
  Vector step = Vector::Zero(here.point.size());
  for (const double ridge : {1e-14, 1e-11, 1e-8}) {
    system.diagonal() *= 1 + ridge;
    const Eigen::LLT<Eigen::MatrixXd> factor(system);
    if (factor.info() != Eigen::Success) continue;
    step(support) = Vector(factor.solve(descent));
    break;
  }
  return step;
}

// Moves along a step, on which a group stops at 0 rather than turn round. Returns whether one did.
bool follow_to_zeros(const Eigen::MatrixXd& hessian, const Vector& step, ModelPoint& here,
                     const ElasticNet& penalty) {
  Eigen::ArrayXd turns(penalty.n_groups());
  for (Index group = 0; group < turns.size(); ++group) {
    const auto own = penalty.groups(here.point).col(group);
    const double inwards = -own.dot(penalty.groups(step).col(group));
    turns[group] =
        inwards > 0 ? own.squaredNorm() / inwards : std::numeric_limits<double>::infinity();
  }
  const double first_turn = turns.size() > 0 ? turns.minCoeff() : 2;
  double share = 1;
  for (int trial = 0; trial < threshold::kMostTrials; ++trial) {
    Vector next = here.point + share * step;
    for (Index group = 0; group < turns.size(); ++group) {
      if (turns[group] <= share) next.segment(group * penalty.width, penalty.width).setZero();
    }
    const Vector move = next - here.point, curved = hessian * move;
    const double change = move.dot(curved / 2 - here.descent) + penalty.change(here.point, next);
    if (change < 0) {
      here = {std::move(next), here.descent - curved, here.value + change};
      return first_turn <= share;
    }
    share = share > first_turn ? std::max(share / 4, first_turn) : share / 4;
  }
  return false;
}

}  // namespace

Vector minimise_model(const BfgsMatrix& curvature, const Vector& point, const Vector& descent,
                      const ElasticNet& penalty) {
  const auto multiply = [&](const Vector& v, Vector& product) { curvature.multiply(v, product); };
  return shrink_towards_least(multiply, curvature.diagonal(), {point, descent}, penalty).point;
}

// Proximal steps let groups in, and Newton's steps settle those that are in.
Vector minimise_model(const Eigen::MatrixXd& hessian, const Vector& point, const Vector& descent,
                      const ElasticNet& penalty, Workers& workers) {
  constexpr int kMostFactors = 100;
  const auto multiply = [&](const Vector& v, Vector& product) { product.noalias() = hessian * v; };
  Vector diagonal = hessian.diagonal();
  for (Index at = 0; at < penalty.n_weights; at += penalty.width)
    diagonal.segment(at, penalty.width).setConstant(diagonal.segment(at, penalty.width).mean());
  ModelPoint here{point, descent};
  for (int n_factors = 0; n_factors < kMostFactors;) {
    const double before = here.value;
    here = shrink_towards_least(multiply, diagonal, here, penalty);
    for (bool dropped = true; dropped && n_factors < kMostFactors; ++n_factors) {
      workers.report(0);
      dropped = follow_to_zeros(hessian, newton_on_support(hessian, here, penalty), here, penalty);
    }
    if (!(before - here.value > threshold::kLineLeftOver * -here.value)) break;
  }
  return here.point;
}

}  // namespace centroda::detail
