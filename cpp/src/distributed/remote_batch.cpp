#include "distributed/remote_batch.hpp"

#include "matrix/typed.hpp"
#include "passes/exact_sums.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class RemoteBatch : public Batch {
 public:
  RemoteBatch(Outbox& outbox, const Reply& opened) : outbox_(outbox), all_(opened.sum.size() / 2) {
    for (std::size_t k = 0; k < all_.size(); ++k) {
      all_[k].side_weights = {opened.sum[2 * k], opened.sum[2 * k + 1]};
    }
    vectors_ = all_.data();
  }

  void accumulate(const Active& active, Directions& directions) override {
    take_sums(outbox_.add(Operation::accumulate, active).send(Effect::step), active, directions);
  }

  void project(const Active& active, const Directions& directions) override {
    outbox_.add(Operation::project, active);
    for (const int output : active) {
      outbox_.pending.put(std::vector<Real>(directions[output].begin(), directions[output].end()));
    }
  }

  std::vector<LossSums> evaluate(const Active& active, const std::vector<Trial>& trials) override {
    const Reply reply = outbox_.add(Operation::evaluate, active, trials).send(Effect::step);
    return loss_sums_of(reply, 0, active.size());
  }

  void advance(const Active& active, const std::vector<Move>& moves) override {
    outbox_.add(Operation::advance, active, moves);
  }

  std::vector<double> hessian(int first, BySide<double> factors,
                              const Features& features) override {
    return outbox_.add(Operation::hessian, first, factors, features).send(Effect::step).sum;
  }

  void focus(const Features& features) override { outbox_.add(Operation::focus, features); }

 protected:
  void take_sums(const Reply& reply, const Active& active, Directions& directions) const {
    const auto size = static_cast<Index>(reply.sum.size() / active.size());
    for (std::size_t slot = 0; slot < active.size(); ++slot) {
      directions[active[slot]] = as_array(&reply.sum.at(slot * size), size);
    }
  }

  Outbox& outbox_;
  std::vector<RowVectors<Real>> all_;
};

// Each side of a problem's vectors holds shard after shard.
template <class Real>
class GatheredBatch final : public RemoteBatch<Real> {
 public:
  GatheredBatch(Outbox& outbox, const Reply& opened) : RemoteBatch<Real>(outbox, opened) {
    std::vector<Message> shards(opened.own.begin(), opened.own.end());
    gathered_.reserve(this->all_.size());
    for (RowVectors<Real>& vectors : this->all_) {
      Gathered& own = gathered_.emplace_back();
      for (const int side : {0, 1}) {
        vectors.n_negative = vectors.n;
        for (Message& shard : shards) {
          own.starts[side].push_back(vectors.n);
          vectors.n += shard.get<Index>();
          const auto weights = shard.get<std::vector<Real>>();
          append(own.weights, weights);
        }
        own.starts[side].push_back(vectors.n);
      }
      if (!own.weights.empty()) {
        vectors.side_weights =
            round_for_exact_sums(own.weights.data(), vectors.n_negative, vectors.n);
        vectors.weights = own.weights.data();
      }
      own.values = own.weights;
      own.values.resize(3 * vectors.n, 1);
      vectors.r = own.values.data();
      vectors.p = vectors.r + vectors.n;
      vectors.q = vectors.p + vectors.n;
    }
  }

  // Row weights that come with a request are needed by no later one.
  void accumulate(const Active& active, Directions& directions) override {
    const auto own = [&](Message& out, std::size_t shard) {
      pass_slices(out, active, shard, &RowVectors<Real>::r);
    };
    this->take_sums(this->outbox_.add(Operation::accumulate_given, active).send(Effect::none, own),
                    active, directions);
  }

  void project(const Active& active, const Directions& directions) override {
    RemoteBatch<Real>::project(active, directions);
    Reply reply = this->outbox_.add(Operation::give_projections, active).send(Effect::none);
    for (std::size_t shard = 0; shard < reply.own.size(); ++shard) {
      Message in(std::move(reply.own[shard]));
      pass_slices(in, active, shard, &RowVectors<Real>::p);
    }
  }

 private:
  struct Gathered {
    std::vector<Real> weights, values;
    BySide<std::vector<Index>> starts;
  };

  void pass_slices(Message& message, const Active& active, std::size_t shard,
                   Real* RowVectors<Real>::* vector) {
    for (const int output : active) {
      for (const std::vector<Index>& starts : gathered_[output].starts) {
        message.pass_array(this->all_[output].*vector + starts[shard],
                           starts[shard + 1] - starts[shard]);
      }
    }
  }

  std::vector<Gathered> gathered_;
};

}  // namespace

std::vector<LossSums> loss_sums_of(const Reply& reply, std::size_t next, std::size_t count) {
  std::vector<LossSums> sums(count);
  for (LossSums& own : sums) {
    for (double* number : numbers_of(own)) *number = reply.sum.at(next++);
  }
  return sums;
}

std::unique_ptr<Batch> open_remote_batch(Outbox& outbox, const std::vector<Output>& outputs,
                                         Route route, Scalar scalar, bool gathers) {
  const Reply opened = outbox.add(Operation::open, outputs, route, gathers).send(Effect::open);
  return with_real(scalar, [&](auto real) -> std::unique_ptr<Batch> {
    if (gathers) return std::make_unique<GatheredBatch<decltype(real)>>(outbox, opened);
    return std::make_unique<RemoteBatch<decltype(real)>>(outbox, opened);
  });
}

}  // namespace centroda::detail
