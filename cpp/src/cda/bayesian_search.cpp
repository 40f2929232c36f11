// A Gaussian process over a grid of angles, with a Matérn-5/2 kernel. Each new angle is the one
// with the greatest expected improvement.

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <array>
#include <limits>
#include <vector>

#include "cda/angle_search.hpp"

namespace centroda::detail {
namespace {

constexpr int kGrid = 181;  // whole degrees from -90 to 90
constexpr std::array kStarts{30, 70, 110, 150};
constexpr std::array kLengths{15.0, 30.0, 60.0, 120.0};
constexpr double kNoise = 1e-6;  // the score is a step function, not a smooth one

using Covariances = std::array<double, kGrid>;  // by distance

const std::array<Covariances, kLengths.size()>& matern_tables() {
  static const auto tables = [] {
    std::array<Covariances, kLengths.size()> all{};
    for (std::size_t length = 0; length < kLengths.size(); ++length) {
      for (int distance = 0; distance < kGrid; ++distance) {
        const double d = std::sqrt(5.0) * distance / kLengths[length];
        all[length][distance] = (1 + d + d * d / 3) * std::exp(-d);
      }
    }
    return all;
  }();
  return tables;
}

struct Process {
  const Covariances* covariances = nullptr;
  Eigen::LLT<Eigen::MatrixXd> factor;
  Eigen::VectorXd whitened;  // L⁻¹ scores
  double variance = 0;
};

// The length and variance of greatest marginal likelihood.
Process fit_process(const std::vector<int>& seen, const Eigen::VectorXd& centred) {
  const Index n = centred.size();
  Process best;
  double least_cost = std::numeric_limits<double>::infinity();
  for (const Covariances& covariances : matern_tables()) {
    const Eigen::MatrixXd gram = Eigen::MatrixXd::NullaryExpr(n, n, [&](Index i, Index j) {
      return covariances[std::abs(seen[i] - seen[j])] + (i == j ? kNoise : 0);
    });
    Process process{&covariances, gram.llt(), {}, 0};
    process.whitened = process.factor.matrixL().solve(centred);
    process.variance = process.whitened.squaredNorm() / n + 1e-18;
    const double cost = n * std::log(process.variance) / 2 +
                        process.factor.matrixLLT().diagonal().array().log().sum();
    if (cost < least_cost) {
      least_cost = cost;
      best = std::move(process);
    }
  }
  return best;
}

int most_promising(const std::vector<int>& seen, const std::vector<double>& scores) {
  const auto n = static_cast<Index>(seen.size());
  Eigen::VectorXd centred = Eigen::Map<const Eigen::VectorXd>(scores.data(), n);
  centred.array() -= centred.mean();
  const Process process = fit_process(seen, centred);
  Eigen::MatrixXd cross = Eigen::MatrixXd::NullaryExpr(n, kGrid, [&](Index i, Index place) {
    return (*process.covariances)[std::abs(seen[i] - place)];
  });
  process.factor.matrixL().solveInPlace(cross);

  std::array<bool, kGrid> taken{};
  for (const int place : seen) taken[place] = true;
  const double record = centred.maxCoeff();
  int choice = 0;
  double greatest = -1;
  for (int place = 0; place < kGrid; ++place) {
    if (taken[place]) continue;
    const double gain = cross.col(place).dot(process.whitened) - record;
    const double spread =
        std::sqrt(process.variance * std::max(kNoise, 1 - cross.col(place).squaredNorm()));
    const double z = gain / spread;
    const double improvement = gain * std::erfc(-z / std::sqrt(2.0)) / 2 +
                               spread * std::exp(-z * z / 2) * 0.3989422804014327;
    if (improvement > greatest + 1e-9 * std::abs(greatest)) {
      greatest = improvement;
      choice = place;
    }
  }
  return choice;
}

}  // namespace

Line bayesian_search(const ScoreAngle& score, int evaluations) {
  std::vector<int> seen;
  std::vector<double> scores;
  Line best;
  for (int done = 0; done < evaluations; ++done) {
    const bool starting = done < static_cast<int>(kStarts.size());
    seen.push_back(starting ? kStarts[done] : most_promising(seen, scores));
    const double angle = seen.back() - 90.0;
    const Line line{angle, score(angle, 0).value_or(OperatingPoint{})};
    scores.push_back(line.point.score);
    if (done == 0 || beats(line, best)) best = line;
  }
  return best;
}

}  // namespace centroda::detail
