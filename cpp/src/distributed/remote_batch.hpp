#pragma once

#include "centroda/detail/distributed.hpp"
#include "distributed/messages.hpp"

namespace centroda::detail {

// Operations without a reply wait here, and travel with the next one that has a reply.
class Outbox {
 public:
  explicit Outbox(const Cluster& shards) : cluster(shards) {}

  template <class... Arguments>
  Outbox& add(Operation operation, const Arguments&... arguments) {
    if (operation <= Operation::open) pending.take();  // what the last batch left unsent
    pending.put(operation, arguments...);
    return *this;
  }

  // Writes the last arguments, which differ between the shards.
  using Own = std::function<void(Message&, std::size_t shard)>;

  Reply send(Effect effect, const Own& own = {}) {
    Request request{effect, pending.take(), {}};
    for (std::size_t shard = 0; own && shard < cluster.block_rows.size(); ++shard) {
      own(pending, shard);
      request.own.push_back(pending.take());
    }
    return cluster.exchange(request);
  }

  const Cluster& cluster;
  Message pending;
};

// Those that a reply has added up, from its number `next` on.
std::vector<LossSums> loss_sums_of(const Reply& reply, std::size_t next, std::size_t count);

// Problems on distant rows. The per-row vectors stay with them, unless there is no loss to
// work on them there: the operating point needs a problem's projections in one place.
std::unique_ptr<Batch> open_remote_batch(Outbox& outbox, const std::vector<Output>& outputs,
                                         Route route, Scalar scalar, bool gathers);

}  // namespace centroda::detail
