#pragma once

// What Standardize::automatic multiplies each feature by.
// docs/methods/scaling-and-outliers.md explains the rule.

#include "prepare/joint_evidence.hpp"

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
  const Rescaling& without_labels() const { return evened_; }

  // Where long rows hold most of a wide X's variance, as long documents do, they rule its evened
  // features however many rows there are. A tail of large units is then always worth judging.
  void measure_rows(const RowSample& sample, const Spreads& spreads);
  bool has_tail_of_long_rows() const { return has_tail_of_long_rows_; }

  struct Verdict {
    std::optional<Rescaling> kept = {};  // none if the units are evened
    double heard_at = 0;                 // the unit that features with strong evidence get
    bool is_final = false;
  };
  Verdict with_labels(const Evidence& evidence, bool rows_are_few) const;
  // The class means may have missed something, so a verdict that is not final reads X again.
  void look_again(Evidence& evidence, const Covariance& covariance, bool is_linear,
                  Verdict& verdict) const;
  // Null if the labels change nothing.
  const Rescaling* chosen(const Verdict& verdict, const Evidence& evidence) const;

 private:
  Verdict if_evidence_rises(const Evidence& evidence) const;

  Rescaling as_given_;
  Rescaling evened_;   // all features, or only the odd ones where the others' units are alike
  Rescaling tapered_;  // only foreign units are evened, and a tail of large ones is merely damped
  std::optional<Rescaling> all_evened_;  // where evened_ is not that
  // A stretched feature's evidence may be that of its far values, which says nothing of its unit.
  Eigen::ArrayX<bool> has_own_unit_;
  bool needs_labels_ = false, has_tail_ = false, has_tail_of_long_rows_ = false;
};

}  // namespace centroda::detail
