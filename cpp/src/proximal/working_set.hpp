#pragma once

#include <vector>

#include "backend/batch.hpp"

namespace centroda::detail {

// The coefficients that a descent may move. That of feature j and output k has the number
// j · n_outputs + k, so each group of the penalty is a run of `width` numbers.
class WorkingSet {
 public:
  WorkingSet(int n_outputs, Index width) : n_outputs_(n_outputs), width_(width) {}

  Index size() const { return static_cast<Index>(numbers_.size()); }
  Index feature(Index entry) const { return numbers_[entry] / n_outputs_; }
  int output(Index entry) const { return static_cast<int>(numbers_[entry] % n_outputs_); }
  Index group(Index entry) const { return numbers_[entry] / width_; }
  Features features() const;

  // In any order.
  void take_groups(std::vector<Index> groups);
  // Each entry's place in a vector that has `features` for each output in turn, at this stride.
  std::vector<Index> places_in(const Features& features, Index stride) const;

  // A vector over another set's entries, and then some biases, as one over these. New entries are
  // 0.
  Vector carried(const Vector& values, const WorkingSet& from) const;

  // Between a vector over the entries and the directions of a problem, over the features in
  // `focus`.
  void look_through(const Features& focus);
  void gather(const Vector* directions, double factor, Vector& values) const;
  void scatter(const Vector& values, Vector* directions) const;

 private:
  int n_outputs_;
  Index width_, focus_size_ = 0;
  std::vector<Index> numbers_;  // rising
  std::vector<Index> places_;   // in the focus
};

}  // namespace centroda::detail
