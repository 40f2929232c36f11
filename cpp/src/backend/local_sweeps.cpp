#include "backend/local_sweeps.hpp"

#include <numeric>

#include "matrix/dense_reader.hpp"
#include "matrix/moments.hpp"
#include "runtime/random.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// Sweeps that own the copy which they read.
class CopiedSweeps final : public Sweeps {
 public:
  CopiedSweeps(SweepPlan plan, WeightedRows rows, Workers& workers)
      : copy_(plan.x, {rows.rows.data(), rows.size()}, *plan.stats.scaling, workers) {
    std::iota(rows.rows.begin(), rows.rows.end(), 0);
    plan.x.n_rows = rows.size();
    plan.copy = &copy_;
    sweeps_ = make_tile_sweeps(plan, std::move(rows), workers);
    is_copied = true;
  }

  std::vector<LossSums> sweep(const Active& active, const std::vector<Probe>& probes,
                              DoubtfulRows* drawn) override {
    return sweeps_->sweep(active, probes, drawn);
  }
  std::vector<double> class_sums() override { return sweeps_->class_sums(); }

 private:
  CompactRows copy_;
  std::unique_ptr<Sweeps> sweeps_;
};

// A tile costs some rows more than it has, and a row some outputs more than it meets.
double work_of(Index n_rows, Index n_outputs) {
  constexpr Index kRowsOfATile = 8;
  if (n_rows == 0 || n_outputs == 0) return 0;
  return static_cast<double>(n_rows + kRowsOfATile) *
         (static_cast<double>(n_outputs) + threshold::kOutputsThatAreFree);
}

}  // namespace

std::unique_ptr<Sweeps> sweep_sample(SweepPlan plan, WeightedRows rows, Workers& workers) {
  plan.is_sample = true;
  plan.doubts = nullptr;
  if (!plan.copy && plan.x.layout != Layout::csr) {
    const Index bytes = 2 * rows.size() * CompactRows::stride_for(plan.x.n_features);
    if (simd::kernels().compact.project != nullptr && !plan.stats.scaling->is_mostly_far() &&
        bytes <= workers.budget.offer(Use::copy) && plan.allows_copy(rows.size(), workers.budget)) {
      try {
        return std::make_unique<CopiedSweeps>(plan, std::move(rows), workers);
      } catch (const std::bad_alloc&) {
        return nullptr;  // a sample only saves time
      }
    }
    const bool in_place = with_real(
        plan.x.scalar, [&](auto real) { return DenseReader<decltype(real)>(plan.x).in_place(); });
    if (!in_place || plan.stats.scaling->far_from_origin) return nullptr;
  }
  return make_tile_sweeps(plan, std::move(rows), workers);
}

LocalSweeps::LocalSweeps(const SweepPlan& plan, const Target& target, Index first_row,
                         Workers& workers)
    : plan_(plan), target_(target), first_row_(first_row), workers_(workers) {
  const TargetStats& stats = plan.stats;
  const Index n_rows = plan.x.n_rows;
  noise = plan.copy ? CompactRows::kNoise : 0;
  doubts_.by_row.resize(n_rows);
  // The lanes of a sparse row cost the same, however few of them are rivals.
  if (joins_classes(stats.loss) && plan.x.layout != Layout::csr) {
    doubts_.rivals = decltype(doubts_.rivals)(stats.n_classes() * ceil_div(stats.n_classes(), 32));
  }
  std::vector<double> per_weight;
  per_weight.reserve(stats.n_classes());
  for (const double weight : stats.class_weights)
    per_weight.push_back(stats.weight_unit / weight / stats.n_classes());
  WeightedRows rows;
  rows.rows.reserve(n_rows), rows.labels.reserve(n_rows), rows.weights.reserve(n_rows);
  for (std::int32_t row = 0; row < n_rows; ++row) {
    if (weight_of(target.weights, row) == 0) continue;
    rows.rows.push_back(row);
    rows.labels.push_back(target.labels[row]);
    rows.weights.push_back(weight_of_row(row));
    doubts_.by_row[row] = static_cast<float>(rows.weights.back() * per_weight[target.labels[row]]);
  }
  plan_.doubts = &doubts_;
  all_ = make_tile_sweeps(plan_, std::move(rows), workers);
}

float LocalSweeps::weight_of_row(Index row) const {
  return static_cast<float>(weight_of(target_.weights, row) / plan_.stats.weight_unit);
}

std::vector<LossSums> LocalSweeps::sweep(const Active& active, const std::vector<Probe>& probes,
                                         DoubtfulRows* drawn) {
  is_swept_ = true;
  return all_->sweep(active, probes, drawn);
}

void LocalSweeps::forget_doubts() {
  std::fill(doubts_.by_row.begin(), doubts_.by_row.end(), 0);
  for (auto& word : doubts_.rivals) word.store(0, std::memory_order_relaxed);
}

SampleSize LocalSweeps::choose(const Active& active, double count, int draw) {
  const TargetStats& stats = plan_.stats;
  chosen = {};
  if (is_swept_) chosen.rivals.assign(doubts_.rivals.begin(), doubts_.rivals.end());

  constexpr Index kRowsInTask = 1 << 14;
  std::vector<WeightedRows> parts(ceil_div(plan_.x.n_rows, kRowsInTask));
  std::vector<std::vector<Index>> with_weight(workers_.count(),
                                              std::vector<Index>(stats.n_classes()));
  workers_.for_parts(plan_.x.n_rows, kRowsInTask, [&](Interval part, int worker) {
    WeightedRows& own = parts[part.begin / kRowsInTask];
    for (Index row = part.begin; row < part.end; ++row) {
      if (weight_of(target_.weights, row) == 0) continue;
      ++with_weight[worker][target_.labels[row]];
      const double chance = std::min(1.0, count * doubts_.by_row[row]);
      if (!(Random(draw, first_row_ + row).uniform() < chance)) continue;
      own.rows.push_back(static_cast<std::int32_t>(row));
      own.labels.push_back(target_.labels[row]);
      own.weights.push_back(static_cast<float>(weight_of_row(row) / chance));
    }
  });
  for (const WeightedRows& part : parts) {
    append(chosen.rows, part.rows), append(chosen.labels, part.labels);
    append(chosen.weights, part.weights);
  }

  std::vector<Index> taken(stats.n_classes());
  for (const std::int32_t label : chosen.labels) ++taken[label];
  std::vector<char> is_active(stats.n_outputs());
  for (const int output : active) is_active[output] = 1;
  SampleSize size;
  int label = 0;
  for (const ClassOutputs& own : outputs_by_class(stats, chosen)) {
    Index n_rows = 0, n_outputs = 0;
    for (const std::vector<Index>& counts : with_weight) n_rows += counts[label];
    for (const int output : own.outputs) n_outputs += is_active[output];
    size.work += work_of(taken[label++], n_outputs);
    size.work_of_all += work_of(n_rows, stats.code ? n_outputs : stats.n_outputs());
  }
  return size;
}

std::unique_ptr<Sweeps> LocalSweeps::take_chosen() {
  return sweep_sample(plan_, std::exchange(chosen, {}), workers_);
}

}  // namespace centroda::detail
