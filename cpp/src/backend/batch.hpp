#pragma once

// All that a rule knows of the data. It works in a normalised space, where rows are centred and
// scaled to a total variance of 1.

#include <functional>
#include <limits>
#include <variant>
#include <vector>

#include "backend/targets.hpp"
#include "loss/loss.hpp"

namespace centroda::detail {

// One score of a model that is trained on a target's rows outside a fold. A problem is one output
// with two sides, or one output for each class, which a batch lists in order.
struct Output {
  int target = 0;
  Fold fold;
  Index column = 0;              // among the model's outputs
  int n_outputs = 1;             // of its problem
  bool only_calibrates = false;  // its model is not kept, and need not be fitted closely
};

// How a direction is held.
enum class Space {
  features,  // as w
  span,      // as [β; Xw], where w = Xᵀβ: shorter when rows are few, and all that a kernel allows
};

// How a batch computes.
struct Route {
  Space space = Space::features;
  bool is_precise = false;  // in double and on X itself, whatever its type and any compact copy
  bool is_swept = false;    // by the sweeps of backend/sweeps.hpp, for one model
  double point_noise = 0;   // the variance that they may add by rounding a point of length 1
  bool focuses = false;     // see Batch::focus
};

using Features = std::vector<std::int32_t>;  // rising

using Directions = std::vector<Vector>;  // one for each output of a batch
using Active = std::vector<int>;         // the outputs of the problems that take part, in order

// Receives an output's vector over the features, on any thread. It may take the vector.
using VectorSink = std::function<void(int output, Vector& features)>;

// Problems that advance together. Each call serves all the active ones in one pass.
class Batch {
 public:
  virtual ~Batch() = default;

  // directions[k] = Σ r_i x_i. The r of an output must sum to 0, unless it has no bias.
  virtual void accumulate(const Active& active, Directions& directions) = 0;
  // p_i = ⟨x_i, directions[k]⟩
  virtual void project(const Active& active, const Directions& directions) = 0;
  // Loss::evaluate and Loss::advance on all rows, with an entry for each active output.
  virtual std::vector<LossSums> evaluate(const Active& active,
                                         const std::vector<Trial>& trials) = 0;
  virtual void advance(const Active& active, const std::vector<Move>& moves) = 0;
  // Of the loss of the problem that starts at this output, at q, in a batch that is not rounded.
  // Each output has its weights and then its bias. It is square, but only the lower triangle is
  // filled in. Without `features` it has them all, whatever the focus.
  virtual std::vector<double> hessian(int first, BySide<double> factors,
                                      const Features& features) = 0;
  // From now on a direction has only these features, or all if there are none. Its route must allow
  // that.
  virtual void focus(const Features& /*features*/) {}

  // Hands over every output's direction as weights of the normalised features. It may overwrite r.
  virtual void to_features(Directions& directions, const VectorSink& sink) {
    for (int k = 0; k < static_cast<int>(directions.size()); ++k) sink(k, directions[k]);
  }

  // Whether a difference of centroids is no longer than its rounding error.
  virtual bool vanishes(int /*output*/, const Vector& direction) const {
    return inner(direction, direction) <= 64 * epsilon() * epsilon();
  }

  double inner(const Vector& a, const Vector& b) const {
    return space == Space::span ? a.head(a.size() / 2).dot(b.tail(b.size() / 2)) : a.dot(b);
  }

  // Of the type of the per-row vectors, which is that of the arithmetic in the passes.
  bool is_in_floats() const { return vectors_.index() == 0; }
  bool is_rounded() const { return is_in_floats() || noise > 0; }  // beside a precise batch
  double epsilon() const {
    return is_in_floats() ? std::numeric_limits<float>::epsilon()
                          : std::numeric_limits<double>::epsilon();
  }

  // The pointers are null where the vectors stay with distant rows.
  template <class Real>
  const RowVectors<Real>& vectors(int output) const {
    return std::get<const RowVectors<Real>*>(vectors_)[output];
  }

  Space space = Space::features;
  double noise = 0;  // the variance that a rounded copy adds to a projection on a unit direction

 protected:
  std::variant<const RowVectors<float>*, const RowVectors<double>*> vectors_;
};

}  // namespace centroda::detail
