#pragma once

// A sweep reads each row once: it scores the row, takes its loss, and adds it to the gradient. So
// it needs no per-row vectors, but learns of a line only at the point that it is given.

#include <limits>
#include <memory>
#include <vector>

#include "backend/batch.hpp"

namespace centroda::detail {

// One output at one point of the normalised space, and where a sweep leaves its sums of rows.
struct Probe {
  const double* weights = nullptr;
  double bias = 0;
  BySide<double> factors{};   // as a Trial's
  double doubt_unit = 0;      // a row's doubt is the sum of its residuals' sizes times these
  double* descent = nullptr;  // the loss's gradient by the weights, negated
  double* centre = nullptr;   // Σ curvature · row; null for all outputs or for none
};

// A few rows for each output of a sweep, drawn by their curvature for it.
struct DoubtfulRows {
  struct Entry {
    Index row;
    float weight;  // its curvature, over its chance
  };

  // The caller sets these.
  std::vector<const double*> directions;
  double count = 0;  // a row's chance is this, times its curvature and twice the doubt's unit

  std::vector<float> coordinates;           // rows by directions
  std::vector<std::vector<Entry>> entries;  // for each probe
};

// The rows of one target, or a sample of them, and the outputs of one model.
class Sweeps {
 public:
  virtual ~Sweeps() = default;

  // With an entry for each active output. The sums along a line are left at 0. With the
  // centres, it may fill in `drawn`.
  virtual std::vector<LossSums> sweep(const Active& active, const std::vector<Probe>& probes,
                                      DoubtfulRows* drawn) = 0;
  // Σ weight · row for each class in turn, with the weights in the target's unit.
  virtual std::vector<double> class_sums() = 0;

  bool is_copied = false;  // a sample that took a read of X to make
};

// The products of a sweep over a sample, and of one over all rows. Shards add these up.
struct SampleSize {
  double work = 0, work_of_all = 0;
};

// Sweeps over all rows, which note how much each row is in doubt and which classes rival its own.
// Before the first, each class has an equal share of a doubt of 1, and every class is a rival.
class SweptRows : public Sweeps {
 public:
  // Until this is called, each sweep only raises the doubts and adds to the rivals.
  virtual void forget_doubts() = 0;
  // Chooses each row with a chance of `count` times its doubt, by a number that depends only on its
  // place in X and on `draw`.
  virtual SampleSize choose(const Active& active, double count, int draw) = 0;
  // The chosen rows, each with its weight over its chance, and scored only against their class's
  // rivals. Null if there is no room for them.
  virtual std::unique_ptr<Sweeps> take_chosen() = 0;

  double noise = 0;                                             // as a Batch's
  double most_count = std::numeric_limits<double>::infinity();  // that there is room for
};

}  // namespace centroda::detail
