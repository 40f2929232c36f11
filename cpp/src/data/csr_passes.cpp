// Each bundle of problems has a table of features by lanes, so that a stored value costs one vector
// operation for the whole bundle. A tall bundle is split into stripes of rows.

#include <algorithm>
#include <array>

#include "data/bundles.hpp"
#include "data/passes.hpp"
#include "data/typed.hpp"

namespace centroda::detail {
namespace {

using simd::kMostLanes;
using simd::kTileRows;

constexpr Index kFeaturesAtOnce = 256;  // of a table, in the first-level cache

template <class In, class I>
class CsrPasses final : public Passes<simd::RealFor<In>> {
  using Real = simd::RealFor<In>;
  using Offsets = std::array<Real, kMostLanes>;
  struct Stripe {
    const Bundle* bundle;
    Index index, count;
  };

 public:
  CsrPasses(const MatrixView& x, simd::CsrArrays<In, I> csr, const Roster<Real>& roster,
            Workers& workers)
      : x_(x), csr_(csr), roster_(roster), workers_(workers) {}

  void accumulate(const Active& active, const VectorSink& sink) override {
    const std::vector<Bundle> bundles = form_bundles(roster_, active, most_lanes(x_.n_features));
    const std::vector<Stripe> stripes =
        cut_stripes(bundles.data(), bundles.data() + bundles.size());
    const auto n_stripes = static_cast<Index>(stripes.size());
    const Index wave = hold_tables(bundles);
    Directions totals(roster_.vectors.size());
    for (Index first = 0; first < n_stripes; first += wave) {
      const Index count = std::min(wave, n_stripes - first);
      workers_.parallel_for(count, [&](Index task, int) {
        accumulate_stripe(stripes[first + task], tables_[task].data());
      });
      // The task of a bundle's first stripe in this wave adds them all, in order.
      workers_.parallel_for(count, [&](Index task, int) {
        const Bundle& bundle = *stripes[first + task].bundle;
        if (task > 0 && stripes[first + task - 1].bundle == &bundle) return;
        for (; task < count && stripes[first + task].bundle == &bundle; ++task) {
          add_table(stripes[first + task], tables_[task].data(), totals, sink);
        }
      });
    }
  }

  void project(const Active& active, const Directions& directions) override {
    const std::vector<Bundle> bundles = form_bundles(roster_, active, most_lanes(x_.n_features));
    const auto n_bundles = static_cast<Index>(bundles.size());
    const Index wave = hold_tables(bundles);
    std::vector<Offsets> offsets(wave);
    for (Index first = 0; first < n_bundles; first += wave) {
      const Index count = std::min(wave, n_bundles - first);
      const Bundle* begin = &bundles[first];
      workers_.parallel_for(count, [&](Index task, int) {
        offsets[task] = fill_table(begin[task], directions, tables_[task].data());
      });
      const std::vector<Stripe> stripes = cut_stripes(begin, begin + count);
      workers_.parallel_for(static_cast<Index>(stripes.size()), [&](Index task, int) {
        const Index table = stripes[task].bundle - begin;
        project_stripe(stripes[task], tables_[table].data(), offsets[table]);
      });
    }
  }

  // The table that was accumulated is the one to project with, so no direction is formed.
  void accumulate_and_project(const Active& active, Directions& scratch) override {
    const std::vector<Bundle> bundles = form_bundles(roster_, active, most_lanes(x_.n_features));
    if (bundles.size() == 1 && count_stripes(bundles[0]) > 1) {
      return Passes<Real>::accumulate_and_project(active, scratch);
    }
    tables_.resize(std::max<std::size_t>(tables_.size(), workers_.count()));
    workers_.parallel_for(static_cast<Index>(bundles.size()), [&](Index task, int worker) {
      const Stripe whole{&bundles[task], 0, 1};
      Real* table = tables_[worker].hold(x_.n_features * bundles[task].lanes());
      accumulate_stripe(whole, table);
      project_stripe(whole, table, scale_table(bundles[task], table));
    });
  }

 private:
  // Enough values to be worth a table of their own.
  Index count_stripes(const Bundle& bundle) const {
    const double values = static_cast<double>(x_.n_values) * bundle.n_rows / x_.n_rows;
    return 1 + static_cast<Index>(values / std::max<Index>(1 << 17, 16 * x_.n_features));
  }

  std::vector<Stripe> cut_stripes(const Bundle* begin, const Bundle* end) const {
    std::vector<Stripe> stripes;
    for (const Bundle* bundle = begin; bundle != end; ++bundle) {
      const Index count = count_stripes(*bundle);
      for (Index index = 0; index < count; ++index) stripes.push_back({bundle, index, count});
    }
    return stripes;
  }

  // Makes the tables of one wave of tasks, and returns how many.
  Index hold_tables(const std::vector<Bundle>& bundles) {
    Index size = 1;
    for (const Bundle& bundle : bundles) size = std::max(size, bundle.lanes() * x_.n_features);
    const Index affordable = workers_.memory_budget() / 4 / (size * Index{sizeof(Real)});
    const Index count = std::clamp<Index>(affordable, 1, workers_.count());
    tables_.resize(std::max<std::size_t>(tables_.size(), count));
    for (Index table = 0; table < count; ++table) tables_[table].hold(size);
    return count;
  }

  // Calls body(rows, count, first, uses, uses_end) for the stripe's share of each group, by tiles.
  template <class Body>
  void visit(const Stripe& stripe, Body body) const {
    const std::vector<Bundle::Use>& uses = stripe.bundle->uses;
    for (auto use = uses.begin(); use != uses.end();) {
      const auto end =
          std::find_if(use, uses.end(), [&](auto& u) { return u.group != use->group; });
      const Group& group = roster_.groups[use->group];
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
    const int lanes = stripe.bundle->lanes();
    std::fill_n(table, x_.n_features * lanes, Real{0});
    Real tile[kTileRows * kMostLanes];
    visit(stripe, [&](const std::int32_t* rows, int count, Index first, auto use, auto end) {
      std::fill_n(tile, count * lanes, Real{0});
      for (; use != end; ++use) roster_.gather(use->member, first, count, tile + use->lane, lanes);
      simd::sparse_kernels<In, I>().accumulate(csr_, rows, count, lanes, tile, table);
    });
  }

  void project_stripe(const Stripe& stripe, const Real* table, const Offsets& offsets) const {
    const int lanes = stripe.bundle->lanes();
    Real tile[kTileRows * kMostLanes];
    visit(stripe, [&](const std::int32_t* rows, int count, Index first, auto use, auto end) {
      simd::sparse_kernels<In, I>().project(csr_, rows, count, lanes, table, tile);
      for (; use != end; ++use) {
        roster_.scatter(use->member, first, count, tile + use->lane, lanes, offsets[use->lane]);
      }
    });
  }

  // Calls body(problem, lane, scaling, begin, end) for each lane of each block of features.
  template <class Body>
  void for_each_lane(const Bundle& bundle, Body body) const {
    for (Index begin = 0; begin < x_.n_features; begin += kFeaturesAtOnce) {
      for (int lane = 0; lane < static_cast<int>(bundle.problems.size()); ++lane) {
        const int problem = bundle.problems[lane];
        body(problem, lane, *roster_.scalings[problem], begin,
             std::min(begin + kFeaturesAtOnce, x_.n_features));
      }
    }
  }

  void add_table(const Stripe& stripe, const Real* table, Directions& totals,
                 const VectorSink& sink) const {
    const Bundle& bundle = *stripe.bundle;
    const Index lanes = bundle.lanes();
    if (stripe.index == 0) {
      for (const int problem : bundle.problems) totals[problem].setZero(x_.n_features);
    }
    for_each_lane(bundle,
                  [&](int problem, int lane, const Scaling& scaling, Index begin, Index end) {
                    double* total = totals[problem].data();
                    for (Index j = begin; j < end; ++j)
                      total[j] += scaling.scale[j] * table[j * lanes + lane];
                  });
    if (stripe.index + 1 < stripe.count) return;
    for (const int problem : bundle.problems) {
      sink(problem, totals[problem]);
      totals[problem].resize(0);
    }
  }

  // Sets each entry to weight(problem, feature, entry) in the units of X, and returns what centres
  // each lane's projections.
  template <class Weight>
  Offsets rewrite_table(const Bundle& bundle, Real* table, Weight weight) const {
    const Index lanes = bundle.lanes();
    std::array<double, kMostLanes> centres{};
    for_each_lane(bundle,
                  [&](int problem, int lane, const Scaling& scaling, Index begin, Index end) {
                    double centre = 0;
                    for (Index j = begin; j < end; ++j) {
                      Real& entry = table[j * lanes + lane];
                      entry = static_cast<Real>(weight(problem, j, entry) * scaling.scale[j]);
                      centre += scaling.mean[j] * entry;
                    }
                    centres[lane] += centre;
                  });
    Offsets offsets;
    for (int lane = 0; lane < kMostLanes; ++lane) offsets[lane] = static_cast<Real>(-centres[lane]);
    return offsets;
  }

  Offsets fill_table(const Bundle& bundle, const Directions& directions, Real* table) const {
    std::fill_n(table, x_.n_features * bundle.lanes(), Real{0});
    return rewrite_table(bundle, table,
                         [&](int problem, Index j, Real) { return directions[problem][j]; });
  }

  // From Σ r x to the direction in the units of X: the scale applies twice.
  Offsets scale_table(const Bundle& bundle, Real* table) const {
    const Scaling* shared = roster_.scalings[bundle.problems[0]];
    const bool one_scaling = std::all_of(bundle.problems.begin(), bundle.problems.end(),
                                         [&](int k) { return roster_.scalings[k] == shared; });
    if (!one_scaling || bundle.lanes() != kMostLanes) {
      return rewrite_table(bundle, table, [&](int problem, Index j, Real sum) {
        return sum * roster_.scalings[problem]->scale[j];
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
  simd::CsrArrays<In, I> csr_;
  const Roster<Real>& roster_;
  Workers& workers_;
  std::vector<Buffer<Real>> tables_;
};

template <class In, class I>
std::unique_ptr<Passes<simd::RealFor<In>>> make_typed(const MatrixView& x,
                                                      simd::CsrArrays<In, I> csr,
                                                      const Roster<simd::RealFor<In>>& roster,
                                                      Workers& workers) {
  return std::make_unique<CsrPasses<In, I>>(x, csr, roster, workers);
}

}  // namespace

template <class Real>
std::unique_ptr<Passes<Real>> make_csr_passes(const MatrixView& x, const Roster<Real>& roster,
                                              Workers& workers) {
  const auto make = [&](auto csr) { return make_typed(x, csr, roster, workers); };
  if constexpr (std::is_same_v<Real, float>) {
    if (x.scalar == Scalar::uint8)
      return with_csr(x, static_cast<const std::uint8_t*>(x.values), make);
  }
  return with_csr(x, static_cast<const Real*>(x.values), make);
}

template std::unique_ptr<Passes<float>> make_csr_passes(const MatrixView&, const Roster<float>&,
                                                        Workers&);
template std::unique_ptr<Passes<double>> make_csr_passes(const MatrixView&, const Roster<double>&,
                                                         Workers&);

}  // namespace centroda::detail
