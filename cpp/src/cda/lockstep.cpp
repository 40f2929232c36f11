#include "cda/lockstep.hpp"

#include <algorithm>
#include <numeric>

#include "simd/score.hpp"

namespace centroda::detail {
namespace {

// Each side's r gets a sum of ±1, so that the first direction is CDB0.
template <class Real>
void start_from_centroids(Batch<Real>& batch, const Active& active) {
  std::vector<Move> moves;
  for (const int problem : active) {
    const BySide<double>& weights = batch.vectors(problem).side_weights;
    moves.push_back({{}, {-1 / weights[0], 1 / weights[1]}});
  }
  batch.advance(active, moves);
}

template <class Real>
void stop_where_centroids_meet(const Stage<Real>& stage, const Active& active,
                               const Directions& cdb0) {
  stage.for_each(active, [&](int problem, int) {
    if (!stage.batch.vanishes(problem, cdb0[problem])) return;
    const BySide<double>& weights = stage.batch.vectors(problem).side_weights;
    Outcome& outcome = stage.outcomes[problem];
    outcome.direction.setZero(cdb0[problem].size());
    outcome.record(simd::performance_score(0.0, weights[0], weights[1], weights[0]), 0);
    outcome.stop(StopReason::same_centroid);
  });
}

}  // namespace

template <class Real>
void run_lockstep(const Stage<Real>& stage, Rule& rule, const std::function<void(double)>& report) {
  Batch<Real>& batch = stage.batch;
  Directions directions(stage.problems.size());
  Active active(stage.problems.size());
  std::iota(active.begin(), active.end(), 0);
  const auto any_active = [&] {
    const auto stopped = [&](int problem) { return stage.outcomes[problem].stopped; };
    active.erase(std::remove_if(active.begin(), active.end(), stopped), active.end());
    return !active.empty();
  };

  start_from_centroids(batch, active);
  for (double rotation = 0; any_active(); ++rotation) {
    const double to_come = 1 - rotation / (stage.options.max_iter + 1.0);
    report(1 -
           to_come * static_cast<double>(active.size()) / static_cast<double>(directions.size()));
    batch.accumulate(active, directions);
    if (rotation == 0) stop_where_centroids_meet(stage, active, directions);
    if (any_active()) rule.choose_planes(active, directions);
    if (!any_active()) break;
    batch.project(active, directions);
    rule.rotate(active, directions);
  }
  rule.finish();
}

template void run_lockstep(const Stage<float>&, Rule&, const std::function<void(double)>&);
template void run_lockstep(const Stage<double>&, Rule&, const std::function<void(double)>&);

}  // namespace centroda::detail
