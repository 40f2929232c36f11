// The rows of many shards. Each reading is that of every shard's LocalBackend, merged.

#include <limits>
#include <map>
#include <numeric>

#include "distributed/remote_sweeps.hpp"
#include "fit/stages.hpp"
#include "prepare/folds.hpp"
#include "runtime/errors.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// Adds one shard's reading to that of the shards before it.
template <class T>
void merge(T& all, const T& part) {
  all.merge(part);
}
void merge(double& sum, double part) { sum += part; }
template <class T>
void merge(std::vector<T>& all, const std::vector<T>& part) {
  all.resize(part.size());
  for (std::size_t i = 0; i < part.size(); ++i) merge(all[i], part[i]);
}
void merge(DenseSample& all, const DenseSample& part) {
  append(all.values, part.values);
  append(all.labels, part.labels);
}
void merge(LogLosses& all, const LogLosses& part) {
  merge(all.sums, part.sums);
  merge(all.weights, part.weights);
}
void merge(RowLengths& all, const RowLengths& part) {
  append(all.labels, part.labels);
  append(all.lengths, part.lengths);
}

class RemoteBackend final : public Backend {
 public:
  RemoteBackend(const Cluster& cluster, const Task& task, const Shape& whole, bool gathers,
                Execution at_home)
      : outbox_(cluster),
        starts_(cluster.block_rows.size() + 1),
        gathers_(gathers),
        at_home_(std::move(at_home)) {
    shape = whole;
    if (!gathers) shape.rows_held = cluster.most_rows_in_a_process;
    std::partial_sum(cluster.block_rows.begin(), cluster.block_rows.end(), starts_.begin() + 1);
    if (shape.is_sparse) {
      shape.density = outbox_.add(Operation::count_values).send(Effect::none).sum.at(0) /
                      static_cast<double>(std::max<Index>(1, shape.n_rows * shape.n_features));
    }
    if (task.splits.empty() && task.class_weights.empty()) return;
    outbox_.add(Operation::set_task, task.class_weights, task.splits.size())
        .send(Effect::setup, [&](Message& out, auto at) {
          for (const RowCounts& split : task.splits)
            out.put(slice(split.training, at), slice(split.test, at));
        });
  }

  std::vector<ClassTotals> select(const std::vector<Selection>& selections) override {
    Targets all(selections.size());
    std::iota(all.begin(), all.end(), 0);
    return count(all, call<&LocalBackend::select>(selections));
  }

  std::vector<ClassTotals> leave_out(const Targets& some, const std::vector<Index>& rows) override {
    return count(some, call<&LocalBackend::leave_out>(some), [&](Message& out, auto shard) {
      std::vector<Index> own(std::lower_bound(rows.begin(), rows.end(), starts_[shard]),
                             std::lower_bound(rows.begin(), rows.end(), starts_[shard + 1]));
      for (Index& row : own) row -= starts_[shard];
      out.put(own);
    });
  }

  std::vector<Moments> moments(const Targets& some) override {
    return merged<std::vector<Moments>>(call<&LocalBackend::moments>(some));
  }

  std::vector<std::vector<double>> deviations(const Targets& some,
                                              const std::vector<Moments>& moments) override {
    return merged<std::vector<std::vector<double>>>(call<&LocalBackend::deviations>(some, moments));
  }

  std::vector<std::vector<double>> class_sums(const Targets& some,
                                              const std::vector<double>& centre) override {
    return merged<std::vector<std::vector<double>>>(call<&LocalBackend::class_sums>(some, centre));
  }

  std::vector<double> sums_along(int target, const std::vector<double>& centre,
                                 const std::vector<double>& line) override {
    return merged<std::vector<double>>(call<&LocalBackend::sums_along>(target, centre, line));
  }

  FarRows long_rows(const Targets& some, const Fence& fence) override {
    FarRows all;
    auto start = starts_.begin();
    for (std::string& bytes : call<&LocalBackend::long_rows>(some, fence).send(Effect::none).own)
      all.merge(Message(std::move(bytes)).get<FarRows>(), *start++);
    return all;
  }

  RowSample spaced_rows(int target, Index count, Index total, Index /*first*/) override {
    const auto first = [&](Message& out, auto shard) { out.put(before_[{target, shard}].rows); };
    return merged<RowSample>(call<&LocalBackend::spaced_rows>(target, count, total), first);
  }

  DenseSample drawn_rows(int target, Index count, double /*before*/) override {
    const auto before = [&](Message& out, auto shard) { out.put(before_[{target, shard}].weight); };
    return merged<DenseSample>(call<&LocalBackend::drawn_rows>(target, count), before);
  }

  void share_targets() override { call<&LocalBackend::set_targets>(targets).send(Effect::setup); }

  // Ranking here gives the folds of a local fit. Past a bound, each shard ranks its own rows.
  std::vector<Index> rank_rows(const Targets& some) override {
    if (shape.n_rows > threshold::kMostRowsRankedTogether && !some.empty()) {
      return merge_each<Index>(call<&LocalBackend::rank_rows>(some).send(Effect::setup),
                               [](Index& most, Index own, auto...) { most = std::max(most, own); });
    }
    std::vector<Index> most;
    for (const int target : some) {
      const auto all = merged<RowLengths>(call<&LocalBackend::row_lengths>(target));
      const std::vector<std::int32_t> ranks = rank_by_length(all.labels, all.lengths);
      const auto own = [&](Message& out, auto shard) { out.put(slice(ranks.data(), shard)); };
      call<&LocalBackend::set_ranks>(target).send(Effect::setup, own);
      most.push_back(most_ranks(ranks));
    }
    return most;
  }

  std::unique_ptr<Batch> open(const std::vector<Output>& outputs, Route route) override {
    return open_remote_batch(outbox_, outputs, route, shape.scalar_on(route), gathers_);
  }

  std::unique_ptr<SweptRows> open_sweeps(int target, Route route, Index /*first_row*/) override {
    outbox_.add(Operation::open_sweeps, target, route)
        .send(Effect::open, [&](Message& out, auto shard) { out.put(starts_[shard]); });
    return remote_sweeps(outbox_, shape, targets[target], route, at_home_);
  }

  LossSample sample_losses(int target, Fold fold, const std::vector<double>& spacing,
                           const Lines& lines) override {
    return merged<LossSample>(call<&LocalBackend::sample_losses>(target, fold, spacing, lines));
  }

  LogLosses log_losses(int target, const Lines& lines) override {
    return merged<LogLosses>(call<&LocalBackend::log_losses>(target, lines));
  }

 private:
  // The rows with weight in the shards before one, and their weight.
  struct Before {
    Index rows = 0;
    double weight = 0;
  };

  template <auto kMethod, class... Arguments>
  Outbox& call(const Arguments&... arguments) {
    return outbox_.add(Operation::call, Calls::place_of<kMethod>(), arguments...);
  }

  template <class T>
  std::vector<T> slice(const T* by_row, std::size_t shard) const {
    return {by_row + starts_[shard], by_row + starts_[shard + 1]};
  }

  // Of a reading that changes nothing in the shards.
  template <class T>
  static T merged(Outbox& outbox, const Outbox::Own& own = {}) {
    T all;
    for (std::string& bytes : outbox.send(Effect::none, own).own)
      merge(all, Message(std::move(bytes)).get<T>());
    return all;
  }

  // From a list of results from each shard, by add(total, part, shard, place in the list).
  template <class T, class Add>
  static std::vector<T> merge_each(Reply reply, Add add) {
    std::vector<T> totals;
    for (std::size_t shard = 0; shard < reply.own.size(); ++shard) {
      const auto own = Message(std::move(reply.own[shard])).get<std::vector<T>>();
      totals.resize(own.size());
      for (std::size_t slot = 0; slot < own.size(); ++slot)
        add(totals[slot], own[slot], shard, slot);
    }
    return totals;
  }

  std::vector<ClassTotals> count(const Targets& some, Outbox& outbox, const Outbox::Own& own = {}) {
    return merge_each<ClassTotals>(
        outbox.send(Effect::setup, own),
        [&](ClassTotals& all, const ClassTotals& part, auto shard, auto slot) {
          before_[{some[slot], shard}] = {static_cast<Index>(as_array(all.class_rows).sum()),
                                          as_array(all.class_weights).sum()};
          merge(all.class_weights, part.class_weights);
          merge(all.class_rows, part.class_rows);
          merge(all.class_squares, part.class_squares);
          all.twin = part.twin;
        });
  }

  Outbox outbox_;
  std::vector<Index> starts_;                             // of each shard's rows
  std::map<std::pair<int, std::size_t>, Before> before_;  // by target and shard
  bool gathers_;
  Execution at_home_;  // of the work on samples
};

}  // namespace

std::vector<LinearFit> fit(const Cluster& cluster, const FitRequest& request,
                           const Execution& execution) {
  const Index n_rows =
      std::accumulate(cluster.block_rows.begin(), cluster.block_rows.end(), Index{});
  const Shape shape{n_rows, cluster.n_features, n_rows, cluster.scalar, cluster.is_sparse};
  const Recipe recipe = recipe_for(request, shape);
  const bool gathers = !recipe.has_loss();
  if (gathers && n_rows >= std::numeric_limits<std::int32_t>::max()) {
    refuse("Distance weighting gathers every row's projection, and X has ", n_rows,
           " rows; the limit is 2^31 - 2. Pass weighting=\"margin\".");
  }
  // Between messages the driver has little to share out, and spinning threads would slow a worker
  // on the same machine. With one thread, or with one target, only the caller sends messages.
  Workers workers(execution, gathers ? static_cast<double>(n_rows) : 0);
  Execution at_home = execution;
  at_home.progress = [&](double /*share*/) { return workers.poll(), true; };
  RemoteBackend backend(cluster, request.tasks.at(0), shape, gathers, at_home);
  return fit({backend, request, recipe, workers});
}

}  // namespace centroda::detail
