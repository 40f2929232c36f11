// Where a proximal descent starts, the working set of each round, and when it may stop.

#include <utility>

#include "proximal/proximal_descent.hpp"
#include "solver/lower_bound.hpp"

namespace centroda::detail {

ProximalDescent::ProximalDescent(const RuleContext& context, const SolverOptions& options,
                                 int first, BySide<double> side_weights, bool by_features)
    : WeightedProblem(context, options, first, side_weights),
      batch_(context.batch),
      penalty_{beside_loss(context.strengths[first].l2), beside_loss(context.strengths[first].l1),
               by_features ? n_outputs_ : 1},
      n_features_(context.backend.shape.n_features),
      n_biases_(n_outputs_ > 1 && stats_.has_biases ? n_outputs_ : 0),
      variances_(stats_.scaling->variances()),
      sizes_(variances_.sqrt()),
      is_resumed_(outcome(0).iteration() > 0),
      set_(n_outputs_, penalty_.width),
      point_(biases_at_zero_.head(n_biases_)) {
  const Scaling& scaling = *stats_.scaling;
  if (context.backend.shape.is_sparse || !scaling.far_from_origin)
    sizes_ += (as_array(scaling.mean) * as_array(scaling.scale)).abs();
  loss_ = loss_at_zero_ = loss_at_zero();
  if (outcome(0).direction.size() > 0) take_warm_start();
}

// A trail's slopes foretell which groups the new penalty lets in.
void ProximalDescent::take_warm_start() {
  std::vector<Index> groups;
  for (int k = 0; k < n_outputs_; ++k) {
    const double* weights = outcome(k).direction.data();
    for (Index j = 0; j < n_features_; ++j) {
      if (weights[j] != 0) groups.push_back((j * n_outputs_ + k) / penalty_.width);
    }
  }
  std::sort(groups.begin(), groups.end());
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  const std::shared_ptr<const Trail> trail = std::move(outcome(0).trail);
  choose_set(trail ? trail->slopes : Eigen::ArrayXd(), std::move(groups));

  end_ = point_;
  for (Index entry = 0; entry < set_.size(); ++entry)
    end_[entry] = outcome(set_.output(entry)).direction[set_.feature(entry)];
  for (int k = 0; k < n_biases_; ++k) end_[set_.size() + k] = outcome(k).bias;
  for (int k = 0; k < n_outputs_; ++k) outcome(k).direction = {};
  if (trail) follow_trail(*trail);
  line_ = end_ - point_;
  is_starting_ = set_.size() > 0;
  if (is_starting_ && n_outputs_ == 1 && stats_.has_biases)
    trial_shift_ = outcome(0).bias - biases_at_zero_[0];
}

// The loss's curvature changes little along a path, and the point goes on much as it has, unless a
// group reaches 0.
void ProximalDescent::follow_trail(const Trail& trail) {
  for (const SecantPair& pair : trail.pairs)
    remember({set_.carried(pair.step, trail.set), set_.carried(pair.change, trail.set)});
  if (!(trail.l1 > penalty_.l1 && penalty_.l1 > 0)) return;
  start_ = end_;
  stride_ = std::log(trail.l1 / penalty_.l1);
  if (trail.pace.size() == 0) return;
  end_ += std::min(stride_, threshold::kLongestStride) * set_.carried(trail.pace, trail.set);
  for (Index at = 0; at < set_.size(); at += penalty_.width) {
    auto own = end_.segment(at, penalty_.width);
    if (!(own.dot(start_.segment(at, penalty_.width)) > 0)) own.setZero();
  }
}

// It takes these groups, which rise, and those whose slopes pass the penalty or nearly do. Of too
// many, it takes those that would gain most.
void ProximalDescent::choose_set(const Eigen::ArrayXd& slopes, std::vector<Index> groups) {
  std::vector<std::pair<double, Index>> waiting;
  for (Index group = 0; group < slopes.size(); ++group) {
    if (!(slopes[group] > threshold::kNearlyIn * penalty_.l1) ||
        std::binary_search(groups.begin(), groups.end(), group)) {
      continue;
    }
    const double variance = variances_[group * penalty_.width / n_outputs_];
    if (variance > 0)
      waiting.emplace_back((penalty_.l1 - slopes[group]) / std::sqrt(variance), group);
  }
  const Index room = std::max(threshold::kFirstFeatures * n_outputs_ / penalty_.width,
                              static_cast<Index>(groups.size()));
  is_capped_ = false;
  if (static_cast<Index>(waiting.size()) > room) {
    std::nth_element(waiting.begin(), waiting.begin() + room, waiting.end());
    is_capped_ = waiting[room].first < 0;
    waiting.resize(room);
  }
  for (const auto& one : waiting) groups.push_back(one.second);

  const WorkingSet last = set_;
  set_.take_groups(std::move(groups));
  features_ = set_.features();
  penalty_.n_weights = set_.size();
  point_ = set_.carried(point_, last);
  if (stride_ > 0) start_ = set_.carried(start_, last);
  for (const SecantPair& pair : std::exchange(pairs_, {}))
    remember({set_.carried(pair.step, last), set_.carried(pair.change, last)});
}

void ProximalDescent::open_round() { round_ = {true, 0, 0, objective() - bounds_on_set().certain}; }

bool ProximalDescent::round_goes_on() const {
  if (step_ == 0 || round_.n_steps >= threshold::kMostStepsOfARound) return false;
  if (batch_.is_rounded() && wants_hessian()) return false;
  if (step_ < 1) return true;  // only a whole step leaves exact zeros
  if (is_capped_ && gained_ < threshold::kRoundLeftOver * round_.gain) return false;
  const Bounds bounds = bounds_on_set();
  return !is_near(bounds, threshold::kAimOfARound * options_.tol) &&
         objective() - bounds.certain > threshold::kRoundLeftOver * round_.first_gap;
}

// The gap goes on falling long after the objective has stopped showing any gain.
void ProximalDescent::close_round(double gap) {
  if (!std::exchange(round_.is_open, false)) return;
  outcome(0).record(loss_of<double>(stats_.loss).score(sums_[0], side_weights_), 0);
  const bool gains = round_.gain > 4 * batch_.epsilon() * objective() || gap < least_gap_ / 2;
  n_idle_ = gains ? 0 : n_idle_ + 1;
  least_gap_ = std::min(least_gap_, gap);
}

// `excess` is what absorb_pull gave, as it changed the slopes.
ProximalDescent::Bounds ProximalDescent::bounds_from(const Eigen::ArrayXd& slopes,
                                                     double excess) const {
  const double offset = tangent_of(sums_[0]).share * loss_ + descent_.dot(point_);
  const double along = descent_.head(set_.size()).dot(point_.head(set_.size()));
  return {penalty_.dual_bound(offset, slopes) / (1 + excess),
          loss_ + penalty_.dual_bound(along, slopes)};
}

// As those of `check`, if there were no other groups.
ProximalDescent::Bounds ProximalDescent::bounds_on_set() const {
  if (n_biases_ == 0) return bounds_from(penalty_.lengths(descent_), 0);
  const auto width = static_cast<Index>(features_.size());
  Vector centroids(n_outputs_ * width), changes = Vector::Zero(centroids.size());
  for (Index k = 0; k < n_outputs_; ++k) {
    for (Index place = 0; place < width; ++place)
      centroids[k * width + place] = stats_.centroids[k * n_features_ + features_[place]];
  }
  const double excess =
      width == 0 ? 0 : absorb_pull(descent_.tail(n_biases_), shares_, centroids, 1, changes.data());
  Vector slopes = descent_.head(set_.size());
  const std::vector<Index> places = set_.places_in(features_, width);
  for (Index entry = 0; entry < set_.size(); ++entry) slopes[entry] += changes[places[entry]];
  return bounds_from(penalty_.lengths(slopes), excess);
}

// As for any descent, the last step must also have gained little.
bool ProximalDescent::is_near(Bounds bounds, double tol) const {
  const double now = objective();
  tol = std::max(tol, batch_.epsilon());
  return gained_ <= tol * now && now - bounds.certain <= threshold::kBoundSlack * tol * now &&
         bound_is_near({loss_at_zero_, now}, bounds.estimate, tol);
}

// From the sums of rows over all features.
void ProximalDescent::take_descent(const Directions& sums) {
  const double scale = tangent_of(sums_[0]).scale;
  descent_.resize(point_.size());
  for (Index entry = 0; entry < set_.size(); ++entry)
    descent_[entry] = scale * sums[first_ + set_.output(entry)][set_.feature(entry)];
  take_bias_slopes();
}

// The length of every group of a vector that has all features for each output in turn.
Eigen::ArrayXd ProximalDescent::slopes_of(const Vector& descent) const {
  const Eigen::Map<const Eigen::ArrayXXd> by_output(descent.data(), n_features_, n_outputs_);
  Eigen::ArrayXd slopes = Eigen::ArrayXd::Zero(descent.size() / penalty_.width);
  if (penalty_.width == 1) {
    Eigen::Map<Eigen::ArrayXXd>(slopes.data(), n_outputs_, n_features_) =
        by_output.transpose().abs();
    return slopes;
  }
  for (int k = 0; k < n_outputs_; ++k) slopes += by_output.col(k).square();
  return slopes.sqrt();
}

std::vector<Index> ProximalDescent::groups_in_use() const {
  std::vector<Index> groups;
  const Eigen::ArrayXd lengths = penalty_.lengths(point_);
  for (Index at = 0; at < lengths.size(); ++at) {
    if (lengths[at] > 0) groups.push_back(set_.group(at * penalty_.width));
  }
  return groups;
}

// A gap may be small beside the objective while groups that should move are still 0, as under a
// strong l2. So the optimality conditions of those must hold as well.
void ProximalDescent::check(const Directions& sums) {
  take_descent(sums);
  Vector all(n_outputs_ * n_features_);
  for (int k = 0; k < n_outputs_; ++k)
    all.segment(k * n_features_, n_features_) = tangent_of(sums_[0]).scale * sums[first_ + k];
  const double excess = n_biases_ == 0 ? 0
                                       : absorb_pull(descent_.tail(n_biases_), shares_,
                                                     stats_.centroids, 1, all.data());
  Eigen::ArrayXd slopes = slopes_of(all), other = slopes;
  // Rounding may have shortened each sum of rows.
  Eigen::Map<Eigen::ArrayXXd>(other.data(), n_outputs_ / penalty_.width, n_features_).rowwise() +=
      (batch_.epsilon() * mass() * sizes_).transpose();
  const Bounds bounds = bounds_from(other, excess);
  close_round(objective() - bounds.certain);

  std::vector<Index> groups = groups_in_use();
  other = slopes;
  for (const Index group : groups) other[group] = 0;
  const bool zeros_hold =
      penalty_.l1 == 0 ||
      other.maxCoeff() <=
          (1 + threshold::kBoundSlack * std::max(options_.tol, batch_.epsilon())) * penalty_.l1;
  const auto stop = [&](StopReason reason) { finish(reason, bounds.certain, std::move(slopes)); };
  if (zeros_hold && is_near(bounds, options_.tol)) return stop(StopReason::converged);
  if (outcome(0).iteration() >= options_.max_iter) return stop(StopReason::max_iter);
  if (n_idle_ > 1 || (batch_.is_rounded() && wants_hessian())) {
    outcome(0).met_rounding = true;
    const bool is_shown = is_near(bounds, std::max(options_.tol, std::sqrt(batch_.epsilon())));
    return stop(is_shown ? StopReason::converged : StopReason::stalled);
  }
  choose_set(slopes, std::move(groups));
  take_descent(sums);
  open_round();
}

// Rounding moves each score by a few epsilons of the sizes of its terms. Adding a number to every
// class's bias changes nothing, so their mean is made 0.
void ProximalDescent::finish(StopReason reason, double bound, Eigen::ArrayXd slopes) {
  if (outcome(0).iteration() == 0)
    outcome(0).record(loss_of<double>(stats_.loss).score(sums_[0], side_weights_), 0);
  Vector biases = biases_at_zero_.array() + shift_;
  if (n_biases_ > 0) biases = point_.tail(n_biases_).array() - point_.tail(n_biases_).mean();
  for (int k = 0; k < n_outputs_; ++k) {
    outcome(k).direction.setZero(n_features_);
    outcome(k).bias = biases[k];
    outcome(k).stop(reason);
  }
  double terms = 0;
  for (Index entry = 0; entry < set_.size(); ++entry) {
    outcome(set_.output(entry)).direction[set_.feature(entry)] = point_[entry];
    terms += std::abs(point_[entry]) * sizes_[set_.feature(entry)];
  }
  const double now = objective();
  report(now, now - loss_, now - bound + 8 * batch_.epsilon() * (now + mass() * terms));
  const Vector pace = stride_ > 0 ? Vector((point_ - start_) / stride_) : Vector();
  outcome(0).trail = std::make_shared<const Trail>(
      Trail{std::move(set_), std::move(pairs_), std::move(slopes), penalty_.l1, pace});
}

}  // namespace centroda::detail
