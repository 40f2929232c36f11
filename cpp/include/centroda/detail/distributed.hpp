#pragma once

// Training on rows that stay in other processes. The caller only carries messages between the
// driver and the shards. Like all of centroda::detail, this may change in any release.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "centroda/detail/fit.hpp"

namespace centroda::detail {

// What a request does to a shard. A lost shard is rebuilt by serving a new one every `setup`, then
// any `open` since the last of those, and each `step` since that.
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

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

struct Cluster {
  // Has every shard serve the request, and gathers the replies.
  std::function<Reply(const Request&)> exchange;
  std::vector<Index> block_rows;
  Index n_features = 0;
  Index most_rows_in_a_process = 0;
  Scalar scalar = Scalar::float64;
  bool is_sparse = false;
};

// As on local rows, for one task, whose labels and weights are the shards'.
CENTRODA_EXPORT std::vector<LinearFit> fit(const Cluster& cluster, const FitRequest& request,
                                           const Execution& execution);

}  // namespace centroda::detail
