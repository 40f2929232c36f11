#pragma once

#include "solver/descent_state.hpp"
#include "solver/preconditioner.hpp"
#include "solver/wolfe_search.hpp"

namespace centroda::detail {

// A descent by sweeps. Each iteration is a line that is searched on all rows. That line is the sum
// of some steps of L-BFGS on a sample, whose loss has a linear term added that gives it the value
// and the gradient of the whole loss at the line's start (Shamir, Srebro and Zhang, 2014,
// "Communication-efficient distributed optimization using an approximate Newton-type method").
// The first sample has no such term. Without a sample, the line is one step of L-BFGS.
class SweptDescent : public DescentState {
 public:
  // The vectors of doubles that it holds for each output, beside its pairs.
  static constexpr int kVectors = 14;

  // From Sweeps::class_sums.
  SweptDescent(const Problems& problems, const SolverOptions& options, int first, double noise,
               int most_pairs, const std::vector<double>& class_sums);

  int first() const { return first_; }
  int n_outputs() const { return n_outputs_; }
  const Spectrum* spectrum() const { return preconditioner_.spectrum(); }
  bool has_stopped() const { return outcome(0).stopped; }
  // Not with a warm start ahead, nor once only the last gain keeps it from stopping.
  bool wants_sample() const { return is_stiff_ && !has_stopped() && !has_line_ && !is_shown_near_; }
  // The curvature changes ever more slowly, so the preconditioner is renewed ever more rarely.
  bool wants_centres() const {
    return 2 * centred_at_ <= n_lines_ && n_lines_ + !is_starting() > 1;
  }

  // The sweeps that follow are of a sample, and the first is at the point itself.
  void enter_sample() { stage_ = Stage::entering_sample; }
  // Those that follow are of all rows, along the line to where the sample has led, if anywhere.
  // It may stop instead.
  void open_line();
  // Where the next sweep is to be.
  void aim(Probe* probes, bool with_centres);
  // Takes what it found, from `slot` on, and returns whether it wants another of the same rows.
  bool take(const std::vector<LossSums>& sums, const DoubtfulRows& drawn, Index slot);
  // Moves to where the search on all rows ended, and stops if that is the end.
  void take_step();

  // What the sample promised of the line, and what its end gained, as shares of the objective.
  double promised() const { return promised_; }
  double gained() const { return gained_; }

 private:
  // A point, with the objective there and its gradient, negated.
  struct Position {
    Vector point, descent;
    double value = 0;
  };
  enum class Stage { entering_sample, on_sample, on_all_rows };

  bool is_starting() const { return objectives_.size() == 1; }
  double all_gained() const { return objectives_.front() - objectives_.back(); }
  double allowance() const;
  bool bound_is_close() const;
  double lambda() const;
  void take_centroids(const std::vector<double>& class_sums);
  void set_first_line();
  void measure_doubts();
  void finish_trial();
  void renew_preconditioner(const DoubtfulRows& drawn, Index slot);
  bool step_on_sample();
  void turn(const Vector& descent);
  bool search_from(const Vector& descent, double value);

  bool is_stiff_;               // enough for samples
  bool is_shown_near_ = false;  // the optimum, by the bound
  Stage stage_ = Stage::on_all_rows;
  Vector descent_;         // at the point
  Position here_, trial_;  // where the steps on a sample have led, and the last sweep
  Vector correction_;      // of the sample's descent
  double offset_ = 0;      // and of its value
  bool has_line_ = false;  // for all rows: a warm start, or the steps on a sample
  WolfeSearch search_;
  double promised_ = 0, gained_ = 0;
  int n_lines_ = 0, centred_at_ = 0;

  Vector centres_, scratch_;
  Lbfgs<float>::Array solved_;
  Preconditioner<float> preconditioner_;
  Lbfgs<float> lbfgs_;
};

}  // namespace centroda::detail
