// Runs the descents of a batch's problems side by side, so that they share every call on the rows.

#include "solver/descent.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class LbfgsRule final : public Rule {
 public:
  LbfgsRule(const RuleContext& context, const SolverOptions& options)
      : context_(context),
        options_(options),
        descents_(context.outputs.size()),
        scratch_(context.workers.count()) {}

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
  static constexpr Index kFewSteps = 256;  // outputs in a task, where each takes a few operations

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

  void search_lines(Active searching) {
    while (!searching.empty()) {
      const auto sums =
          context_.batch.evaluate(searching, collect(searching, &Descent<Real>::trial));
      searching = those_that(searching, kFewSteps, [&](int first, Index slot, int /*worker*/) {
        return descents_[first]->take(&sums[slot]);
      });
    }
  }

  void advance(const Active& outputs, Move (Descent<Real>::*get)(int) const) {
    if (!outputs.empty()) context_.batch.advance(outputs, collect(outputs, get));
  }

  bool goes_on(int first) {
    if (context_.outcomes[first].stopped) descents_[first].reset();
    return descents_[first] != nullptr;
  }

  // Runs test(first output, its slot, worker) for each problem in parallel, with at least `least`
  // outputs in a task. Returns the outputs of the problems that pass.
  Active those_that(Active outputs, Index least, const std::function<bool(int, Index, int)>& test) {
    const auto size = static_cast<Index>(outputs.size());
    std::vector<char> passed(size);
    context_.workers.for_parts(size, std::max(least, size / 256), [&](Interval part, int worker) {
      for (Index slot = part.begin; slot < part.end; ++slot) {
        const Output& output = context_.outputs[outputs[slot]];
        if (output.n_outputs > 1 && output.column > 0) continue;
        std::fill_n(&passed[slot], output.n_outputs, test(outputs[slot], slot, worker));
      }
    });
    Index kept = 0;
    for (Index slot = 0; slot < size; ++slot) {
      if (passed[slot]) outputs[kept++] = outputs[slot];
    }
    outputs.resize(kept);
    return outputs;
  }

  template <class T>
  std::vector<T> collect(const Active& outputs, T (Descent<Real>::*get)(int) const) {
    std::vector<T> values(outputs.size());
    those_that(outputs, kFewSteps, [&](int first, Index slot, int /*worker*/) {
      const int n_outputs = context_.outputs[first].n_outputs;
      for (int k = 0; k < n_outputs; ++k) values[slot + k] = (*descents_[first].*get)(k);
      return true;
    });
    return values;
  }

  RuleContext context_;
  SolverOptions options_;
  std::vector<std::unique_ptr<Descent<Real>>> descents_;  // by their first outputs, until they stop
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
