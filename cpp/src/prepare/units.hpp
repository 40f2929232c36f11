#pragma once

// What Standardize::automatic multiplies each feature by. docs/cda.md explains the rule.

#include "prepare/evidence.hpp"

namespace centroda::detail {

// One way to scale the features. Constant ones have zeros.
struct Rescaling {
  Eigen::ArrayXd scale;
  Eigen::ArrayXd unit, variance;  // of the scaled features

  // Gives a feature this unit.
  void bring(Index feature, double to);
  // The root mean square of the units. Each feature counts as it would if all had one unit.
  double mean_unit() const;
  // The share of the features so far below that unit that a model cannot hear them.
  double silenced_share() const;
};

class UnitChoice {
 public:
  // SurveyOptions explains `most_stretch`.
  UnitChoice(const Spreads& spreads, double most_stretch);

  // Whether the ways to scale differ enough for the labels to be read.
  bool needs_labels() const { return needs_labels_; }
  const Rescaling& without_labels() const { return units_are_alike_ ? trimmed_ : evened_; }

  struct Verdict {
    std::optional<Rescaling> better;  // none if that stands
    // If it is in doubt, the line of the largest features, which may hide what the others say.
    std::vector<double> line = {};
  };
  Verdict with_labels(const Evidence& evidence) const;
  // From the evidence beside that line.
  void look_again(const Evidence& evidence, Verdict& verdict) const;

 private:
  Rescaling as_given_;
  Rescaling trimmed_;  // foreign units are brought to the common one
  Rescaling tapered_;  // the same, but large ones are only damped if they are the others' tail
  Rescaling evened_;   // every feature is divided by its unit
  bool units_are_alike_ = false, has_tail_ = false, needs_labels_ = false;
};

}  // namespace centroda::detail
