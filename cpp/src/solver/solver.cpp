// Runs the descents of a batch's problems side by side, so that they share every call on the rows.

#include <optional>

#include "matrix/typed.hpp"
#include "solver/descent.hpp"

namespace centroda::detail {
namespace {

template <class Real>
class LbfgsRule final : public Rule {
 public:
  LbfgsRule(const RuleContext& context, const SolverOptions& options)
      : context_(context), options_(options), scratch_(context.workers.count()) {}

  void start(const Active& active) override {
    descents_.resize(active.size());
    for (const int first : firsts_of(active)) {
      descents_[first] = std::make_unique<Descent<Real>>(context_, options_, first);
    }
    search_lines(active);
    context_.batch.advance(active, for_outputs(active, &Descent<Real>::move));

    const Active warm = those_that(active, &Descent<Real>::is_warm);
    if (warm.empty()) return;
    Directions directions(active.size());
    for (const int first : firsts_of(warm)) descents_[first]->open_warm_line(directions);
    context_.batch.project(warm, directions);
    step(warm, directions);
  }

  void choose_directions(const Active& active, Directions& directions) override {
    renew_centres(those_that(active, &Descent<Real>::wants_centres));
    context_.for_each(firsts_of(active), [&](int first, int worker) {
      descents_[first]->choose_direction(directions, scratch_[worker]);
      if (context_.outcomes[first].stopped) descents_[first].reset();
    });
  }

  void step(const Active& active, const Directions& /*directions*/) override {
    search_lines(active);
    context_.for_each(firsts_of(active), [&](int first, int) {
      descents_[first]->take_step();
      if (context_.outcomes[first].stopped) descents_[first].reset();
    });
    Active going_on;
    for (const int output : active) {
      if (!context_.outcomes[output].stopped) going_on.push_back(output);
    }
    if (going_on.empty()) return;
    context_.batch.advance(going_on, for_outputs(going_on, &Descent<Real>::move));
  }

 private:
  void search_lines(Active searching) {
    while (!searching.empty()) {
      const std::vector<LossSums> sums =
          context_.batch.evaluate(searching, for_outputs(searching, &Descent<Real>::trial));
      const LossSums* next = sums.data();
      searching = those_that(searching, [&](Descent<Real>& descent) {
        return descent.take(std::exchange(next, next + descent.n_outputs()));
      });
    }
  }

  void renew_centres(const Active& asking) {
    if (asking.empty()) return;
    Directions sums(descents_.size());
    context_.batch.advance(asking, for_outputs(asking, &Descent<Real>::move_for_centres));
    context_.batch.accumulate(asking, sums);
    for (const int first : firsts_of(asking)) descents_[first]->take_centres(sums);
  }

  // Each problem's first output.
  Active firsts_of(const Active& outputs) const {
    Active firsts;
    for (std::size_t at = 0; at < outputs.size(); at += context_.outputs[outputs[at]].n_outputs) {
      firsts.push_back(outputs[at]);
    }
    return firsts;
  }

  // The outputs of the problems that pass a test.
  template <class Test>
  Active those_that(const Active& outputs, Test test) {
    Active passed;
    for (const int first : firsts_of(outputs)) {
      if (!std::invoke(test, *descents_[first])) continue;
      for (int k = 0; k < descents_[first]->n_outputs(); ++k) passed.push_back(first + k);
    }
    return passed;
  }

  template <class T>
  std::vector<T> for_outputs(const Active& outputs, T (Descent<Real>::*get)(int) const) const {
    std::vector<T> values;
    values.reserve(outputs.size());
    for (const int first : firsts_of(outputs)) {
      const Descent<Real>& descent = *descents_[first];
      for (int k = 0; k < descent.n_outputs(); ++k) values.push_back((descent.*get)(k));
    }
    return values;
  }

  RuleContext context_;
  SolverOptions options_;
  std::vector<std::unique_ptr<Descent<Real>>> descents_;  // by their first outputs, until they stop
  std::vector<typename Descent<Real>::Scratch> scratch_;
};

}  // namespace

// Beside its pairs, an output has a point, a line, the bound's centre, a sum of rows and a result.
// One of several has a centre and a sum for it too, and a share of the scratch.
Method lbfgs_method(SolverOptions options, Scalar scalar) {
  return with_real(scalar, [&](auto real) {
    using Real = decltype(real);
    return Method{
        [options](const RuleContext& context) -> std::unique_ptr<Rule> {
          return std::make_unique<LbfgsRule<Real>>(context, options);
        },
        [](int n_outputs) { return Lbfgs<Real>(n_outputs).footprint() + (n_outputs > 1 ? 8 : 5); },
        0, options.max_iter, options.tol};
  });
}

}  // namespace centroda::detail
