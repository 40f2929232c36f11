#include "solver/descent_state.hpp"

#include <cmath>
#include <utility>

namespace centroda::detail {

DescentState::DescentState(const Problems& problems, const SolverOptions& options, int first,
                           BySide<double> side_weights, Arithmetic arithmetic)
    : WeightedProblem(problems, options, first, side_weights),
      arithmetic_(arithmetic),
      penalty_(beside_loss(problems.strengths[first].l2), stats_.scaling->stretch,
               arithmetic.epsilon > std::numeric_limits<double>::epsilon()) {}

Index DescentState::unknowns() const {
  const Index count = n_outputs_ * (problems_.backend.shape.n_features + 1);
  return arithmetic_.space == Space::features && count <= threshold::kMostUnknowns ? count : 0;
}

void DescentState::begin_at_zero(Index width) {
  inner_ = {arithmetic_.space, width, n_outputs_, arithmetic_.shifts_bias ? 0 : n_outputs_};
  point_.setZero(inner_.size());
  point_.tail(inner_.n_biases) = biases_at_zero_.head(inner_.n_biases);
}

void DescentState::take_warm_start() {
  line_.resize(point_.size());
  for (int k = 0; k < n_outputs_; ++k) {
    block(line_, k) = std::exchange(outcome(k).direction, {});
    if (!stats_.has_biases) outcome(k).bias = 0;
    if (inner_.n_biases > 0) line_[inner_.n_weights() + k] = outcome(k).bias - biases_at_zero_[k];
  }
  remove_common_part(line_.data());
}

void DescentState::measure_line(const Vector& from) {
  products_ = {inner_.of_weights(from.data(), from.data()),
               inner_.of_weights(from.data(), line_.data()),
               inner_.of_weights(line_.data(), line_.data())};
}

// The angle is that between w and w + step d.
void DescentState::record(double step, double objective) {
  const auto [ww, wd, dd] = products_;
  const double across = std::abs(step) * std::sqrt(std::max(0.0, ww * dd - wd * wd));
  const double angle = ww > 0 ? std::atan2(across, ww + step * wd) : 0;
  outcome(0).record(loss_of<double>(stats_.loss).score(sums_[0], side_weights_),
                    angle * (180 / 3.14159265358979323846));
  const double before = objectives_.back();
  objectives_.push_back(objective);
  n_idle_ = before - objective > arithmetic_.epsilon * before ? 0 : n_idle_ + 1;
}

// The objective is itself rounded, so the bound cannot be known to be any nearer than that.
// The estimate takes a bias to cost as much to move as a weight does. That fails where the rows in
// doubt lie far from the mean, and the true bound then shows next to nothing.
bool DescentState::bound_shows(double tol) const {
  const double now = objectives_.back();
  if (!bound_is_near(objectives_, bound_.estimate() - arithmetic_.epsilon * now, tol)) return false;
  const double share = std::max(threshold::kMostTrueGap, threshold::kBoundSlack * tol);
  return inner_.n_biases == 0 ||
         LowerBound(bound_).certain(penalty_.curvature(), 0, shares_, centroids_, inner_) >=
             (1 - share) * now;
}

bool DescentState::is_near_optimum() const {
  if (objectives_.size() <= 2) return false;
  const double now = objectives_.back(), gain = objectives_.end()[-2] - now;
  return gain <= problems_.least_progress(first_, options_.tol) * now && bound_shows(options_.tol);
}

// A smaller tol than the root of the rounding asks for more than this arithmetic can show.
StopReason DescentState::reason_at_rounding(double promised) {
  const auto is_shown = [&](double tol) { return promised < tol || bound_shows(tol); };
  outcome(0).met_rounding = !is_shown(options_.tol);
  return is_shown(std::max(options_.tol, std::sqrt(arithmetic_.epsilon))) ? StopReason::converged
                                                                          : StopReason::stalled;
}

// Rounding moves a score by up to `blur` times ‖w‖. A residual's square is at most 4h times the
// loss, so that is like an error of blur · √(4h loss) in the gradient; it is allowed for twice,
// since it also blurs the objective.
void DescentState::report_objective() {
  const double now = objectives_.back(), epsilon = arithmetic_.epsilon;
  const double blur = 8 * epsilon * (std::sqrt(stats_.scaling->stretch) + stats_.uncentred) +
                      std::sqrt(arithmetic_.noise);
  const double error = 2 * blur * std::sqrt(4 * most_curvature(stats_.loss) * now);
  const double least = bound_.certain(penalty_.curvature(), error, shares_, centroids_, inner_);
  const double ww = inner_.of_weights(point_.data(), point_.data());
  const double objective =
      now + (1 - penalty_.shrink()) * (objectives_[0] - now) + penalty_.surplus(ww);
  report(objective, penalty_.value(ww), objective * (1 + 8 * epsilon) - least);
}

// Adding a number to every class's bias changes nothing, so their mean is made 0.
void DescentState::finish(StopReason reason, double shift) {
  report_objective();
  Vector biases = biases_at_zero_.array() + penalty_.shrink() * shift;
  if (inner_.n_biases > 0)
    biases += penalty_.shrink() * (point_.tail(n_outputs_) - biases_at_zero_);
  if (n_outputs_ > 1) biases.array() -= biases.mean();
  bound_ = {};
  for (int k = 0; k < n_outputs_; ++k) {
    if (inner_.n_biases > 0) outcome(k).direction = block(point_, k);
    outcome(k).gain = penalty_.shrink();
    outcome(k).bias = biases[k];
    outcome(k).stop(reason);
  }
  if (inner_.n_biases == 0) outcome(0).direction.swap(point_);
}

}  // namespace centroda::detail
