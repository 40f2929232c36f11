// The rule that runs a batch's descents by L-BFGS.

#include "solver/descent.hpp"
#include "solver/descents_rule.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class LbfgsRule final : public DescentsRule<Descent<Real>> {
  using Base = DescentsRule<Descent<Real>>;
  using Base::advance, Base::context_, Base::descents_, Base::kFewSteps, Base::search_lines,
      Base::those_that;

 public:
  LbfgsRule(const RuleContext& context, const SolverOptions& options)
      : Base(context), options_(options), scratch_(context.workers.count()) {}

  void start(const Active& active) override {
    const Active warm = those_that(active, kFewSteps, [&](int first, auto...) {
      descents_[first] = std::make_unique<Descent<Real>>(context_, options_, first);
      return descents_[first]->is_warm();
    });
    search_lines(active);
    advance(active, &Descent<Real>::move);
    if (warm.empty()) return;

    Directions directions(active.size());
    const Active asking = those_that(
        warm, kFewSteps, [&](int first, auto...) { return descents_[first]->needs_centroids(); });
    if (!asking.empty()) context_.batch.accumulate(asking, directions);
    those_that(warm, 1, [&](int first, auto...) {
      descents_[first]->open_warm_line(directions);
      return true;
    });
    context_.batch.project(warm, directions);
    step(warm, directions);
  }

  void choose_directions(const Active& active, Directions& directions) override {
    renew_hessians(active);
    const Active asking = those_that(active, kFewSteps, [&](int first, auto...) {
      return context_.outputs[first].n_outputs > 1 && descents_[first]->wants_centres();
    });
    Directions centres(asking.empty() ? 0 : directions.size());
    advance(asking, &Descent<Real>::move_for_centres);
    if (!asking.empty()) context_.batch.accumulate(asking, centres);
    those_that(active, 1, [&](int first, Index /*slot*/, int worker) {
      if (!asking.empty() && centres[first].size() > 0) descents_[first]->take_centres(centres);
      descents_[first]->choose_direction(directions, scratch_[worker]);
      return goes_on(first);
    });
  }

  void step(const Active& active, const Directions& directions) override {
    search_lines(active);
    const Active going_on = those_that(active, 1, [&](int first, auto...) {
      descents_[first]->take_step(directions);
      return goes_on(first);
    });
    advance(going_on, &Descent<Real>::move);
  }

 private:
  // Those that find no room go on without, until others have stopped.
  void renew_hessians(const Active& active) {
    if (context_.batch.is_rounded()) return;
    Index room = context_.workers.budget.offer(Use::scratch);
    const auto bytes = [](const Descent<Real>& own) { return 8 * own.unknowns() * own.unknowns(); };
    for (const int first : active) {
      if (descents_[first] && descents_[first]->has_hessian()) room -= bytes(*descents_[first]);
    }
    for (const int first : active) {
      Descent<Real>* own = descents_[first].get();
      if (own == nullptr || !own->wants_hessian()) continue;
      const Index needed = own->has_hessian() ? 0 : bytes(*own);
      if (needed > room) continue;
      room -= needed;
      own->take_hessian();
    }
  }

  bool goes_on(int first) {
    if (context_.outcomes[first].stopped) descents_[first].reset();
    return descents_[first] != nullptr;
  }

  SolverOptions options_;
  std::vector<typename Descent<Real>::Scratch> scratch_;
};

}  // namespace

// Beside its pairs, an output has a point, a line and the bound's centre, and shares some scratch.
// One of several also has a sum of rows, a result, a centroid, and a centre with its sum.
Method lbfgs_method(SolverOptions options) {
  const auto make_rule = [options](const RuleContext& context) -> std::unique_ptr<Rule> {
    if (context.batch.is_in_floats()) return std::make_unique<LbfgsRule<float>>(context, options);
    return std::make_unique<LbfgsRule<double>>(context, options);
  };
  const auto directions = [](int n_outputs, Index real_bytes) {
    return (most_pairs(n_outputs) + 1) * static_cast<int>(real_bytes) / 4 + (n_outputs > 1 ? 9 : 4);
  };
  const auto run = [options](const Problems& problems, SweptRows& rows, const Report& report) {
    run_sweeps(problems, options, rows, report);
  };
  return {make_rule, directions, 0, options.max_iter, options.tol, run};
}

}  // namespace centroda::detail
