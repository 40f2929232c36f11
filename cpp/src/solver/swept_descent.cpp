#include "solver/swept_descent.hpp"

#include <cmath>
#include <utility>

namespace centroda::detail {
namespace {

// A sample may be in floats whatever X is. A descent that needs more goes on in a precise batch.
constexpr double kSweptEpsilon = std::numeric_limits<float>::epsilon();

// Calls body(class, its side or its own number) for the classes of an output's problem.
template <class Body>
void for_each_class(const TargetStats& stats, Index column, Body body) {
  if (!stats.code) {
    for (int label = 0; label < stats.n_classes(); ++label) body(label, label);
    return;
  }
  const Code& code = *stats.code;
  for (Index entry = code.offsets[column]; entry < code.offsets[column + 1]; ++entry)
    body(code.classes[entry], code.signs[entry] > 0 ? 1 : 0);
}

BySide<double> side_weights_of(const TargetStats& stats, Index column) {
  BySide<double> weights{};
  for_each_class(stats, column, [&](int label, int side) {
    weights[stats.code ? side : 1] += stats.class_weights[label] / stats.weight_unit *
                                      (stats.code ? 1 : stats.class_factors[label]);
  });
  return weights;
}

}  // namespace

SweptDescent::SweptDescent(const Problems& problems, const SolverOptions& options, int first,
                           double noise, int most_pairs, const std::vector<double>& class_sums)
    : DescentState(problems, options, first,
                   side_weights_of(problems.stats(first), problems.outputs[first].column),
                   {Space::features, kSweptEpsilon, noise}),
      is_stiff_(most_curvature(stats_.loss) * shares_.maxCoeff() >=
                threshold::kStiffnessWorthSampling * penalty_.curvature()),
      preconditioner_(stats_, Space::features, {options.by_variance, true},
                      n_outputs_ > 1 ? &problems.workers : nullptr),
      lbfgs_(most_pairs) {
  begin_at_zero(problems.backend.shape.n_features);
  take_centroids(class_sums);
  const Eigen::ArrayXd chances = chances_at_zero();
  objectives_.push_back(loss_at_zero());
  Vector mean = Vector::Zero(inner_.width);
  for (int part = 0; part < shares_.size(); ++part) mean += shares_[part] * block(centroids_, part);
  descent_.setZero(point_.size());
  sums_.resize(n_outputs_);
  for (int k = 0; k < n_outputs_; ++k) {
    const int part = n_outputs_ == 1 ? 1 : k;
    block(descent_, k) =
        shares_[part] * (block(centroids_, part) - chances[part] / shares_[part] * mean);
    sums_[k].residuals[1] =
        shares_[part] * (1 - chances[part]) + (1 - shares_[part]) * chances[part];
  }
  measure_doubts();
  bound_.add(point_, objectives_[0], 0, descent_, penalty_.curvature(), inner_, scratch_);

  if (n_outputs_ == 1 && descent_.norm() <= 8 * kSweptEpsilon * chances.prod()) {
    sums_[0].correct = {side_weights_[0], 0};
    record(0, objectives_[0]);
    finish(StopReason::same_centroid, 0);
  } else if (is_warm()) {
    take_warm_start();
    has_line_ = true;
  } else {
    set_first_line();
  }
}

void SweptDescent::take_centroids(const std::vector<double>& class_sums) {
  centroids_.setZero(shares_.size() * inner_.width);
  for_each_class(stats_, problems_.outputs[first_].column, [&](int label, int part) {
    const double weight =
        n_outputs_ == 1 ? side_weights_[part] : stats_.class_weights[label] / stats_.weight_unit;
    block(centroids_, part) +=
        as_array(&class_sums[label * inner_.width], inner_.width).matrix() / weight;
  });
}

// The rows in doubt lie halfway from a centroid to the others. About there, Newton's step from
// w = 0 is linear discriminant analysis. Two sides take the direction of CDB0 instead.
// Under a strong penalty all rows stay in doubt, and their centre is the origin.
void SweptDescent::set_first_line() {
  preconditioner_.centres.resize(inner_.n_weights());
  for (int k = 0; k < n_outputs_; ++k) {
    Vector centre = block(centroids_, k);
    if (n_outputs_ == 1) centre += block(centroids_, 1);
    block(preconditioner_.centres, k) =
        (centre * (is_stiff_ && stats_.has_biases ? 0.5 : 0)).cast<float>();
  }
  turn(descent_);
  const double fall = std::min(inner_(line_, descent_), threshold::kFirstFall * objectives_[0]);
  if (n_outputs_ == 1) {
    line_ = descent_;
    line_[inner_.width] = -block(line_, 0).dot(preconditioner_.centres.matrix().cast<double>());
  }
  if (fall > 0) line_ *= fall / inner_(line_, descent_);
}

// Half the residuals' sizes. That is the curvature, on average, where the model is right, but it
// does not vanish where the model is sure and wrong.
void SweptDescent::measure_doubts() {
  curvatures_.resize(n_outputs_);
  for (int k = 0; k < n_outputs_; ++k) curvatures_[k] = sums_[k].residuals[1] / 2 + 1e-30;
  if (n_outputs_ > 1) curvatures_ += threshold::kLeastDoubt * curvatures_.mean();
}

// A weak signal or a strong penalty leaves less to gain than tol of the objective. A close line
// search then takes nearly all of it at once, but a sample does not. So a swept descent must also
// be near the optimum beside what it has gained.
double SweptDescent::allowance() const {
  return threshold::kBoundSlack * options_.tol * all_gained();
}

bool SweptDescent::bound_is_close() const {
  return is_shown_near_ && objectives_.back() - bound_.estimate() <= allowance();
}

double SweptDescent::lambda() const {
  const bool is_alone = stage_ != Stage::on_all_rows && is_starting();
  return penalty_.curvature() * (is_alone ? threshold::kPenaltyOfFirstSample : 1);
}

void SweptDescent::open_line() {
  promised_ = 0;
  if (stage_ == Stage::on_sample && has_line_) {
    lbfgs_.remember(here_.descent, inner_);
    line_ = here_.point - point_;
    promised_ = 1 - here_.value / objectives_.back();
  }
  stage_ = Stage::on_all_rows;
  if (std::exchange(has_line_, false) || is_starting()) {
    lbfgs_.follow(descent_, line_);
  } else {
    turn(descent_);
    // A quasi-Newton step gains half its slope, so no sweep is needed to see that it gains little.
    const bool gains_little =
        inner_(descent_, line_) / 2 <= options_.tol * std::min(objectives_.back(), all_gained());
    if (gains_little && bound_is_close()) return finish(StopReason::converged, 0);
  }
  measure_line(point_);
  search_from(descent_, objectives_.back());
}

void SweptDescent::aim(Probe* probes, bool with_centres) {
  trial_.point = stage_ == Stage::on_sample ? here_.point : point_;
  if (const double step = search_.step(); step != 0 && stage_ != Stage::entering_sample)
    simd::vector_kernels<double>().add(step, line_.data(), line_.size(), trial_.point.data());
  trial_.descent.resize(point_.size());
  centres_.resize(with_centres ? inner_.n_weights() : 0);
  for (int k = 0; k < n_outputs_; ++k) {
    const Index at = k * inner_.width;
    // Each output has an equal share of a doubt of about 1.
    const double unit = 1 / (2 * curvatures_[k] * static_cast<double>(problems_.outputs.size()));
    probes[k] = {&trial_.point[at],   trial_.point[inner_.n_weights() + k],  factors_, unit,
                 &trial_.descent[at], with_centres ? &centres_[at] : nullptr};
  }
}

bool SweptDescent::take(const std::vector<LossSums>& sums, const DoubtfulRows& drawn, Index slot) {
  sums_.assign(&sums[slot], &sums[slot] + n_outputs_);
  for (int k = 1; k < n_outputs_; ++k) {  // rows that meet only some outputs count with their first
    sums_[0].value += sums_[k].value;
    sums_[0].correct[1] += sums_[k].correct[1];
  }
  finish_trial();
  if (stage_ == Stage::on_all_rows && search_.is_first())
    gained_ = 1 - trial_.value / objectives_.back();
  if (stage_ != Stage::entering_sample &&
      search_.take(trial_.value, -inner_(trial_.descent, line_)))
    return true;
  if (centres_.size() > 0) renew_preconditioner(drawn, slot);
  return stage_ != Stage::on_all_rows && step_on_sample();
}

// From the loss to the objective.
void SweptDescent::finish_trial() {
  const auto add = simd::vector_kernels<double>().add;
  const double* point = trial_.point.data();
  for (int k = 0; k < n_outputs_; ++k)
    trial_.descent[inner_.n_weights() + k] = stats_.has_biases ? -sums_[k].bias_slope : 0;
  add(-lambda(), point, inner_.n_weights(), trial_.descent.data());
  trial_.value = sums_[0].value + lambda() * inner_.of_weights(point, point) / 2;
  if (stage_ == Stage::on_all_rows || is_starting()) return;
  if (stage_ == Stage::entering_sample) {
    correction_ = descent_ - trial_.descent;
    offset_ = objectives_.back() - trial_.value + inner_(correction_, point_);
  }
  add(1, correction_.data(), inner_.size(), trial_.descent.data());
  trial_.value += offset_ - inner_(correction_, trial_.point);
}

void SweptDescent::renew_preconditioner(const DoubtfulRows& drawn, Index slot) {
  measure_doubts();
  preconditioner_.centres.resize(inner_.n_weights());
  for (int k = 0; k < n_outputs_; ++k)
    block(preconditioner_.centres, k) =
        (block(centres_, k) /
         (sums_[k].bias_curvature + threshold::kLeastCurvature * curvatures_[k]))
            .cast<float>();
  if (!stats_.has_biases) preconditioner_.centres.setZero();
  if (!drawn.entries.empty()) preconditioner_.take_rows(drawn, slot, lambda(), curvatures_);
  centred_at_ = n_lines_;
}

// Moves to the trial, and opens the next line unless the sample has no more to tell.
bool SweptDescent::step_on_sample() {
  if (stage_ == Stage::on_sample) {
    if (outcome(0).iteration() == 0)
      outcome(0).record(loss_of<double>(stats_.loss).score(sums_[0], side_weights_), 0);
    if (search_.step() == 0) return false;
    if (has_line_ || !is_starting()) lbfgs_.moved(search_.step());
    has_line_ = true;
  }
  stage_ = Stage::on_sample;
  std::swap(here_, trial_);
  if (has_line_ && !is_starting()) {
    const double left = inner_(here_.descent, here_.descent) / (2 * lambda());
    const bool would_stop = left < threshold::kBoundSlack / 2 * options_.tol * here_.value;
    if (would_stop || here_.value < std::max(bound_.estimate(), 0.0)) return false;
  }
  if (has_line_ || !is_starting()) turn(here_.descent);
  return search_from(here_.descent, here_.value);
}

// A class with no row in doubt has no curvature, so the biases are given that of the penalty too.
// A strong penalty would hold them still, so this is bounded by a share of their curvature at w =
// 0.
void SweptDescent::turn(const Vector& descent) {
  measure_doubts();
  ++n_lines_;
  const auto shares = shares_.tail(n_outputs_).array();
  const Eigen::ArrayXd curvatures =
      curvatures_ + (threshold::kLeastDoubt * shares * (1 - shares)).min(lambda());
  line_ = descent;
  lbfgs_.turn(line_, inner_, [&](float* v) {
    preconditioner_.apply(v, lambda(), curvatures, lbfgs_.newest(), inner_, solved_);
    remove_common_part(v);
  });
}

// Returns whether the line leads down.
bool SweptDescent::search_from(const Vector& descent, double value) {
  const double slope = -inner_(descent, line_);
  search_ = WolfeSearch(value, slope, kSweptEpsilon);
  return slope < 0;
}

void SweptDescent::take_step() {
  const int iteration = outcome(0).iteration();
  double step = search_.step();
  lbfgs_.moved(step);
  lbfgs_.remember(trial_.descent, inner_);
  if (is_starting() && iteration > 0) {  // the history goes on from CDB0, and not from w = 0
    line_ = trial_.point - descent_, step = 1;
    measure_line(descent_);
  }
  record(step, trial_.value);
  point_.swap(trial_.point);
  descent_.swap(trial_.descent);
  measure_doubts();
  bound_.add(point_, trial_.value, penalty_.value(inner_.of_weights(point_.data(), point_.data())),
             descent_, penalty_.curvature(), inner_, scratch_);
  is_shown_near_ = bound_shows(options_.tol);
  if (is_near_optimum() && bound_is_close() && objectives_.end()[-2] - trial_.value <= allowance())
    return finish(StopReason::converged, 0);
  if (iteration >= options_.max_iter) return finish(StopReason::max_iter, 0);
  if (n_idle_ > 0) lbfgs_.forget();
  const bool wants_hessian =
      unknowns() > 0 && iteration >= threshold::kLongDescent + hessian_cost();
  if (n_idle_ <= 1 && !wants_hessian) return;
  outcome(0).met_rounding = !is_shown_near_;
  finish(is_shown_near_ ? StopReason::converged : StopReason::stalled, 0);
}

}  // namespace centroda::detail
