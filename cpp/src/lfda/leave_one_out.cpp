// Row i of a class of n has the degree g = Σ_j A_ij and the pull p = Σ_j A_ij (x_i - x_j).
// Eliminating it from the class's graph (Kron reduction) takes p pᵀ / (n g) from S_w; for the
// uniform affinity that is exactly the scatter of the other rows. So with B = L Lᵀ and
// a = L⁻¹ p / √(n g ρ), Sherman and Morrison's formula gives the squared length of L v without it:
//
//   |v|² + (a · v)² / (1 - |a|²).

#include "lfda/leave_one_out.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"

namespace centroda::detail::lfda {
namespace {

// A column for each row that is left out.
struct LeftOut {
  Dense<double> rows;  // less their class's mean
  Dense<double> pulls;
  Values<double> degrees;
};

// Adds the pulls and degrees of some columns, which are all of class c.
void meet_classmates(LeftOut& left_out, Interval columns, const Index* positions, Index c,
                     Analysis& analysis, const Pencil& solved, const Lapack& lapack) {
  constexpr Index kBlockRows = 256;
  const Classes& classes = analysis.classes();
  const Rows& all = analysis.solved_rows();
  const auto rows = left_out.rows.middleCols(columns.begin, columns.size());
  auto pulls = left_out.pulls.middleCols(columns.begin, columns.size());
  auto degrees = left_out.degrees.segment(columns.begin, columns.size());
  const Values<double> row_lengths = rows.colwise().squaredNorm();
  Dense<double> block, affinities, sums(rows.rows(), rows.cols());
  for (Index top = classes.offsets[c]; top < classes.offsets[c + 1]; top += kBlockRows) {
    const Interval mates{top, std::min(top + kBlockRows, classes.offsets[c + 1])};
    block.resize(rows.rows(), mates.size());
    all.copy({mates, classes.order.data()}, all.all_features(), analysis.means().col(c).data(),
             block.data(), block.rows());
    const Values<double> lengths = block.colwise().squaredNorm();
    affinities.resize(mates.size(), rows.cols());
    multiply(lapack, -2, block, 'T', rows, affinities);
    for (Index i = 0; i < rows.cols(); ++i) {
      auto pairs = affinities.col(i).array();
      pairs = (pairs + lengths + row_lengths[i]).max(0.0) *
              solved.inverse_scales.segment(top, mates.size()) *
              -solved.inverse_scales[positions[i]];
      simd::vector_kernels<double>().exp(affinities.col(i).data(), mates.size());
      if (positions[i] >= top && positions[i] < mates.end) pairs[positions[i] - top] = 0;
      degrees[i] += pairs.sum();
    }
    multiply(lapack, 1, block, 'N', affinities, sums);
    pulls -= sums;
    analysis.workers().poll();
  }
  pulls += rows * degrees.matrix().asDiagonal();
}

LeftOut measure_pulls(Analysis& analysis, const Pencil& solved, const std::vector<Index>& positions,
                      const Lapack& lapack) {
  const Classes& classes = analysis.classes();
  const Rows& all = analysis.solved_rows();
  const Index size = all.x.n_features, count = static_cast<Index>(positions.size());
  LeftOut left_out{Dense<double>(size, count), Dense<double>::Zero(size, count),
                   Values<double>::Zero(count)};
  for (Index c = 0, next = 0; c < classes.count(); ++c) {
    const Index first = next;
    for (; next < count && positions[next] < classes.offsets[c + 1]; ++next) {
      all.copy({{positions[next], positions[next] + 1}, classes.order.data()}, all.all_features(),
               analysis.means().col(c).data(), left_out.rows.col(next).data(), size);
    }
    if (next == first) continue;
    if (solved.inverse_scales.size() > 0) {
      meet_classmates(left_out, {first, next}, &positions[first], c, analysis, solved, lapack);
      continue;
    }
    const auto n = static_cast<double>(classes.size(c));
    left_out.pulls.middleCols(first, next - first) =
        n * left_out.rows.middleCols(first, next - first);
    left_out.degrees.segment(first, next - first) = n - 1;
  }
  return left_out;
}

}  // namespace

ScoredRows leave_one_out(Analysis& analysis, const Pencil& solved,
                         const std::vector<Index>& positions, const Lapack& lapack) {
  constexpr double kRounding = 1e-12;
  if (positions.empty()) return {};
  const Classes& classes = analysis.classes();
  auto [rows, pulls, degrees] = measure_pulls(analysis, solved, positions, lapack);
  Dense<double> means = analysis.means();
  for (Dense<double>* columns : {&rows, &pulls, &means}) {
    whiten(solved.metric, *columns, lapack, analysis.workers());
  }

  ScoredRows held_out;
  Values<double> own_distances(rows.cols()), stretches(rows.cols());
  for (Index i = 0; i < rows.cols(); ++i) {
    const std::int32_t c =
        held_out.labels.emplace_back(classes.labels[classes.order[positions[i]]]);
    const auto n = static_cast<double>(classes.size(c));
    pulls.col(i) /= std::sqrt(n * std::max(degrees[i], kRounding) * solved.rho);
    stretches[i] = 1 / std::max(1 - pulls.col(i).squaredNorm(), kRounding);
    // The mean of the others is n / (n - 1) times as far. It is also noisier than the means of the
    // rival classes, which lose no row: a new row's squared distance is 1 - 1/n² of this one's.
    own_distances[i] =
        (n + 1) / (n - 1) *
        (rows.col(i).squaredNorm() + stretches[i] * std::pow(pulls.col(i).dot(rows.col(i)), 2));
    rows.col(i) += means.col(c);
  }

  held_out.scores.resize(means.cols() * rows.cols());
  Eigen::Map<Dense<double>> scores(held_out.scores.data(), means.cols(), rows.cols());
  Dense<double> along_pulls(means.cols(), rows.cols());
  multiply(lapack, 2, means, 'T', rows, scores);
  multiply(lapack, 1, means, 'T', pulls, along_pulls);
  const Values<double> mean_lengths = means.colwise().squaredNorm();
  for (Index i = 0; i < rows.cols(); ++i) {
    scores.col(i).array() -=
        mean_lengths + rows.col(i).squaredNorm() +
        stretches[i] * (along_pulls.col(i).array() - pulls.col(i).dot(rows.col(i))).square();
    scores(held_out.labels[i], i) = -own_distances[i];
  }
  scores *= analysis.variance();
  return held_out;
}

}  // namespace centroda::detail::lfda
