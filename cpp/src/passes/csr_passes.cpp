// Each lane group of problems has a table of features by lanes, so that a stored value costs one
// vector operation for the whole lane group. A tall lane group is split into stripes of rows.

#include <algorithm>
#include <array>

#include "matrix/typed.hpp"
#include "passes/lane_groups.hpp"
#include "passes/passes.hpp"

namespace centroda::detail {
namespace {

using simd::kMostLanes;
using simd::kTileRows;

template <class Real>
class CsrPasses final : public Passes<Real> {
  using Offsets = std::array<Real, kMostLanes>;
  struct Stripe {
    const LaneGroup* lane_group;
    Index index, count;
  };

 public:
  CsrPasses(const MatrixView& x, const BatchRows<Real>& batch_rows, Workers& workers)
      : x_(x), batch_rows_(batch_rows), workers_(workers) {}

  void accumulate(const Active& active, const VectorSink& sink) override {
    const std::vector<LaneGroup> lane_groups =
        form_lane_groups(batch_rows_, active, most_lanes(x_.n_features));
    const std::vector<Stripe> stripes =
        cut_stripes(lane_groups.data(), lane_groups.data() + lane_groups.size());
    const auto n_stripes = static_cast<Index>(stripes.size());
    const Index wave = hold_tables(lane_groups);
    // A wave has no more lane groups than stripes, so they can take these vectors in turn.
    Directions totals(wave * kMostLanes);
    const auto totals_of = [&](const Stripe& stripe) {
      return &totals[(stripe.lane_group - lane_groups.data()) % wave * kMostLanes];
    };
    for (Index first = 0; first < n_stripes; first += wave) {
      const Index count = std::min(wave, n_stripes - first);
      const Stripe* some = &stripes[first];
      workers_.parallel_for(count, [&](Index task, int) {
        accumulate_stripe(some[task], tables_[task].data());
        for (std::size_t lane = 0;
             some[task].index == 0 && lane < some[task].lane_group->problems.size(); ++lane)
          totals_of(some[task])[lane].resize(x_.n_features);
      });
      workers_.for_parts(x_.n_features, 8 * kFeaturesAtOnce, [&](Interval features, int) {
        for (Index task = 0; task < count; ++task)
          add_table(some[task], tables_[task].data(), features, totals_of(some[task]));
      });
      workers_.parallel_for(count * kMostLanes, [&](Index task, int) {
        const Stripe& stripe = some[task / kMostLanes];
        const std::vector<int>& problems = stripe.lane_group->problems;
        const auto lane = static_cast<std::size_t>(task % kMostLanes);
        if (stripe.index + 1 == stripe.count && lane < problems.size())
          sink(problems[lane], totals_of(stripe)[lane]);
      });
    }
  }

  void project(const Active& active, const Directions& directions) override {
    const std::vector<LaneGroup> lane_groups =
        form_lane_groups(batch_rows_, active, most_lanes(x_.n_features));
    const auto n_lane_groups = static_cast<Index>(lane_groups.size());
    const Index wave = hold_tables(lane_groups);
    std::vector<Offsets> offsets(wave);
    for (Index first = 0; first < n_lane_groups; first += wave) {
      const Index count = std::min(wave, n_lane_groups - first);
      const LaneGroup* begin = &lane_groups[first];
      workers_.parallel_for(count, [&](Index task, int) {
        offsets[task] = fill_table(begin[task], directions, tables_[task].data());
      });
      const std::vector<Stripe> stripes = cut_stripes(begin, begin + count);
      workers_.parallel_for(static_cast<Index>(stripes.size()), [&](Index task, int) {
        const Index table = stripes[task].lane_group - begin;
        project_stripe(stripes[task], tables_[table].data(), offsets[table]);
      });
    }
  }

  // The table that was accumulated is the one to project with, so no direction is formed.
  void accumulate_and_project(const Active& active, Directions& scratch) override {
    const std::vector<LaneGroup> lane_groups =
        form_lane_groups(batch_rows_, active, most_lanes(x_.n_features));
    if (lane_groups.size() == 1 && count_stripes(lane_groups[0]) > 1) {
      return Passes<Real>::accumulate_and_project(active, scratch);
    }
    tables_.resize(std::max<std::size_t>(tables_.size(), workers_.count()));
    workers_.parallel_for(static_cast<Index>(lane_groups.size()), [&](Index task, int worker) {
      const Stripe whole{&lane_groups[task], 0, 1};
      Real* table = tables_[worker].hold(x_.n_features * lane_groups[task].lanes());
      accumulate_stripe(whole, table);
      project_stripe(whole, table, scale_table(lane_groups[task], table));
    });
  }

 private:
  // Enough values to be worth a table of their own. An even count divides among threads.
  Index count_stripes(const LaneGroup& lane_group) const {
    const double values = static_cast<double>(x_.n_values) * lane_group.n_rows / x_.n_rows;
    const Index worth = std::max<Index>(1 << 17, std::max(4, lane_group.lanes()) * x_.n_features);
    const Index count = 1 + static_cast<Index>(values / worth);
    return count == 1 ? 1 : round_up(count, 2);
  }

  std::vector<Stripe> cut_stripes(const LaneGroup* begin, const LaneGroup* end) const {
    std::vector<Stripe> stripes;
    for (const LaneGroup* lane_group = begin; lane_group != end; ++lane_group) {
      const Index count = count_stripes(*lane_group);
      for (Index index = 0; index < count; ++index) stripes.push_back({lane_group, index, count});
    }
    return stripes;
  }

  // Makes the tables of one wave of tasks, and returns how many.
  Index hold_tables(const std::vector<LaneGroup>& lane_groups) {
    Index size = 1;
    for (const LaneGroup& lane_group : lane_groups)
      size = std::max(size, lane_group.lanes() * x_.n_features);
    const Index affordable = workers_.budget.count(Use::scratch, size * Index{sizeof(Real)});
    const Index count = std::min<Index>(affordable, workers_.count());
    tables_.resize(std::max<std::size_t>(tables_.size(), count));
    for (Index table = 0; table < count; ++table) tables_[table].hold(size);
    return count;
  }

  // Calls body(rows, count, first, uses, uses_end) for the stripe's share of each group, by tiles.
  template <class Body>
  void visit(const Stripe& stripe, Body body) const {
    const std::vector<LaneGroup::Use>& uses = stripe.lane_group->uses;
    for (auto use = uses.begin(); use != uses.end();) {
      const auto end =
          std::find_if(use, uses.end(), [&](auto& u) { return u.group != use->group; });
      const RowGroup& group = batch_rows_.groups[use->group];
      const Index last = group.n_rows * (stripe.index + 1) / stripe.count;
      for (Index first = group.n_rows * stripe.index / stripe.count; first < last;
           first += kTileRows) {
        const auto count = static_cast<int>(std::min<Index>(kTileRows, last - first));
        body(group.rows + first, count, first, use, end);
      }
      use = end;
    }
  }

  void accumulate_stripe(const Stripe& stripe, Real* table) const {
    const int lanes = stripe.lane_group->lanes();
    std::fill_n(table, x_.n_features * lanes, Real{0});
    Real tile[kTileRows * kMostLanes];
    visit(stripe, [&](const std::int32_t* rows, int count, Index first, auto use, auto end) {
      std::fill_n(tile, count * lanes, Real{0});
      for (; use != end; ++use)
        batch_rows_.gather(use->placement, first, count, tile + use->lane, lanes);
      with_csr_in<Real>(x_, [&](auto csr) {
        sparse_kernels(csr).accumulate(csr, rows, count, lanes, tile, table);
      });
    });
  }

  void project_stripe(const Stripe& stripe, const Real* table, const Offsets& offsets) const {
    const int lanes = stripe.lane_group->lanes();
    Real tile[kTileRows * kMostLanes];
    visit(stripe, [&](const std::int32_t* rows, int count, Index first, auto use, auto end) {
      with_csr_in<Real>(
          x_, [&](auto csr) { sparse_kernels(csr).project(csr, rows, count, lanes, table, tile); });
      for (; use != end; ++use) {
        batch_rows_.scatter(use->placement, first, count, tile + use->lane, lanes,
                            offsets[use->lane]);
      }
    });
  }

  // Adds some features of a stripe's table to its lanes' totals. The first stripe sets them.
  void add_table(const Stripe& stripe, const Real* table, Interval features, Vector* totals) const {
    const std::vector<int>& problems = stripe.lane_group->problems;
    const Index lanes = stripe.lane_group->lanes();
    Real by_lane[kMostLanes * kFeaturesAtOnce];
    for (Index begin = features.begin; begin < features.end; begin += kFeaturesAtOnce) {
      const Index count = std::min(kFeaturesAtOnce, features.end - begin);
      simd::matrix_kernels<Real>().dense.transpose(table + begin * lanes, lanes, lanes, count,
                                                   by_lane, kFeaturesAtOnce);
      for (std::size_t lane = 0; lane < problems.size(); ++lane) {
        simd::vector_kernels<Real>().widen(by_lane + lane * kFeaturesAtOnce,
                                           &batch_rows_.scalings[problems[lane]]->scale[begin],
                                           count, stripe.index > 0, &totals[lane][begin]);
      }
    }
  }

  // Sets each entry to weight(problem, feature, entry) in the units of X, and returns what centres
  // each lane's projections.
  template <class Weight>
  Offsets rewrite_table(const LaneGroup& lane_group, Real* table, Weight weight) const {
    const Index lanes = lane_group.lanes();
    std::array<double, kMostLanes> centres{};
    for (Index begin = 0; begin < x_.n_features; begin += kFeaturesAtOnce) {
      const Index end = std::min(begin + kFeaturesAtOnce, x_.n_features);
      for (int lane = 0; lane < static_cast<int>(lane_group.problems.size()); ++lane) {
        const int problem = lane_group.problems[lane];
        const Scaling& scaling = *batch_rows_.scalings[problem];
        double centre = 0;
        for (Index j = begin; j < end; ++j) {
          Real& entry = table[j * lanes + lane];
          entry = static_cast<Real>(weight(problem, j, entry) * scaling.scale[j]);
          centre += scaling.mean[j] * entry;
        }
        centres[lane] += centre;
      }
    }
    Offsets offsets;
    for (int lane = 0; lane < kMostLanes; ++lane) offsets[lane] = static_cast<Real>(-centres[lane]);
    return offsets;
  }

  Offsets fill_table(const LaneGroup& lane_group, const Directions& directions, Real* table) const {
    std::fill_n(table, x_.n_features * lane_group.lanes(), Real{0});
    return rewrite_table(lane_group, table,
                         [&](int problem, Index j, Real) { return directions[problem][j]; });
  }

  // From Σ r x to the direction in the units of X: the scale applies twice.
  Offsets scale_table(const LaneGroup& lane_group, Real* table) const {
    const Scaling* shared = batch_rows_.scalings[lane_group.problems[0]];
    const bool one_scaling = std::all_of(lane_group.problems.begin(), lane_group.problems.end(),
                                         [&](int k) { return batch_rows_.scalings[k] == shared; });
    if (!one_scaling || lane_group.lanes() != kMostLanes) {
      return rewrite_table(lane_group, table, [&](int problem, Index j, Real sum) {
        return sum * batch_rows_.scalings[problem]->scale[j];
      });
    }
    using Lanes = Eigen::Array<Real, kMostLanes, 1>;
    Lanes centres = Lanes::Zero();
    for (Index j = 0; j < x_.n_features; ++j) {
      Eigen::Map<Lanes> entries(table + j * kMostLanes);
      const auto scale = static_cast<Real>(shared->scale[j]);
      entries = entries * scale * scale;
      centres += entries * static_cast<Real>(shared->mean[j]);
    }
    Offsets offsets;
    Eigen::Map<Lanes>(offsets.data()) = -centres;
    return offsets;
  }

  MatrixView x_;
  const BatchRows<Real>& batch_rows_;
  Workers& workers_;
  std::vector<Buffer<Real>> tables_;
};

}  // namespace

template <class Real>
std::unique_ptr<Passes<Real>> make_csr_passes(const MatrixView& x,
                                              const BatchRows<Real>& batch_rows, Workers& workers) {
  return std::make_unique<CsrPasses<Real>>(x, batch_rows, workers);
}

template std::unique_ptr<Passes<float>> make_csr_passes(const MatrixView&, const BatchRows<float>&,
                                                        Workers&);
template std::unique_ptr<Passes<double>> make_csr_passes(const MatrixView&,
                                                         const BatchRows<double>&, Workers&);

}  // namespace centroda::detail
