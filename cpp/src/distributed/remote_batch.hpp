#pragma once

#include "backend/backend.hpp"
#include "centroda/detail/distributed.hpp"
#include "distributed/messages.hpp"

namespace centroda::detail {

// Operations without a reply wait here, and travel with the next one that has a reply.
class Outbox {
 public:
  explicit Outbox(const Cluster& cluster) : cluster_(cluster) {}

  Writer& add(Operation operation) { return pending_.put(operation); }
  Reply send(Effect effect, std::vector<std::string> own = {}) {
    return cluster_.exchange({effect, pending_.take(), std::move(own)});
  }
  Index n_features() const { return cluster_.n_features; }

 private:
  const Cluster& cluster_;
  Writer pending_;
};

// Problems on distant rows. The per-row vectors stay with them, unless there is no loss to
// work on them there: the operating point needs a problem's projections in one place.
template <class Real>
std::unique_ptr<Batch<Real>> open_remote_batch(Outbox& outbox, const std::vector<Problem>& problems,
                                               LossKind loss, const TargetStats& stats);

}  // namespace centroda::detail
