#include <utility>

#include "cda/angle_search.hpp"
#include "cda/plane.hpp"

namespace centroda::detail {
namespace {
constexpr double kShorterPart = 0.3819660112501051;
}

// The limit of Fibonacci search. The best line so far divides the interval in the golden ratio,
// the next mirrors it, and the interval is cut at the loser.
Line golden_section_search(const ScoreAngle& score, int evaluations) {
  double low = -90, high = 90;
  const double start = high - kShorterPart * (high - low);
  Line best{start, score(start, 0).value_or(OperatingPoint{})};
  for (int done = 1; done < evaluations; ++done) {
    const double part = kShorterPart * (high - low);
    double loser = best.angle > (low + high) / 2 ? low + part : high - part;
    if (const std::optional<OperatingPoint> point = score(loser, best.point.score)) {
      const Line line{loser, *point};
      if (beats(line, best)) loser = std::exchange(best, line).angle;
    }
    (loser < best.angle ? low : high) = loser;
  }
  return best;
}

double finest_angle(int evaluations) {
  return 180 * kDegree * std::pow(1 - kShorterPart, evaluations - 1);
}

}  // namespace centroda::detail
