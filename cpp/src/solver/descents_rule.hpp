#pragma once

#include <algorithm>

#include "solver/rule.hpp"

namespace centroda::detail {

// Runs the descents of a batch's problems side by side, so that they share every call on the rows.
template <class Descent>
class DescentsRule : public Rule {
 protected:
  static constexpr Index kFewSteps = 256;  // outputs in a task, where each takes a few operations

  explicit DescentsRule(const RuleContext& context)
      : context_(context), descents_(context.outputs.size()) {}

  void search_lines(Active searching) {
    while (!searching.empty()) {
      const auto sums = context_.batch.evaluate(searching, collect(searching, &Descent::trial));
      searching = those_that(searching, kFewSteps, [&](int first, Index slot, int /*worker*/) {
        return descents_[first]->take(&sums[slot]);
      });
    }
  }

  void advance(const Active& outputs, Move (Descent::*get)(int) const) {
    if (!outputs.empty()) context_.batch.advance(outputs, collect(outputs, get));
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
  std::vector<T> collect(const Active& outputs, T (Descent::*get)(int) const) {
    std::vector<T> values(outputs.size());
    those_that(outputs, kFewSteps, [&](int first, Index slot, int /*worker*/) {
      const int n_outputs = context_.outputs[first].n_outputs;
      for (int k = 0; k < n_outputs; ++k) values[slot + k] = (*descents_[first].*get)(k);
      return true;
    });
    return values;
  }

  RuleContext context_;
  std::vector<std::unique_ptr<Descent>> descents_;  // by their first outputs, until they stop
};

}  // namespace centroda::detail
