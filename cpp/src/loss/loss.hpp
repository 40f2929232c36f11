#pragma once

// A loss is a convex function, never below 0, of a row's scores. It has no state and takes no step.

#include <array>

#include "loss/kinds.hpp"
#include "matrix/arrays.hpp"
#include "runtime/buffer.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

template <class T>
using BySide = std::array<T, 2>;  // the negatives, then the positives

// An output's per-row vectors, with the negative rows first. Where a loss joins the classes, all
// rows count as positive, and only the first output has the weights, labels and shares.
template <class Real>
struct RowVectors {
  Index n_negative = 0, n = 0;
  BySide<double> side_weights{};
  const Real* weights = nullptr;  // null for ones
  Real* r = nullptr;              // what accumulate multiplies each row by; it starts as the weight
  Real* p = nullptr;              // what project writes
  Real* q = nullptr;              // the scores so far
  const Real* labels = nullptr;
  const Real* shares = nullptr;  // of the weight that the rows' mean was taken with

  Index begin(int side) const { return side == 0 ? 0 : n_negative; }
  Index size(int side) const { return side == 0 ? n_negative : n - n_negative; }
};

// An output's scores at a trial are q + step (p + drift) + shift. Only a problem with one output
// has a shift.
struct Trial {
  double step = 0, drift = 0, shift = 0;
  BySide<double> factors{};  // on each side's weights, so that all of them sum to 1
  // The totals of the last move, if this trial is where that ended and only derivatives are asked
  // for. A loss may then find them from r. No move may follow it.
  BySide<double> resumes{};
};

// An output's part of the loss at a trial. Rows add up, wherever they are, and so do the first
// three numbers over a problem's outputs.
struct LossSums {
  double value = 0, slope = 0, curvature = 0;  // along the step
  double bias_slope = 0, bias_curvature = 0, cross = 0;
  // These two are without the factors.
  BySide<double> residuals{};  // the sum of what Loss::advance starts from
  BySide<double> correct{};    // the weight of the rows that are classed rightly

  void merge(const LossSums& more) {
    value += more.value, slope += more.slope, curvature += more.curvature;
    bias_slope += more.bias_slope, bias_curvature += more.bias_curvature, cross += more.cross;
    for (const int side : {0, 1}) {
      residuals[side] += more.residuals[side];
      correct[side] += more.correct[side];
    }
  }
};

// A move to the trial that was evaluated last.
struct Move {
  Trial to;
  BySide<double> totals{};  // of the residuals, over all rows
  // For a problem of several outputs: r gets each row's curvature, whose totals these then are.
  bool wants_curvatures = false;
};

// With D the sum that accumulate gives after a move, the loss lies above the plane that has the
// slope -scale · D and, at that point, `share` of its value.
struct Tangent {
  double scale = 0, share = 1;
};

// The rows [begin, end) of one side of a problem.
template <class Real>
struct Run {
  const RowVectors<Real>* outputs;
  int n_outputs, side;
  Index begin, end;
  Buffer<Real>& scratch;
};

// One output's column in a tile of scores, whose rows are all on one of its sides.
struct ScoreColumn {
  double bias = 0, factor = 0, doubt_unit = 0;  // see Probe
  int side = 1;
};

// Pointers are to an entry for each output of the problem.
template <class Real>
class Loss {
 public:
  virtual ~Loss() = default;

  // The best biases at w = 0, from the shares of the weight that the sides or the classes have.
  virtual Vector biases_at_zero(const Vector& shares) const = 0;
  virtual void evaluate(const Run<Real>& run, const Trial* trials, LossSums* sums) const = 0;
  // Moves q, and leaves in r what the next accumulate needs. Over all rows, r must sum to 0.
  virtual void advance(const Run<Real>& run, const Move* moves) const = 0;
  // A sweep's work on a tile, with an entry for each column. The sums along a line stay 0, and
  // residuals[1] gets the sizes of all residuals, with the factors.
  virtual void residuals(const simd::ScoreTile<Real>& tile, const ScoreColumn* columns,
                         LossSums* sums) const = 0;
  // One row's second derivatives by the scores k and l <= k, at q.
  virtual void curvatures(const RowVectors<Real>* outputs, int n_outputs, Index row,
                          BySide<double> factors, double* out) const = 0;
  virtual Tangent tangent(const LossSums& sums, BySide<double> factors) const = 0;
  // What the fit's history shows of the training rows.
  virtual double score(const LossSums& sums, BySide<double> side_weights) const = 0;
};

}  // namespace centroda::detail
