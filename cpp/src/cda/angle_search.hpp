#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "cda/cut_finder.hpp"
#include "centroda/cda.hpp"

namespace centroda::detail {

struct Line {
  double angle = 0;  // in degrees
  OperatingPoint point;
};

// The operating point at an angle. It may return nothing if the score is below `floor`, which is
// much cheaper to show than the score is to find.
using ScoreAngle = std::function<std::optional<OperatingPoint>(double angle, double floor)>;

// Both return the best line in [-90°, 90°] that `evaluations` scores find.
Line golden_section_search(const ScoreAngle& score, int evaluations);
Line bayesian_search(const ScoreAngle& score, int evaluations);

// The interval, in radians, that so many golden sections leave.
double finest_angle(int evaluations);

inline Line search_angle(Search search, const ScoreAngle& score, int evaluations) {
  return search == Search::bayes ? bayesian_search(score, evaluations)
                                 : golden_section_search(score, evaluations);
}

// The higher score wins, and of equal scores the smaller turn.
inline bool beats(const Line& a, const Line& b) {
  if (std::abs(a.point.score - b.point.score) > kTie) return a.point.score > b.point.score;
  return std::abs(a.angle) < std::abs(b.angle) - 1e-9;
}

}  // namespace centroda::detail
