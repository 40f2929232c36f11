// The near side of the seam, for one target on the rows of many shards.

#include <limits>

#include "cda/fit_targets.hpp"
#include "data/local_rows.hpp"
#include "distributed/remote_batch.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class RemoteRows final : public Rows<Real> {
 public:
  RemoteRows(const Cluster& cluster, const Catalog& catalog, bool gathered)
      : cluster_(cluster), catalog_(catalog), outbox_(cluster), gathered_(gathered) {}

  Index n_rows() const override { return cluster_.n_rows; }
  Index n_features() const override { return cluster_.n_features; }
  Index rows_held() const override {
    return gathered_ ? n_rows() : cluster_.most_rows_in_a_process;
  }
  bool allows(Space space) const override { return space == Space::features; }

  std::vector<Census> survey(int /*first*/, int /*count*/, Standardize standardize) override {
    outbox_.add(Operation::survey);
    const Reply reply = outbox_.send(Effect::none);
    Census census;
    const auto middle = reply.sum.begin() + static_cast<Index>(reply.sum.size() / 2);
    census.class_weights.assign(reply.sum.begin(), middle);
    census.class_rows.assign(middle, reply.sum.end());
    complete_census(census);
    Moments moments;
    for (const std::string& message : reply.own) {
      Reader in(message);
      moments.merge({in.get<double>(), in.get_vector<double>(), in.get_vector<double>()});
    }
    const Scaling scaling = normalised_scaling(moments, standardize, cluster_.scalar);
    census.scaling = std::make_shared<const Scaling>(scaling);

    const Code& code = *catalog_.codes[0];
    Writer& out = outbox_.add(Operation::adopt);
    out.put(scaling.mean)
        .put(scaling.scale)
        .put(scaling.total_variance)
        .put(scaling.far_from_origin);
    out.put(census.weight_unit)
        .put(catalog_.seed)
        .put(code.offsets)
        .put(code.classes)
        .put(code.signs);
    outbox_.send(Effect::setup);
    return {census};
  }

  std::unique_ptr<Batch<Real>> open(const std::vector<Problem>& problems,
                                    Space /*space*/) override {
    return open_remote_batch<Real>(outbox_, problems, gathered_);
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
  const Catalog& catalog_;
  Outbox outbox_;
  bool gathered_;
};

}  // namespace

CdaFit fit_distributed(const Cluster& cluster, const Target& target, const CdaOptions& options,
                       const Execution& execution) {
  check(options);
  const bool gathered = options.weighting == Weighting::distance;
  if (gathered && cluster.n_rows >= std::numeric_limits<std::int32_t>::max()) {
    refuse("Distance weighting gathers every row's projection, and X has ", cluster.n_rows,
           " rows; the limit is 2^31 - 2. Pass weighting=\"margin\".");
  }
  std::vector<Code> codes{code_of(target, cluster.n_features, cluster.scalar)};
  // Between messages the driver has little to share out, and spinning threads would slow a worker
  // on the same machine.
  Workers workers(execution, gathered ? static_cast<double>(cluster.n_rows) : 0);
  Catalog catalog;
  catalog.targets = {target};
  const auto fit = [&](auto real) {
    RemoteRows<decltype(real)> rows(cluster, catalog, gathered);
    return std::move(fit_targets(rows, catalog, std::move(codes), options, workers).front());
  };
  return cluster.scalar == Scalar::float64 ? fit(double{}) : fit(float{});
}

}  // namespace centroda::detail
