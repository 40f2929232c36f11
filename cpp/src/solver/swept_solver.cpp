// Runs the descents of one model's problems side by side, so that they share every sweep and one
// sample of the rows.

#include <cmath>

#include "solver/swept_descent.hpp"

namespace centroda::detail {
namespace {

using Descents = std::vector<SweptDescent*>;

class SweptSolver {
 public:
  SweptSolver(const Problems& problems, const SolverOptions& options, SweptRows& rows)
      : problems_(problems),
        options_(options),
        rows_(rows),
        n_rows_(as_array(problems.stats(0).class_rows).sum()),
        count_(sample_count(problems.backend.shape, problems.stats(0))) {
    const int most_pairs = hold_memory(), step = problems.outputs[0].n_outputs;
    const std::vector<double> class_sums = rows.class_sums();
    descents_.resize(problems.outputs.size() / step);
    problems.workers.parallel_for(static_cast<Index>(descents_.size()), [&](Index index, int) {
      descents_[index] = std::make_unique<SweptDescent>(
          problems, options, static_cast<int>(index) * step, rows.noise, most_pairs, class_sums);
    });
    take_directions();
  }

  void run(const Report& report) {
    const auto goes_on = [](const SweptDescent& own) { return !own.has_stopped(); };
    for (int iteration = 0; true; ++iteration) {
      Descents active = those_that(goes_on);
      if (active.empty()) return;
      report(share_done(iteration, options_.max_iter, active.size(), descents_.size()));
      const Descents sampled = those_that([](auto& own) { return own.wants_sample(); });
      if (!sampled.empty()) step_on_sample(sampled, iteration);

      for_each(active, [](SweptDescent& own, Index) { own.open_line(); });
      active = those_that(goes_on);
      rows_.forget_doubts();
      for (Descents searching = active; !searching.empty();)
        searching = sweep(rows_, searching, !sample_);
      if (iteration > 0) judge_sample(sampled);
      for_each(active, [](SweptDescent& own, Index) { own.take_step(); });
    }
  }

 private:
  // Returns the pairs that there is room for, each of which is two vectors of floats.
  int hold_memory() {
    Budget& budget = problems_.workers.budget;
    const Index bytes =
        8 * static_cast<Index>(problems_.outputs.size()) * problems_.backend.shape.n_features;
    const Index pairs =
        std::clamp<Index>(budget.offer(Use::batch) / 2 / bytes - SweptDescent::kVectors,
                          threshold::kFewPairs, threshold::kMostPairs);
    memory_ = budget.hold(Use::batch, (pairs + SweptDescent::kVectors) * bytes);
    return static_cast<int>(pairs);
  }

  // Curvature blocks pay only where a class has more rows than a block would take.
  void take_directions() {
    const Spectrum* spectrum = descents_[0]->spectrum();
    const Index width = problems_.backend.shape.n_features;
    if (spectrum == nullptr ||
        n_rows_ / problems_.stats(0).n_classes() <
            threshold::kRowsOfABlock * static_cast<double>(spectrum->rank())) {
      return;
    }
    directions_.resize(spectrum->rank() * width);
    for (Index i = 0; i < spectrum->rank(); ++i)
      std::copy_n(spectrum->direction(i), width, &directions_[i * width]);
  }

  // A first sample that is far too small for the model only finds the length of the first line.
  void step_on_sample(Descents some, int iteration) {
    const double count =
        iteration > 0 ? count_ : std::min(count_, threshold::kFirstSample * n_rows_);
    if (!sample_ || !sample_->is_copied || iteration == 1 || fallen_ > threshold::kStaleSample) {
      sample_.reset();
      const SampleSize size =
          rows_.choose(outputs_of(some), std::min(count, rows_.most_count), iteration);
      share_ = size.work / size.work_of_all;
      if (share_ > 0 && share_ < threshold::kMostSampled) sample_ = rows_.take_chosen();
      fallen_ = 0;
    }
    if (!sample_) return;
    const bool is_thin = count < count_ / 2;
    for (SweptDescent* own : some) own->enter_sample();
    for (int done = 0; done <= (is_thin ? n_sweeps_ / 2 : n_sweeps_) && !some.empty(); ++done)
      some = sweep(*sample_, some, !is_thin);
  }

  // By how well the sample foretold the lines.
  void judge_sample(const Descents& some) {
    double promised = 0, gained = 0;
    for (const SweptDescent* own : some) {
      if (own->promised() > 0) promised += own->promised(), gained += own->gained();
    }
    if (gained > threshold::kGoodShare * promised) {
      fallen_ += gained / static_cast<double>(some.size());
      n_sweeps_ = std::min(1.5 * n_sweeps_, threshold::kMostSampleWork / share_);
      return;
    }
    fallen_ = 1;
    if (gained < threshold::kPoorShare * promised) {
      count_ *= 1.5;
      n_sweeps_ = std::max(n_sweeps_, threshold::kSampleSweeps) / 2;
    }
  }

  // Returns those that want another.
  Descents sweep(Sweeps& rows, const Descents& some, bool may_centre) {
    const bool with_centres = may_centre && std::any_of(some.begin(), some.end(),
                                                        std::mem_fn(&SweptDescent::wants_centres));
    const Index n_outputs = some[0]->n_outputs(), width = problems_.backend.shape.n_features;
    std::vector<Probe> probes(some.size() * n_outputs);
    for_each(some, [&](auto& own, Index at) { own.aim(&probes[at * n_outputs], with_centres); });
    DoubtfulRows drawn;
    for (Index at = 0; with_centres && at < directions_.size(); at += width)
      drawn.directions.push_back(&directions_[at]);
    drawn.count = threshold::kRowsOfABlock *
                  static_cast<double>(drawn.directions.size() * problems_.outputs.size());
    const std::vector<LossSums> sums =
        rows.sweep(outputs_of(some), probes, drawn.directions.empty() ? nullptr : &drawn);
    Descents going_on(some.size());
    for_each(some, [&](SweptDescent& own, Index at) {
      if (own.take(sums, drawn, at * n_outputs)) going_on[at] = &own;
    });
    going_on.erase(std::remove(going_on.begin(), going_on.end(), nullptr), going_on.end());
    return going_on;
  }

  static Active outputs_of(const Descents& some) {
    Active outputs;
    for (const SweptDescent* own : some) {
      for (int k = 0; k < own->n_outputs(); ++k) outputs.push_back(own->first() + k);
    }
    return outputs;
  }

  template <class Test>
  Descents those_that(Test test) const {
    Descents some;
    for (const auto& own : descents_) {
      if (test(*own)) some.push_back(own.get());
    }
    return some;
  }

  // A single descent runs on the calling thread, so it may have parallel loops of its own.
  template <class Body>
  void for_each(const Descents& some, Body body) const {
    problems_.workers.parallel_for(static_cast<Index>(some.size()),
                                   [&](Index at, int) { body(*some[at], at); });
  }

  const Problems& problems_;
  const SolverOptions& options_;
  SweptRows& rows_;
  double n_rows_;
  Budget::Hold memory_;
  std::vector<std::unique_ptr<SweptDescent>> descents_;
  Vector directions_;  // of the spectrum, if there are to be curvature blocks

  std::unique_ptr<Sweeps> sample_;
  double count_, n_sweeps_ = threshold::kSampleSweeps;
  double share_ = 1;   // of the work of all rows
  double fallen_ = 0;  // the objective's fall since the sample was drawn, or 1 if it served badly
};

}  // namespace

// A sparse row tells of few features, but also shares few with other rows.
double sample_count(const Shape& shape, const TargetStats& stats) {
  const double unknowns =
      std::sqrt(shape.density) * static_cast<double>(shape.n_features * stats.n_classes());
  return threshold::kMostSampled * std::sqrt(as_array(stats.class_rows).sum() * unknowns);
}

void run_sweeps(const Problems& problems, const SolverOptions& options, SweptRows& rows,
                const Report& report) {
  SweptSolver(problems, options, rows).run(report);
}

}  // namespace centroda::detail
