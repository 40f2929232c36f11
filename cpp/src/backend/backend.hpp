#pragma once

// The seam: all that the trainer knows of the data. Dense, CSR, kernel and distributed rows
// implement it.
//
// The trainer works in a normalised space, where rows are centred and scaled to a total variance
// of 1. Real is the type of the per-row vectors and of the arithmetic in the passes.

#include <Eigen/Core>
#include <array>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "centroda/cda_model.hpp"
#include "prepare/survey.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

using Vector = Eigen::VectorXd;
using VectorView = Eigen::Ref<const Vector>;
using Directions = std::vector<Vector>;  // one for each output of a batch
using Active = std::vector<int>;         // the outputs that take part in a pass, in order
using Numbers = std::vector<double>;

// Receives a problem's vector over the features, on any thread. It may take the vector.
using VectorSink = std::function<void(int problem, Vector& features)>;

template <class T>
using BySide = std::array<T, 2>;  // the negatives, then the positives

class Spectrum;

// What the rows say about one target, before any problem runs.
struct TargetStats {
  std::shared_ptr<const Scaling> scaling;  // into the normalised space
  std::vector<double> class_weights, class_rows;
  std::vector<double> class_squares;  // of the weights
  double weight_unit = 1;  // per-row weights are held in this unit, which keeps them near 1
  std::vector<double> class_factors;  // what the softmax loss multiplies each class's weights by
  std::optional<WildRows> wild_rows;
  std::shared_ptr<const std::vector<double>> weights;  // the target's, if wild rows were left out
  std::vector<std::int32_t> ranks;                     // see prepare/folds.hpp
  std::shared_ptr<const Spectrum> spectrum;            // if Rows::prepare found it worth measuring
};

// One of `count` parts of a target's rows, or none of them.
struct Fold {
  int index = 0, count = 0;

  bool exists() const { return count > 0; }
  bool operator==(const Fold& other) const { return index == other.index && count == other.count; }
};

// One output of a problem, which is trained on a target's rows outside a fold. A column of a code
// is a problem with one output. A softmax has one for each class, and a batch lists them in order.
struct Problem {
  int target = 0;
  Fold fold;
  Index column = 0;
  int n_outputs = 1;
};

enum class LossKind : std::uint8_t {
  none,  // the rule works on the per-row vectors itself, so it must be able to reach them
  logistic,
  softmax,
};

// How a direction is held.
enum class Space {
  features,  // as w
  span,      // as [β; Xw], where w = Xᵀβ: shorter when rows are few, and all that a kernel allows
};

// A problem's per-row vectors, with the negative rows first.
template <class Real>
struct RowVectors {
  Index n_negative = 0, n = 0;
  BySide<double> side_weights{};
  const Real* weights = nullptr;  // null for ones
  Real* r = nullptr;              // what accumulate multiplies each row by; it starts as the weight
  Real* p = nullptr;              // what project writes
  Real* q = nullptr;              // the projections on the current direction

  Index begin(int side) const { return side == 0 ? 0 : n_negative; }
  Index size(int side) const { return side == 0 ? n_negative : n - n_negative; }
};

// A loss, which works on the per-row vectors wherever they are. Its header says what its numbers
// mean; the seam only carries them, and adds up the sums of distant blocks.
class Loss {
 public:
  virtual ~Loss() = default;

  // Sums over each active problem's rows, at a trial step along p.
  virtual Numbers evaluate(const Active& active, const Numbers& trials) = 0;
  // Moves q, and leaves in r what the next accumulate needs.
  virtual void advance(const Active& active, const Numbers& moves) = 0;
};

// Problems that advance together. Each call serves all the active ones in one pass.
template <class Real>
class Batch {
 public:
  virtual ~Batch() = default;

  // directions[k] = Σ r_i x_i. The r of a problem must sum to 0.
  virtual void accumulate(const Active& active, Directions& directions) = 0;
  // p_i = ⟨x_i, directions[k]⟩
  virtual void project(const Active& active, const Directions& directions) = 0;

  virtual double inner(const VectorView& a, const VectorView& b) const = 0;
  // Whether an accumulated direction is no longer than its rounding error.
  virtual bool vanishes(int problem, const Vector& direction) const = 0;
  // Hands over every problem's direction as weights of the normalised features. It may overwrite r.
  virtual void to_features(Directions& directions, const VectorSink& sink) = 0;

  // The vectors are null where they stay with distant rows.
  virtual const RowVectors<Real>& vectors(int problem) const = 0;
  // The one that the batch was opened for.
  virtual Loss& loss() = 0;
};

// Which rows of a target to score: those in the fold, or all if there is none.
struct SampleRequest {
  int target = 0;
  Fold fold;
  // For each class, one row is taken for every `spacing` of weight; 0 takes all, infinity none.
  std::vector<double> spacing;
};

// Scored rows, each with the weight that it stands for.
struct LossSample {
  std::vector<std::int32_t> labels;
  std::vector<double> weights;
  std::vector<double> losses;  // rows by classes

  void append(const LossSample& more) {
    labels.insert(labels.end(), more.labels.begin(), more.labels.end());
    weights.insert(weights.end(), more.weights.begin(), more.weights.end());
    losses.insert(losses.end(), more.losses.begin(), more.losses.end());
  }
};

// What one output asks of the memory.
struct Footprint {
  double n_rows = 0, n_classes = 0;
  bool new_part = false;  // the first on its target and fold
  LossKind loss = LossKind::none;
  int directions = 0, row_bytes = 0;  // that its rule holds, and for each row
};

// What a method would like made before it trains on a target.
struct Wishes {
  double noise = 0;       // the variance that rounding may add to a projection on a unit direction
  bool spectrum = false;  // see prepare/spectrum.hpp
};

template <class Real>
class Rows {
 public:
  virtual ~Rows() = default;

  virtual Index n_rows() const = 0;
  virtual Index n_features() const = 0;
  // The most rows whose per-row vectors one process holds.
  virtual Index rows_held() const { return n_rows(); }
  virtual bool allows(Space space) const = 0;

  // Infinity if the space is not allowed.
  double bytes_for(const Footprint& output, Space space) const {
    if (!allows(space)) return std::numeric_limits<double>::infinity();
    constexpr double kBookkeeping = 1024, kBytesPerClass = 96;
    const auto held = static_cast<double>(rows_held()), width = static_cast<double>(n_features());
    const double rows = output.n_rows * held / static_cast<double>(n_rows());
    const bool in_span = space == Space::span;
    const int row_vectors = output.loss != LossKind::softmax ? 4 : in_span ? 3 : 2;
    return kBookkeeping + kBytesPerClass * output.n_classes + (output.new_part ? 8 * held : 0) +
           rows * (row_vectors * sizeof(Real) + output.row_bytes) + width * sizeof(Real) +
           8 * (in_span ? output.directions * 2 * rows + 2 * width : output.directions * width);
  }

  // Checks and measures the targets [first, first + count). Problems may then use those.
  virtual std::vector<TargetStats> survey(int first, int count, Preparation preparation) = 0;
  // Ranks the rows of these targets for their folds, and returns the most ranks in a class of each.
  virtual std::vector<Index> rank_rows(const std::vector<int>& targets) = 0;
  // Makes what is worth making for the batches on these targets that follow, and returns its bytes.
  virtual Index prepare(const std::vector<int>& /*targets*/, Wishes /*wishes*/) { return 0; }
  virtual std::unique_ptr<Batch<Real>> open(const std::vector<Problem>& problems, Space space,
                                            LossKind loss) = 0;
  virtual LossSample score(const SampleRequest& request, const CdaModelView& model) = 0;
};

}  // namespace centroda::detail
