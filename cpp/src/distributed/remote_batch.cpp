#include "distributed/remote_batch.hpp"

#include "backend/local_batch.hpp"
#include "passes/exact_sums.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class RemoteBatch : public Batch<Real>, private Loss {
 public:
  RemoteBatch(Outbox& outbox, const Reply& opened)
      : outbox_(outbox), vectors_(opened.sum.size() / 2) {
    for (std::size_t k = 0; k < vectors_.size(); ++k) {
      vectors_[k].side_weights = {opened.sum[2 * k], opened.sum[2 * k + 1]};
    }
  }

  void accumulate(const Active& active, Directions& directions) override {
    std::vector<std::string> row_weights = prepare_row_weights(active);
    outbox_.add(Operation::accumulate).put(active);
    // Row weights that come with the request are needed by no later one.
    const Effect effect = row_weights.empty() ? Effect::step : Effect::none;
    const Reply reply = outbox_.send(effect, std::move(row_weights));
    const Index size = outbox_.n_features();
    for (std::size_t slot = 0; slot < active.size(); ++slot) {
      directions[active[slot]] = as_array(&reply.sum.at(slot * size), size);
    }
  }

  void project(const Active& active, const Directions& directions) override {
    Writer& out = outbox_.add(Operation::project).put(active);
    for (const int problem : active) {
      const Eigen::Matrix<Real, Eigen::Dynamic, 1> rounded =
          directions[problem].template cast<Real>();
      out.put(rounded.data(), rounded.size());
    }
  }

  double inner(const VectorView& a, const VectorView& b) const override { return a.dot(b); }
  bool vanishes(int /*problem*/, const Vector& direction) const override {
    return direction.squaredNorm() <= kRoundingLength<Real>;
  }
  void to_features(Directions& directions, const VectorSink& sink) override {
    for (int k = 0; k < static_cast<int>(directions.size()); ++k) sink(k, directions[k]);
  }

  const RowVectors<Real>& vectors(int problem) const override { return vectors_[problem]; }

  Loss& loss() override { return *this; }

 protected:
  // What each shard needs before it can accumulate.
  virtual std::vector<std::string> prepare_row_weights(const Active& /*active*/) { return {}; }
  Outbox& outbox() { return outbox_; }
  std::vector<RowVectors<Real>>& all_vectors() { return vectors_; }

 private:
  Numbers evaluate(const Active& active, const Numbers& trials) override {
    outbox_.add(Operation::evaluate).put(active).put(trials);
    return outbox_.send(Effect::step).sum;
  }

  void advance(const Active& active, const Numbers& moves) override {
    outbox_.add(Operation::advance).put(active).put(moves);
  }

  Outbox& outbox_;
  std::vector<RowVectors<Real>> vectors_;
};

// Each side of a problem's vectors holds shard after shard.
template <class Real>
class GatheredBatch final : public RemoteBatch<Real> {
 public:
  GatheredBatch(Outbox& outbox, const Reply& opened)
      : RemoteBatch<Real>(outbox, opened), n_shards_(opened.own.size()) {
    std::vector<Reader> shards(opened.own.begin(), opened.own.end());
    for (RowVectors<Real>& vectors : this->all_vectors()) {
      Gathered& own = gathered_.emplace_back();
      for (const int side : {0, 1}) {
        vectors.n_negative = vectors.n;
        for (Reader& shard : shards) {
          own.starts[side].push_back(vectors.n);
          vectors.n += shard.get<Index>();
          const std::vector<Real> weights = shard.get_vector<Real>();
          own.weights.insert(own.weights.end(), weights.begin(), weights.end());
        }
        own.starts[side].push_back(vectors.n);
      }
      if (!own.weights.empty()) {
        vectors.side_weights =
            round_for_exact_sums(own.weights.data(), vectors.n_negative, vectors.n);
      }
      own.r = own.weights;
      own.r.resize(vectors.n, 1);
      own.p.resize(vectors.n);
      own.q.resize(vectors.n);
      vectors.weights = own.weights.empty() ? nullptr : own.weights.data();
      vectors.r = own.r.data();
      vectors.p = own.p.data();
      vectors.q = own.q.data();
    }
  }

  void project(const Active& active, const Directions& directions) override {
    RemoteBatch<Real>::project(active, directions);
    this->outbox().add(Operation::give_projections).put(active);
    const Reply reply = this->outbox().send(Effect::none);
    for (std::size_t shard = 0; shard < n_shards_; ++shard) {
      Reader in(reply.own.at(shard));
      for_each_slice(active, shard,
                     [&](Gathered& own, Index at, Index n) { in.get(own.p.data() + at, n); });
    }
  }

 private:
  struct Gathered {
    std::vector<Real> weights, r, p, q;
    BySide<std::vector<Index>> starts;
  };

  template <class Body>
  void for_each_slice(const Active& active, std::size_t shard, Body body) {
    for (const int problem : active) {
      for (const std::vector<Index>& starts : gathered_[problem].starts) {
        body(gathered_[problem], starts[shard], starts[shard + 1] - starts[shard]);
      }
    }
  }

  std::vector<std::string> prepare_row_weights(const Active& active) override {
    this->outbox().add(Operation::take_row_weights).put(active);
    std::vector<std::string> messages;
    for (std::size_t shard = 0; shard < n_shards_; ++shard) {
      Writer out;
      for_each_slice(active, shard,
                     [&](Gathered& own, Index at, Index n) { out.put(own.r.data() + at, n); });
      messages.push_back(out.take());
    }
    return messages;
  }

  std::size_t n_shards_;
  std::vector<Gathered> gathered_;
};

}  // namespace

template <class Real>
std::unique_ptr<Batch<Real>> open_remote_batch(Outbox& outbox, const std::vector<Problem>& problems,
                                               LossKind loss, const TargetStats& stats) {
  outbox.add(Operation::open).put(problems).put(loss).put(stats.class_factors);
  if (loss == LossKind::none)
    return std::make_unique<GatheredBatch<Real>>(outbox, outbox.send(Effect::open));
  return std::make_unique<RemoteBatch<Real>>(outbox, outbox.send(Effect::open));
}

template std::unique_ptr<Batch<float>> open_remote_batch(Outbox&, const std::vector<Problem>&,
                                                         LossKind, const TargetStats&);
template std::unique_ptr<Batch<double>> open_remote_batch(Outbox&, const std::vector<Problem>&,
                                                          LossKind, const TargetStats&);

}  // namespace centroda::detail
