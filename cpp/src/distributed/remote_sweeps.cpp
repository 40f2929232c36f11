#include "distributed/remote_sweeps.hpp"

#include <numeric>

#include "backend/local_sweeps.hpp"

namespace centroda::detail {
namespace {

class RemoteSweeps final : public SweptRows {
 public:
  // A sample is here as messages, as one matrix and as its copy, and may have twice its count.
  RemoteSweeps(Outbox& outbox, const Shape& shape, const TargetStats& stats, Route route,
               const Execution& at_home)
      : outbox_(outbox), shape_(shape), stats_(stats), route_(route), workers_(at_home) {
    const auto value_bytes = static_cast<double>(shape.real_bytes() + (shape.is_sparse ? 8 : 0));
    most_count = static_cast<double>(workers_.budget.left()) /
                 (5 * (16 + value_bytes * shape.density * static_cast<double>(shape.n_features)));
  }

  std::vector<LossSums> sweep(const Active& active, const std::vector<Probe>& probes,
                              DoubtfulRows* /*drawn*/) override {
    const bool with_centres = probes[0].centre != nullptr;
    const std::size_t width = shape_.n_features, size = probes.size() * width;
    std::vector<Probe> numbers = probes;
    for (Probe& own : numbers) own.weights = own.descent = own.centre = nullptr;
    outbox_.add(Operation::sweep, active, numbers, with_centres);
    for (const Probe& own : probes)
      outbox_.pending.pass_array(const_cast<double*>(own.weights), width);
    const Reply reply = outbox_.send(Effect::step);
    std::vector<LossSums> sums = loss_sums_of(reply, with_centres ? 2 * size : size, probes.size());
    for (std::size_t slot = 0; slot < probes.size(); ++slot) {
      std::copy_n(&reply.sum[slot * width], width, probes[slot].descent);
      if (with_centres) std::copy_n(&reply.sum[size + slot * width], width, probes[slot].centre);
    }
    return sums;
  }

  std::vector<double> class_sums() override {
    return outbox_.add(Operation::class_sums).send(Effect::none).sum;
  }

  void forget_doubts() override { outbox_.add(Operation::forget_doubts); }

  // All rows are swept by several processes at once, and the sample by one. That one has waited for
  // an exchange, so the first two count as one.
  SampleSize choose(const Active& active, double count, int draw) override {
    const Reply reply = outbox_.add(Operation::choose, active, count, draw).send(Effect::step);
    const double held = static_cast<double>(shape_.rows_held) / static_cast<double>(shape_.n_rows);
    return {reply.sum.at(0), reply.sum.at(1) * std::min(1.0, 2 * held)};
  }

  std::unique_ptr<Sweeps> take_chosen() override {
    WeightedRows all;
    gathered_.clear();
    for (std::string& bytes : outbox_.add(Operation::give_chosen).send(Effect::none).own) {
      Message in(std::move(bytes));
      const auto own = in.get<WeightedRows>();
      append(all.labels, own.labels), append(all.weights, own.weights);
      all.rivals.resize(own.rivals.size());
      for (std::size_t word = 0; word < own.rivals.size(); ++word)
        all.rivals[word] |= own.rivals[word];
      gathered_.merge(in.get<GatheredRows>());
    }
    all.rows.resize(all.labels.size());
    std::iota(all.rows.begin(), all.rows.end(), 0);
    const MatrixView x = gathered_.view(all.size(), shape_.n_features);
    std::unique_ptr<Sweeps> sample =
        sweep_sample({x, nullptr, stats_, route_.point_noise}, std::move(all), workers_);
    if (sample) sample->is_copied = true;
    return sample;
  }

 private:
  Outbox& outbox_;
  const Shape& shape_;
  const TargetStats& stats_;
  Route route_;
  Workers workers_;
  GatheredRows gathered_;  // which the last sample may read
};

}  // namespace

std::unique_ptr<SweptRows> remote_sweeps(Outbox& outbox, const Shape& shape,
                                         const TargetStats& stats, Route route,
                                         const Execution& at_home) {
  return std::make_unique<RemoteSweeps>(outbox, shape, stats, route, at_home);
}

}  // namespace centroda::detail
