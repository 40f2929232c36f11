// A tile of rows stays in the cache from its projection, through its loss, to its sums. Rows of one
// class meet the same outputs, so a tile is of one class unless that would leave it nearly empty.

#include "passes/tile_sweeps.hpp"

#include <numeric>
#include <utility>

#include "loss/table.hpp"
#include "passes/row_draw.hpp"
#include "passes/sweep_products.hpp"

namespace centroda::detail {
namespace {

// Rows that meet the same outputs.
struct SweptGroup : ClassOutputs {
  std::vector<std::int32_t> rows = {}, labels = {};
  std::vector<float> weights = {};
  bool is_mixed = false;  // of all classes, and with all outputs
  Index first_score = 0;  // the kept scores are outputs by rows

  // Those of the outputs that are active: their places in `outputs`, and among the probes.
  std::vector<int> places = {}, slots = {};
};

template <class Products>
class TileSweeps final : public Sweeps {
  using Real = typename Products::Sum;
  static constexpr Index kTileRows = simd::kTileRows;

 public:
  template <class... Arguments>
  TileSweeps(const SweepPlan& plan, WeightedRows rows, Workers& workers,
             const Arguments&... of_products)
      : plan_(plan),
        stats_(plan.stats),
        loss_(loss_of<Real>(stats_.loss)),
        workers_(workers),
        products_(plan.x, *stats_.scaling, workers, of_products...),
        scratch_(workers.count()) {
    form_groups(rows);
    cut_stripes();
    if (Products::kIsRounded && plan.keeps_scores()) hold_scores();
  }

  std::vector<LossSums> sweep(const Active& active, const std::vector<Probe>& probes,
                              DoubtfulRows* drawn) override {
    const auto n_slots = static_cast<Index>(active.size());
    const bool with_centres = probes[0].centre != nullptr;
    activate(active);
    std::vector<const double*> weights = weights_to_project(active, probes);
    if (drawn) append(weights, drawn->directions);
    const std::vector<double> offsets = products_.pack(weights);
    std::vector<RowDraw> parts(drawn ? stripe_starts_.size() : 0);
    std::vector<std::vector<double*>> totals(1 + with_centres);
    for (const Probe& probe : probes) {
      totals[0].push_back(probe.descent);
      if (with_centres) totals[1].push_back(probe.centre);
    }
    const std::vector<LossSums> sums =
        sum_stripes(totals, [&](const RowTile& tile, const TileRows& rows, const Stripe& stripe) {
          sweep_tile(tile, rows, probes, offsets, stripe);
          if (drawn)
            draw_rows(tile, rows, probes, offsets, drawn->count, stripe.worker,
                      parts[stripe.index]);
        });
    if (drawn) {
      drawn->entries.resize(n_slots);
      for (const RowDraw& part : parts) part.append_to(*drawn);
    }
    workers_.for_parts(n_slots, ceil_div(1 << 14, plan_.x.n_features), [&](Interval part, int) {
      for (Index slot = part.begin; slot < part.end; ++slot) {
        products_.normalise(probes[slot].descent, -sums[slot].bias_slope);
        if (with_centres) products_.normalise(probes[slot].centre, sums[slot].bias_curvature);
      }
    });
    return sums;
  }

  std::vector<double> class_sums() override {
    const Index width = plan_.x.n_features;
    std::vector<double> all(stats_.n_classes() * width);
    std::vector<double*> totals(stats_.n_classes());
    for (int label = 0; label < stats_.n_classes(); ++label) totals[label] = &all[label * width];
    active_.clear();
    for (SweptGroup& group : groups_) group.slots = {0};
    const std::vector<LossSums> sums =
        sum_stripes({totals}, [&](const RowTile& tile, const TileRows& rows, const Stripe& stripe) {
          const SweptGroup& group = groups_[tile.group];
          std::vector<int> slot(1);
          Real weights[kTileRows];
          std::copy_n(&group.weights[tile.first], tile.count, weights);
          const Index step = group.is_mixed ? 1 : tile.count;
          for (Index i = 0; i < tile.count; i += step) {
            slot[0] = group.labels[tile.first + i];
            const Indices later{rows.own.values + i + 1, tile.count - i - 1};
            products_.accumulate({{rows.own.values + i, step}, group.is_mixed ? later : rows.ahead},
                                 slot, weights + i, stripe.sums, stripe.worker);
            stripe.losses[slot[0]].value += std::accumulate(weights + i, weights + i + step, 0.0);
          }
        });
    for (int label = 0; label < stats_.n_classes(); ++label)
      products_.normalise(totals[label], sums[label].value);
    return all;
  }

 private:
  // Where one task leaves its sums.
  struct Stripe {
    Real* sums;  // each kind of them is `size` long
    Index size;
    LossSums* losses;
    int worker;
    Index index;
  };

  struct Scratch {
    std::vector<Real> scores, curvatures;
    std::vector<ScoreColumn> columns;
    std::vector<LossSums> losses;
    std::vector<std::uint32_t> rivals;
  };

  void form_groups(WeightedRows& rows) {
    const int n_classes = stats_.n_classes();
    const Index in_a_block = std::min(rows.size(), block_rows(n_classes));
    if (joins_classes(stats_.loss) && rows.rivals.empty() && in_a_block < kTileRows * n_classes) {
      SweptGroup& all = groups_.emplace_back();
      all.outputs.resize(n_classes);
      std::iota(all.outputs.begin(), all.outputs.end(), 0);
      all.sides.assign(n_classes, 1);
      all.rows.swap(rows.rows), all.labels.swap(rows.labels), all.weights.swap(rows.weights);
      all.is_mixed = true;
      return;
    }
    std::vector<Index> sizes(n_classes);
    for (const std::int32_t label : rows.labels) ++sizes[label];
    for (ClassOutputs& outputs : outputs_by_class(stats_, rows)) {
      const auto label = static_cast<std::int32_t>(groups_.size());
      SweptGroup& group = groups_.emplace_back(SweptGroup{std::move(outputs)});
      group.labels.assign(sizes[label], label);
      group.rows.reserve(sizes[label]), group.weights.reserve(sizes[label]);
    }
    for (Index i = 0; i < rows.size(); ++i) {
      groups_[rows.labels[i]].rows.push_back(rows.rows[i]);
      groups_[rows.labels[i]].weights.push_back(rows.weights[i]);
    }
  }

  Index block_rows(int n_groups) const {
    return plan_.is_sample ? std::max<Index>(1, plan_.x.n_rows) : products_.block_rows(n_groups);
  }

  // A stripe has sums of its own, so it must hold far more products than those have numbers. It is
  // summed in Real and must soon hear a Ctrl-C, so it must not hold too many.
  void cut_stripes() {
    constexpr double kLeastUses = 256, kMostUses = 8192, kMostWork = 4e9;
    std::vector<Indices> lists;
    double uses = 0;
    for (const SweptGroup& group : groups_) {
      lists.push_back({group.rows.data(), static_cast<Index>(group.rows.size())});
      uses += static_cast<double>(group.rows.size() * group.outputs.size());
    }
    TileCutter(lists, block_rows(static_cast<int>(lists.size()))).cut({0, plan_.x.n_rows}, tiles_);
    const double work = uses * products_.values_in_a_row();
    const double per_sum = work / static_cast<double>(stats_.n_outputs() * plan_.x.n_features);
    Index n_stripes = 2;
    while (n_stripes < kStripesAtOnce &&
           2 * n_stripes <= std::min(per_sum / kLeastUses, work / 1e6))
      n_stripes *= 2;
    n_stripes *=
        1 + static_cast<Index>(std::max(per_sum / kMostUses, work / kMostWork) / n_stripes);

    double done = 0;
    for (Index index = 0; index < static_cast<Index>(tiles_.size()); ++index) {
      if (done * n_stripes >= uses * static_cast<double>(stripe_starts_.size()))
        stripe_starts_.push_back(index);
      done +=
          static_cast<double>(tiles_[index].count * groups_[tiles_[index].group].outputs.size());
    }
    stripe_starts_.push_back(static_cast<Index>(tiles_.size()));
  }

  void hold_scores() {
    Index size = 0;
    for (SweptGroup& group : groups_) {
      group.first_score = size;
      size += static_cast<Index>(group.rows.size() * group.outputs.size());
    }
    memory_ = workers_.budget.hold(Use::batch, size * Index{sizeof(Real)});
    std::fill_n(scores_.hold(size), size, Real{0});
    last_.setZero(stats_.n_outputs() * plan_.x.n_features);
    moves_.resize(last_.size());
  }

  std::vector<const double*> weights_to_project(const Active& active,
                                                const std::vector<Probe>& probes) {
    const Index width = plan_.x.n_features;
    std::vector<const double*> weights(active.size());
    for (std::size_t slot = 0; slot < active.size(); ++slot) {
      weights[slot] = probes[slot].weights;
      if (last_.size() == 0) continue;
      auto last = as_array(&last_[active[slot] * width], width);
      as_array(&moves_[active[slot] * width], width) = as_array(weights[slot], width) - last;
      last = as_array(weights[slot], width);
      weights[slot] = &moves_[active[slot] * width];
    }
    return weights;
  }

  void activate(const Active& active) {
    if (active == active_) return;
    active_ = active;
    std::vector<int> slot_of(stats_.n_outputs(), -1);
    for (int slot = 0; slot < static_cast<int>(active.size()); ++slot) slot_of[active[slot]] = slot;
    for (SweptGroup& group : groups_) {
      group.places.clear(), group.slots.clear();
      for (int place = 0; place < static_cast<int>(group.outputs.size()); ++place) {
        if (slot_of[group.outputs[place]] < 0) continue;
        group.places.push_back(place);
        group.slots.push_back(slot_of[group.outputs[place]]);
      }
    }
  }

  // Calls body(tile, its rows, its stripe) for the tiles of groups with slots. The stripes' sums of
  // each kind go into `totals`, which has a vector over the features for each slot.
  template <class Body>
  std::vector<LossSums> sum_stripes(const std::vector<std::vector<double*>>& totals, Body body) {
    const auto n_slots = static_cast<Index>(totals[0].size());
    const Index n_stripes = static_cast<Index>(stripe_starts_.size()) - 1;
    const Index size = products_.size(n_slots), whole = size * static_cast<Index>(totals.size());
    const Index affordable = workers_.budget.count(Use::scratch, whole * Index{sizeof(Real)});
    const Index wave = std::min({std::max(affordable, kStripesBeyondBudget), n_stripes,
                                 whole < kFewSums ? kStripesAtOnce : Index{workers_.count()}});
    Real* sums = sums_.hold(wave * whole);
    for (const std::vector<double*>& kind : totals) {
      for (double* total : kind) std::fill_n(total, plan_.x.n_features, 0.0);
    }
    std::vector<LossSums> losses(n_slots), parts;
    for (Index first = 0; first < n_stripes; first += wave) {
      const Index count = std::min(wave, n_stripes - first);
      parts.assign(count * n_slots, {});
      workers_.parallel_for(count, [&](Index task, int worker) {
        std::fill_n(sums + task * whole, whole, Real{0});
        visit(first + task,
              {sums + task * whole, size, &parts[task * n_slots], worker, first + task}, body);
      });
      for (Index at = 0; at < count * n_slots; ++at) losses[at % n_slots].merge(parts[at]);
      for (std::size_t kind = 0; kind < totals.size(); ++kind)
        products_.add({sums + kind * size, count, whole}, totals[kind]);
    }
    return losses;
  }

  template <class Body>
  void visit(Index index, const Stripe& stripe, Body body) {
    const Index end = stripe_starts_[index + 1];
    const auto next_active = [&](Index at) {
      while (at < end && groups_[tiles_[at].group].slots.empty()) ++at;
      return at;
    };
    const auto rows_of = [&](const RowTile& tile) {
      return Indices{&groups_[tile.group].rows[tile.first], tile.count};
    };
    Index open_block = -1;
    for (Index at = next_active(stripe_starts_[index]); at < end;) {
      const RowTile& tile = tiles_[at];
      at = next_active(at + 1);
      if (tile.block_begin != open_block)
        products_.open(tile.block_begin, tile.block_end, stripe.worker);
      open_block = tile.block_begin;
      body(tile, TileRows{rows_of(tile), rows_of(at < end ? tiles_[at] : tile)}, stripe);
    }
  }

  void sweep_tile(const RowTile& tile, const TileRows& rows, const std::vector<Probe>& probes,
                  const std::vector<double>& offsets, const Stripe& stripe) {
    const SweptGroup& group = groups_[tile.group];
    const auto n_columns = static_cast<Index>(group.slots.size());
    const bool with_centres = probes[0].centre != nullptr;
    Scratch& own = scratch_[stripe.worker];
    const auto room = static_cast<std::size_t>(n_columns * kTileRows);
    own.scores.resize(std::max(own.scores.size(), room));
    if (with_centres) own.curvatures.resize(own.scores.size());
    products_.project(rows, group.slots, own.scores.data(), stripe.worker);

    own.columns.resize(n_columns);
    for (Index k = 0; k < n_columns; ++k) {
      const Probe& probe = probes[group.slots[k]];
      const int side = group.sides[group.places[k]];
      double offset = offsets[group.slots[k]];
      if (last_.size() > 0) {
        const Index first = group.first_score + group.places[k] * group.rows.size() + tile.first;
        auto kept = as_array(scores_.data() + first, tile.count);
        auto moved = as_array(&own.scores[k * kTileRows], tile.count);
        moved = kept += moved + static_cast<Real>(std::exchange(offset, 0));
      }
      own.columns[k] = {probe.bias + offset, probe.factors[side], probe.doubt_unit, side};
    }
    Real labels[kTileRows] = {}, weights[kTileRows] = {}, doubts[kTileRows] = {};
    describe_rows(group, tile, labels, weights);
    const bool notes_rivals = plan_.doubts && !plan_.doubts->rivals.empty();
    own.rivals.resize(notes_rivals ? ceil_div(n_columns, 32) * kTileRows : 0);
    own.losses.assign(n_columns, {});
    loss_.residuals(
        {own.scores.data(), with_centres ? own.curvatures.data() : nullptr, labels, weights, doubts,
         notes_rivals ? own.rivals.data() : nullptr, tile.count, static_cast<int>(n_columns)},
        own.columns.data(), own.losses.data());
    for (Index k = 0; k < n_columns; ++k) stripe.losses[group.slots[k]].merge(own.losses[k]);
    if (plan_.doubts) note_doubts(group, tile, doubts, own.rivals);

    products_.accumulate(rows, group.slots, own.scores.data(), stripe.sums, stripe.worker);
    if (!with_centres) return;
    products_.accumulate(rows, group.slots, own.curvatures.data(), stripe.sums + stripe.size,
                         stripe.worker);
  }

  // After sweep_tile. The directions were packed after the probes' weights.
  void draw_rows(const RowTile& tile, const TileRows& rows, const std::vector<Probe>& probes,
                 const std::vector<double>& offsets, double count, int worker, RowDraw& draw) {
    Scratch& own = scratch_[worker];
    const std::vector<std::int32_t> taken =
        draw.choose(rows.own, groups_[tile.group].slots, probes, own.curvatures.data(), count);
    if (taken.empty()) return;
    const auto rank = static_cast<Index>(offsets.size() - probes.size());
    std::vector<int> slots(rank);
    std::iota(slots.begin(), slots.end(), probes.size());
    own.scores.resize(std::max<std::size_t>(own.scores.size(), rank * kTileRows));
    const Indices some{taken.data(), static_cast<Index>(taken.size())};
    products_.project({some, {}}, slots, own.scores.data(), worker);
    draw.add_coordinates(some.size, own.scores.data(), &offsets[probes.size()], rank);
  }

  // Where the loss joins the classes, a row's label is its class's column, and has a factor.
  void describe_rows(const SweptGroup& group, const RowTile& tile, Real* labels,
                     Real* weights) const {
    std::copy_n(&group.weights[tile.first], tile.count, weights);
    if (!joins_classes(stats_.loss)) return;
    const std::int32_t* given = &group.labels[tile.first];
    const auto column = std::lower_bound(group.outputs.begin(), group.outputs.end(), *given) -
                        group.outputs.begin();
    for (int i = 0; i < tile.count; ++i) {
      labels[i] = static_cast<Real>(group.is_mixed ? given[i] : column);
      weights[i] *= static_cast<Real>(stats_.class_factors[given[i]]);
    }
  }

  void note_doubts(const SweptGroup& group, const RowTile& tile, const Real* doubts,
                   const std::vector<std::uint32_t>& rivals) const {
    const Index n_words = static_cast<Index>(rivals.size()) / kTileRows;
    for (int i = 0; i < tile.count; ++i) {
      float& doubt = plan_.doubts->by_row[group.rows[tile.first + i]];
      doubt = std::max(doubt, static_cast<float>(doubts[i]));
      for (Index word = 0; word < n_words; ++word) {
        auto& known = plan_.doubts->rivals[group.labels[tile.first + i] * n_words + word];
        const std::uint32_t found = rivals[word * kTileRows + i];
        if ((found & ~known.load(std::memory_order_relaxed)) != 0)
          known.fetch_or(found, std::memory_order_relaxed);
      }
    }
  }

  // The sums of this many stripes are held at once, if they are few enough to stay in the cache.
  static constexpr Index kStripesAtOnce = 16, kFewSums = 1 << 16;
  // A model that overruns the budget must not lose its threads too. These sums take an eighth of
  // what its solver holds.
  static constexpr Index kStripesBeyondBudget = 4;

  SweepPlan plan_;
  const TargetStats& stats_;
  const Loss<Real>& loss_;
  Workers& workers_;
  Products products_;
  std::vector<SweptGroup> groups_;
  std::vector<RowTile> tiles_;
  std::vector<Index> stripe_starts_;
  Active active_;

  Budget::Hold memory_;
  Buffer<Real> scores_, sums_;
  Vector last_, moves_;  // each output's weights at its last sweep, and how they have moved since
  std::vector<Scratch> scratch_;
};

}  // namespace

std::vector<ClassOutputs> outputs_by_class(const TargetStats& stats, const WeightedRows& rows) {
  std::vector<ClassOutputs> classes(stats.n_classes());
  const auto add = [&](int label, Index output, bool side) {
    classes[label].outputs.push_back(static_cast<int>(output));
    classes[label].sides.push_back(side ? 1 : 0);
  };
  if (const std::optional<Code>& code = stats.code) {
    for (Index output = 0; output < code->n_problems(); ++output) {
      for (Index entry = code->offsets[output]; entry < code->offsets[output + 1]; ++entry)
        add(code->classes[entry], output, code->signs[entry] > 0);
    }
    return classes;
  }
  for (int label = 0; label < stats.n_classes(); ++label) {
    for (int other = 0; other < stats.n_classes(); ++other) {
      if (rows.meets(label, other, stats.n_classes())) add(label, other, true);
    }
  }
  return classes;
}

std::unique_ptr<Sweeps> make_tile_sweeps(const SweepPlan& plan, WeightedRows rows,
                                         Workers& workers) {
  if (plan.copy) {
    return std::make_unique<TileSweeps<DenseProducts<CompactSource>>>(plan, std::move(rows),
                                                                      workers, *plan.copy);
  }
  return with_real(plan.x.scalar, [&](auto real) -> std::unique_ptr<Sweeps> {
    using Real = decltype(real);
    if (plan.x.layout == Layout::csr) {
      return std::make_unique<TileSweeps<SparseProducts<Real>>>(plan, std::move(rows), workers,
                                                                plan.stats.n_outputs());
    }
    return std::make_unique<TileSweeps<DenseProducts<StoredSource<Real>>>>(
        plan, std::move(rows), workers, plan.x,
        std::vector<const Scaling*>{plan.stats.scaling.get()});
  });
}

}  // namespace centroda::detail
