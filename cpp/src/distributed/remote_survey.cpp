#include "distributed/remote_survey.hpp"

#include "prepare/labels.hpp"

namespace centroda::detail {
namespace {

struct Measured {
  TargetStats stats;
  std::optional<Fence> fence;
  std::vector<Index> first_rows;  // of each shard
};

Measured measure(Outbox& outbox, const Cluster& cluster, Standardize standardize) {
  outbox.add(Operation::count);
  const Reply counted = outbox.send(Effect::none);
  Measured result;
  TargetStats& stats = result.stats;
  const auto third = static_cast<Index>(counted.sum.size() / 3);
  const auto sums = counted.sum.begin();
  stats.class_weights.assign(sums, sums + third);
  stats.class_rows.assign(sums + third, sums + 2 * third);
  stats.class_squares.assign(sums + 2 * third, sums + 3 * third);
  complete_stats(stats);

  Moments moments;
  Index n_rows = 0, n_used = 0;
  bool sparse = false;
  std::vector<std::string> first_used;
  for (const std::string& message : counted.own) {
    Reader in(message);
    result.first_rows.push_back(n_rows);
    first_used.push_back(Writer().put(n_used).take());
    n_rows += in.get<Index>();
    n_used += in.get<Index>();
    sparse = in.get<bool>();
    moments.merge({in.get<double>(), in.get_vector<double>(), in.get_vector<double>()});
  }

  const Index n_sampled = rows_for_medians(n_used, cluster.n_features, sparse);
  outbox.add(Operation::measure).put(moments.mean).put(n_sampled).put(n_used);
  const Reply measured = outbox.send(Effect::none, std::move(first_used));
  RowSample sample;
  for (const std::string& message : measured.own) {
    Reader in(message);
    sample.append({in.get_vector<Index>(), in.get_vector<std::int32_t>(), in.get_vector<double>()});
  }
  const Spreads spreads(moments, measured.sum, sample, cluster.scalar);
  stats.scaling = std::make_shared<const Scaling>(normalised(choose_scaling(spreads, standardize)));
  result.fence = draw_fence(spreads, sample, standardize);
  return result;
}

}  // namespace

TargetStats survey_shards(Outbox& outbox, const Cluster& cluster, Preparation preparation) {
  Measured all = measure(outbox, cluster, preparation.standardize);
  if (!all.fence) return all.stats;
  const auto send_fence = [&](Operation operation, Effect effect) {
    outbox.add(operation).put(all.fence->centre).put(all.fence->scale).put(all.fence->limit);
    return outbox.send(effect);
  };

  const Reply reply = send_fence(Operation::find_outside, Effect::none);
  Outside outside;
  for (std::size_t shard = 0; shard < reply.own.size(); ++shard) {
    Reader in(reply.own[shard]);
    outside.merge({in.get_vector<double>(), in.get<double>(), in.get<double>(), in.get<double>(),
                   in.get<WildRows>()},
                  all.first_rows[shard]);
  }
  std::optional<WildRows> wild = judge(outside, all.stats.class_rows);
  if (wild && !preparation.leave_out_wild_rows) wild->left_out = false;
  if (wild && wild->left_out) {
    send_fence(Operation::leave_out, Effect::setup);
    all.stats = measure(outbox, cluster, preparation.standardize).stats;
  }
  all.stats.wild_rows = wild;
  return all.stats;
}

}  // namespace centroda::detail
