#include "fit/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "matrix/arrays.hpp"
#include "simd/dispatch.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

template <class Array>
Array logs_of(Array positive) {
  simd::vector_kernels<double>().log(positive.data(), positive.size());
  return positive;
}

// Each row's sum of its columns.
ArrayXd row_sums(const ArrayXXd& table) {
  ArrayXd sums = table.col(0);
  for (Index column = 1; column < table.cols(); ++column) sums += table.col(column);
  return sums;
}

// softmax(-β cost) for the rows of a sample.
struct Probabilities {
  double beta = 1;
  double cross_entropy = 0;
  ArrayXXd values;
};

// When rows count equally, the best probabilities are softmax(sharpness · (log p + (1 - share) s)),
// where p are those for equal classes, and s the centred logarithms of the classes' shares.
struct Lean {
  double share = 0, sharpness = 1;
};

ArrayXd centred_logs(const std::vector<double>& shares) {
  const ArrayXd logs = as_array(shares).log();
  return logs - logs.mean();
}

class Calibrator {
 public:
  Calibrator(const LossSample& sample, const TargetStats& stats)
      : labels_(sample.labels),
        excess_(labels_.size(), stats.class_rows.size()),
        shares_(as_array(stats.class_weights) / as_array(stats.class_weights).sum()) {
    const Index n_rows = excess_.rows(), n_classes = excess_.cols();
    ArrayXd totals = ArrayXd::Zero(n_classes);
    for (Index row = 0; row < n_rows; ++row) {
      const auto losses = as_array(&sample.losses[row * n_classes], n_classes);
      excess_.row(row) = losses - losses.minCoeff();
      totals[labels_[row]] += sample.weights[row];
    }
    totals *= static_cast<double>((totals > 0).count());
    balanced_ = as_array(sample.weights) / by_row(totals);
    plain_ = balanced_ * by_row(shares_);
    plain_ /= plain_.sum();
    unit_ = (balanced_ * row_sums(excess_)).sum() / static_cast<double>(n_classes);
    if (unit_ > 0) excess_ *= 1 / unit_;
    // Weights that were scaled down do not make the data smaller than its rows.
    const double size =
        std::max(as_array(stats.class_weights).sum(), as_array(stats.class_rows).sum());
    smoothing_ = 1 / (size / 2 + 2);
  }

  bool has_information() const { return unit_ > 0; }
  double unit() const { return unit_; }

  // With cost = log(1 + bend · excess) / bend, which is the excess itself for a bend of 0.
  Probabilities fit(double bend, double start) const {
    if (bend == 0) return fit_beta(excess_, start);
    auto costs = logs_of<ArrayXXd>(1 + bend * excess_);
    return fit_beta(costs *= 1 / bend, start);
  }

  Errors errors(ArrayXXd misses) const {
    double rate = 0;
    for (Index row = 0; row < misses.rows(); ++row) {
      misses(row, labels_[row]) -= 1;
      rate += excess_(row, labels_[row]) > 0 ? plain_[row] : 0;
    }
    return {(balanced_ * row_sums(misses.square())).sum(),
            rate * static_cast<double>(misses.rows())};
  }

  // Problems weigh their sides equally, but they fit a small class's few rows better than its new
  // ones, and the operating point counts rows. So the model already favours large classes, and
  // adding the log shares s would favour them twice. With rows counting equally, this fits
  // softmax(γ log p + κ s) by damped Newton steps. Only the part κ / γ of s is still wanted, and
  // the rest is the lean.
  Lean lean(const ArrayXXd& probabilities, const ArrayXd& s) const {
    if (s.abs().maxCoeff() < 1e-9) return {};
    const auto logs = logs_of<ArrayXXd>(probabilities.max(1e-30));
    const Index n_rows = logs.rows();
    Eigen::Vector2d at(1, 1), wanted(0, (plain_ * by_row(s)).sum());
    for (Index row = 0; row < n_rows; ++row) wanted[0] += plain_[row] * logs(row, labels_[row]);
    for (int iteration = 0; iteration < 12; ++iteration) {
      Eigen::Array<double, Eigen::Dynamic, 6> sums = ArrayXXd::Zero(n_rows, 6);
      for (Index label = 0; label < logs.cols(); ++label) {
        ArrayXd odds = at[0] * logs.col(label) + at[1] * (s[label] - s.maxCoeff());
        simd::vector_kernels<double>().exp(odds.data(), n_rows);
        sums.col(0) += odds;
        sums.col(1) += odds * logs.col(label);
        sums.col(2) += odds * s[label];
        sums.col(3) += odds * logs.col(label).square();
        sums.col(4) += odds * logs.col(label) * s[label];
        sums.col(5) += odds * (s[label] * s[label]);
      }
      sums.colwise() *= sums.col(0).inverse().eval();
      const auto covariance = [&](int both, int a, int b) {
        return (plain_ * (sums.col(both) - sums.col(a) * sums.col(b))).sum();
      };
      // The pull towards (1, 1) decides where the sample has no errors to learn from.
      const double pull = smoothing_ / 2;
      const Eigen::Vector2d mean((plain_ * sums.col(1)).sum(), (plain_ * sums.col(2)).sum());
      const Eigen::Vector2d slope = mean - wanted + pull * (at - Eigen::Vector2d::Ones());
      const double a = covariance(3, 1, 1) + pull, b = covariance(4, 1, 2),
                   d = covariance(5, 2, 2) + pull;
      const Eigen::Vector2d step =
          Eigen::Vector2d(b * slope[1] - d * slope[0], b * slope[0] - a * slope[1]) /
          (a * d - b * b);
      at = (at + step / std::max(1.0, 2 * step.norm())).cwiseMax(Eigen::Vector2d(0.1, 0));
      if (!(step.norm() > 0.03)) break;
    }
    if (!(at[1] < at[0])) return {};
    return {1 - at[1] / at[0], at[0]};
  }

 private:
  ArrayXd by_row(const ArrayXd& by_class) const {
    ArrayXd values(labels_.size());
    for (Index row = 0; row < values.size(); ++row) values[row] = by_class[labels_[row]];
    return values;
  }

  // As in Platt's scaling, a little of each row's target goes to the other classes, so that a
  // sample without errors does not give certainty.
  double target_cost(const ArrayXXd& costs) const {
    const ArrayXd totals = row_sums(costs);
    double mean = 0;
    for (Index row = 0; row < costs.rows(); ++row) {
      const double own = costs(row, labels_[row]);
      const double others = (totals[row] - own) / static_cast<double>(costs.cols() - 1);
      mean += balanced_[row] * ((1 - smoothing_) * own + smoothing_ * others);
    }
    return mean;
  }

  // The cross-entropy is convex in β, and its slope is the targets' mean cost less the softmax's
  // mean cost. The second falls steadily with β, so Newton's method on the logarithms of both, kept
  // inside a bracket, finds where they meet.
  Probabilities fit_beta(const ArrayXXd& costs, double start) const {
    const Index n_rows = costs.rows();
    const double wanted = target_cost(costs);
    double low = -7, high = 25, log_beta = std::clamp(std::log(start), low, high), change = 0;
    ArrayXd total(n_rows), first(n_rows), second(n_rows);
    ArrayXXd odds(n_rows, costs.cols());
    for (int iteration = 0; iteration < 60; ++iteration) {
      const double beta = std::exp(log_beta);
      total.setZero();
      first.setZero();
      second.setZero();
      for (Index label = 0; label < costs.cols(); ++label) {
        double* odd = &odds(0, label);
        const double* cost = &costs(0, label);
        odds.col(label) = -beta * costs.col(label);
        simd::vector_kernels<double>().exp(odd, n_rows);
        for (Index row = 0; row < n_rows; ++row) {
          total[row] += odd[row];
          first[row] += odd[row] * cost[row];
          second[row] += odd[row] * cost[row] * cost[row];
        }
      }
      first /= total;
      const double mean = (balanced_ * first).sum();
      const double variance = (balanced_ * (second / total - first.square())).sum();
      change = std::log(mean / wanted) * mean / (beta * variance);
      if (std::abs(change) < 1e-3) break;
      (mean > wanted ? low : high) = log_beta;
      const double next = log_beta + std::exchange(change, 0);
      if (high - low < 1e-3) break;
      log_beta = next > low && next < high ? next : (low + high) / 2;
    }
    const double cross_entropy = std::exp(log_beta) * wanted + (balanced_ * logs_of(total)).sum();
    odds.colwise() *= total.inverse().eval();
    return {std::exp(log_beta + change), cross_entropy, std::move(odds)};
  }

  const std::vector<std::int32_t>& labels_;
  ArrayXXd excess_;  // rows by classes, in units of its mean
  ArrayXd shares_;
  ArrayXd balanced_, plain_;  // the rows' weights, which sum to 1
  double unit_ = 0, smoothing_ = 0;
};

}  // namespace

// A far class's loss sums over many problems, so one temperature cannot suit both it and a near
// rival. The bend is raised while that lowers the cross-entropy.
Calibration calibrate(const LossSample& sample, const TargetStats& stats,
                      const std::vector<double>& priors) {
  using namespace threshold;
  if (sample.labels.empty()) return {};
  const Calibrator calibrator(sample, stats);
  if (!calibrator.has_information()) return {};
  Probabilities best = calibrator.fit(0, kUsualBeta);
  double best_bend = 0, bend = best.beta / (kBendFactor * kBendFactor);
  for (int step = 0; step < kMostBends && stats.class_rows.size() > 2;
       ++step, bend *= kBendFactor) {
    Probabilities bent = calibrator.fit(bend, 1.5 * best.beta);
    if (!(bent.cross_entropy < best.cross_entropy - kLeastBendGain)) break;
    best = std::move(bent);
    best_bend = bend;
  }
  const ArrayXd s = centred_logs(stats.class_weights);
  const Lean lean = calibrator.lean(best.values, s);
  if (lean.share == 0) return {calibrator.unit() / best.beta, best_bend / best.beta, {}};

  // A model that leans is unsure of a small class's new rows, so equal classes need a high
  // temperature. Priors that go some way along s take that much of the sharpness instead. It
  // multiplies what they add beyond the lean too, which may not become more than all of them.
  const double along = std::clamp((centred_logs(priors) * s).sum() / s.square().sum(), 0.0, 1.0);
  const double added = std::max(0.0, along - lean.share);
  double sharpness = std::pow(lean.sharpness, along);
  if (sharpness * added > along) sharpness = along / added;
  const ArrayXd rest = (lean.share - (sharpness - 1) * added) * s;
  const double beta = sharpness * best.beta;
  return {calibrator.unit() / beta, best_bend / beta, {rest.begin(), rest.end()}};
}

Errors errors_of(const LossSample& sample, const TargetStats& stats) {
  const double of_chance = 1 - 1.0 / static_cast<double>(stats.class_rows.size());
  if (sample.labels.empty()) return {};
  const Calibrator calibrator(sample, stats);
  if (!calibrator.has_information())
    return {of_chance, of_chance * static_cast<double>(sample.labels.size())};
  return calibrator.errors(calibrator.fit(0, threshold::kUsualBeta).values);
}

}  // namespace centroda::detail
