// An iteration of the lockstep is one round of each descent. Its first sum of rows is over all
// features, and all the other passes are over those that some descent works on.

#include "proximal/proximal_descent.hpp"
#include "solver/descents_rule.hpp"

namespace centroda::detail {
namespace {

class ProximalRule final : public DescentsRule<ProximalDescent> {
 public:
  ProximalRule(const RuleContext& context, const SolverOptions& options, bool by_features)
      : DescentsRule(context), options_(options), by_features_(by_features) {}

  void start(const Active& active) override {
    const Batch& batch = context_.batch;
    those_that(active, 1, [&](int first, auto...) {
      const BySide<double> weights = batch.is_in_floats()
                                         ? batch.vectors<float>(first).side_weights
                                         : batch.vectors<double>(first).side_weights;
      descents_[first] =
          std::make_unique<ProximalDescent>(context_, options_, first, weights, by_features_);
      return true;
    });
    search_lines(active);
    advance(active, &ProximalDescent::move);
    const Active warm = those_that(
        active, kFewSteps, [&](int first, auto...) { return descents_[first]->leave_zero(); });
    if (warm.empty()) return;
    Directions directions(active.size());
    focus_on(warm);
    write_lines(warm, directions);
    context_.batch.project(warm, directions);
    step(warm, directions);
  }

  void choose_directions(const Active& active, Directions& directions) override {
    const Active going_on = those_that(active, 1, [&](int first, auto...) {
      descents_[first]->check(directions);
      if (descents_[first]->has_stopped()) descents_[first].reset();
      return descents_[first] != nullptr;
    });
    if (going_on.empty()) return;
    focus_on(going_on);
    choose_lines(going_on, directions);
  }

  void step(const Active& active, const Directions& /*directions*/) override {
    Directions directions(context_.outputs.size());
    for (Active stepping = active; !stepping.empty();) {
      search_lines(stepping);
      advance(stepping, &ProximalDescent::move);
      context_.batch.accumulate(stepping, directions);
      stepping = those_that(
          stepping, 1, [&](int first, auto...) { return descents_[first]->take_step(directions); });
      choose_lines(stepping, directions);
      if (!stepping.empty()) context_.batch.project(stepping, directions);
    }
    context_.batch.focus({});
  }

 private:
  // The focus must not be empty, which would mean all features.
  void focus_on(const Active& active) {
    std::vector<char> is_used(context_.backend.shape.n_features);
    for (const int first : active) {
      if (!descents_[first]) continue;
      for (const std::int32_t feature : descents_[first]->features()) is_used[feature] = 1;
    }
    Features focus;
    for (std::int32_t feature = 0; feature < static_cast<Index>(is_used.size()); ++feature) {
      if (is_used[feature] != 0) focus.push_back(feature);
    }
    if (focus.empty()) focus.push_back(0);
    context_.batch.focus(focus);
    those_that(active, kFewSteps, [&](int first, auto...) {
      descents_[first]->look_through(focus);
      return true;
    });
  }

  // A Hessian is a pass, which only the calling thread may make.
  void choose_lines(const Active& active, Directions& directions) {
    const Active waiting = those_that(active, 1, [&](int first, auto...) {
      if (descents_[first]->wants_hessian()) return true;
      descents_[first]->choose_line();
      return false;
    });
    for (const int first : waiting) {
      if (descents_[first]) descents_[first]->choose_line();
    }
    write_lines(active, directions);
  }

  void write_lines(const Active& active, Directions& directions) {
    those_that(active, 1, [&](int first, auto...) {
      descents_[first]->write_line(directions);
      return true;
    });
  }

  SolverOptions options_;
  bool by_features_;
};

}  // namespace

// If its set has every feature, an output holds its pairs and a dozen vectors between steps.
Method proximal_method(SolverOptions options, bool by_features) {
  const auto make_rule = [=](const RuleContext& context) -> std::unique_ptr<Rule> {
    return std::make_unique<ProximalRule>(context, options, by_features);
  };
  const auto directions = [](int /*n_outputs*/, Index /*real_bytes*/) {
    return 2 * threshold::kProximalPairs + 12;
  };
  return {make_rule, directions, 0, options.max_iter, options.tol, {}, true};
}

}  // namespace centroda::detail
