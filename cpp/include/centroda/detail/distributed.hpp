#pragma once

// Training on rows that stay in other processes. The caller only carries messages between the
// driver and the shards. Like all of centroda::detail, this may change in any release.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "centroda/cda.hpp"
#include "centroda/export.hpp"
#include "centroda/logistic.hpp"

namespace centroda::detail {

// What a request does to a shard. A lost shard is rebuilt by serving a new one every `setup`, then
// the last `open` and each `step` since.
enum class Effect { setup, open, step, none };

struct Request {
  Effect effect = Effect::none;
  std::string shared;            // for every shard
  std::vector<std::string> own;  // one for each shard, or none
};

struct Reply {
  std::vector<double> sum;       // added up over the shards
  std::vector<std::string> own;  // one from each shard, in order
};

// One block of rows, with its per-row vectors. The caller keeps x and the target's arrays alive.
class Shard {
 public:
  CENTRODA_EXPORT Shard(const MatrixView& x, const Target& target, int index,
                        const Execution& execution);
  CENTRODA_EXPORT ~Shard();

  CENTRODA_EXPORT Reply serve(const std::string& shared, const std::string& own);

  class Server;

 private:
  std::unique_ptr<Server> server_;
};

struct Cluster {
  // Has every shard serve the request, and gathers the replies.
  std::function<Reply(const Request&)> exchange;
  Index n_rows = 0, n_features = 0;
  Index most_rows_in_a_process = 0;
  Scalar scalar = Scalar::float64;
};

// As fit_cda. Only the target's n_classes and coding are read.
CENTRODA_EXPORT CdaFit fit_distributed(const Cluster& cluster, const Target& target,
                                       const CdaOptions& options, const Execution& execution);

// As fit_many_logistic, for one target, whose labels and weights are not read.
CENTRODA_EXPORT std::vector<LogisticFit> fit_distributed(const Cluster& cluster,
                                                         const LogisticTarget& target,
                                                         const LogisticPath& path,
                                                         const LogisticOptions& options,
                                                         const Execution& execution);

}  // namespace centroda::detail
