// The near side of the seam, for one target on the rows of many shards.

#include <limits>

#include "distributed/remote_survey.hpp"
#include "fit/fit_logistic.hpp"
#include "fit/fit_targets.hpp"
#include "prepare/folds.hpp"
#include "runtime/errors.hpp"
#include "solver/rule.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class RemoteRows final : public Rows<Real> {
 public:
  RemoteRows(const Cluster& cluster, const TargetSet& target_set, bool gathered)
      : cluster_(cluster), target_set_(target_set), outbox_(cluster), gathered_(gathered) {}

  Index n_rows() const override { return cluster_.n_rows; }
  Index n_features() const override { return cluster_.n_features; }
  Index rows_held() const override {
    return gathered_ ? n_rows() : cluster_.most_rows_in_a_process;
  }
  bool allows(Space space) const override { return space == Space::features; }

  std::vector<TargetStats> survey(int /*first*/, int /*count*/, Preparation preparation) override {
    const TargetStats stats = survey_shards(outbox_, cluster_, preparation);
    const Scaling& scaling = *stats.scaling;
    const Code& code = *target_set_.codes[0];
    Writer& out = outbox_.add(Operation::adopt);
    out.put(scaling.mean)
        .put(scaling.scale)
        .put(scaling.total_variance)
        .put(scaling.far_from_origin);
    out.put(stats.weight_unit)
        .put(stats.class_weights)
        .put(target_set_.seed)
        .put(code.offsets)
        .put(code.classes)
        .put(code.signs);
    outbox_.send(Effect::setup);
    return {stats};
  }

  // Ranking here gives the folds of a local fit. Past a bound, each shard ranks its own rows.
  std::vector<Index> rank_rows(const std::vector<int>& /*targets*/) override {
    constexpr Index kMostGathered = 1 << 22;
    if (n_rows() > kMostGathered) {
      outbox_.add(Operation::rank_alone);
      Index most = 0;
      for (const std::string& message : outbox_.send(Effect::setup).own) {
        most = std::max(most, Reader(message).get<Index>());
      }
      return {most};
    }
    outbox_.add(Operation::give_lengths);
    std::vector<std::int32_t> labels;
    std::vector<double> lengths;
    std::vector<Index> starts{0};
    for (const std::string& message : outbox_.send(Effect::none).own) {
      Reader in(message);
      const auto size = in.get<Index>();
      labels.resize(starts.back() + size);
      lengths.resize(starts.back() + size);
      in.get(labels.data() + starts.back(), size);
      in.get(lengths.data() + starts.back(), size);
      starts.push_back(starts.back() + size);
    }
    const std::vector<std::int32_t> ranks = rank_by_length(labels, lengths);
    std::vector<std::string> own(starts.size() - 1);
    for (std::size_t shard = 0; shard < own.size(); ++shard) {
      own[shard] =
          Writer().put(ranks.data() + starts[shard], starts[shard + 1] - starts[shard]).take();
    }
    outbox_.add(Operation::take_ranks);
    outbox_.send(Effect::setup, std::move(own));
    return {most_ranks(ranks)};
  }

  std::unique_ptr<Batch<Real>> open(const std::vector<Problem>& problems, Space /*space*/,
                                    LossKind loss) override {
    return open_remote_batch<Real>(outbox_, problems, loss, target_set_.stats[0]);
  }

  LossSample score(const SampleRequest& request, const CdaModelView& model) override {
    Writer& out = outbox_.add(Operation::score).put(request.fold).put(request.spacing);
    out.put(static_cast<const Real*>(model.coef.values), model.coef.n_rows * n_features());
    out.put(model.intercept, model.coef.n_rows);
    LossSample sample;
    for (const std::string& message : outbox_.send(Effect::none).own) {
      Reader in(message);
      sample.append(
          {in.get_vector<std::int32_t>(), in.get_vector<double>(), in.get_vector<double>()});
    }
    return sample;
  }

 private:
  const Cluster& cluster_;
  const TargetSet& target_set_;
  Outbox outbox_;
  bool gathered_;
};

}  // namespace

CdaFit fit_distributed(const Cluster& cluster, const Target& target, const CdaOptions& options,
                       const Execution& execution) {
  check(options);
  const bool gathered = needs_of(options).loss == LossKind::none;
  if (gathered && cluster.n_rows >= std::numeric_limits<std::int32_t>::max()) {
    refuse("Distance weighting gathers every row's projection, and X has ", cluster.n_rows,
           " rows; the limit is 2^31 - 2. Pass weighting=\"margin\".");
  }
  std::vector<Code> codes{code_of(target, cluster.n_features, cluster.scalar)};
  // Between messages the driver has little to share out, and spinning threads would slow a worker
  // on the same machine.
  Workers workers(execution, gathered ? static_cast<double>(cluster.n_rows) : 0);
  TargetSet target_set;
  target_set.targets = {target};
  const auto fit = [&](auto real) {
    RemoteRows<decltype(real)> rows(cluster, target_set, gathered);
    return std::move(fit_targets(rows, target_set, std::move(codes), options, workers).front());
  };
  return cluster.scalar == Scalar::float64 ? fit(double{}) : fit(float{});
}

std::vector<LogisticFit> fit_distributed(const Cluster& cluster, const LogisticTarget& target,
                                         const LogisticPath& path, const LogisticOptions& options,
                                         const Execution& execution) {
  check(options, path);
  check(target, cluster.n_features, cluster.scalar);
  Workers workers(execution, 0);
  TargetSet target_set;
  const auto fit = [&](auto real) {
    RemoteRows<decltype(real)> rows(cluster, target_set, false);
    return fit_logistic_targets(rows, target_set, {target}, path, options, workers);
  };
  return cluster.scalar == Scalar::float64 ? fit(double{}) : fit(float{});
}

}  // namespace centroda::detail
