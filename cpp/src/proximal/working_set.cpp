#include "proximal/working_set.hpp"

#include <algorithm>

namespace centroda::detail {

Features WorkingSet::features() const {
  Features all(numbers_.size());
  for (Index entry = 0; entry < size(); ++entry)
    all[entry] = static_cast<std::int32_t>(feature(entry));
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

void WorkingSet::take_groups(std::vector<Index> groups) {
  std::sort(groups.begin(), groups.end());
  numbers_.clear();
  for (const Index group : groups) {
    for (Index i = 0; i < width_; ++i) numbers_.push_back(group * width_ + i);
  }
}

Vector WorkingSet::carried(const Vector& values, const WorkingSet& from) const {
  const Index n_biases = values.size() - from.size();
  Vector result = Vector::Zero(size() + n_biases);
  for (Index entry = 0, other = 0; entry < size(); ++entry) {
    while (other < from.size() && from.numbers_[other] < numbers_[entry]) ++other;
    if (other < from.size() && from.numbers_[other] == numbers_[entry])
      result[entry] = values[other];
  }
  result.tail(n_biases) = values.tail(n_biases);
  return result;
}

std::vector<Index> WorkingSet::places_in(const Features& features, Index stride) const {
  std::vector<Index> places(numbers_.size());
  for (Index entry = 0, place = 0; entry < size(); ++entry) {
    while (features[place] < feature(entry)) ++place;
    places[entry] = output(entry) * stride + place;
  }
  return places;
}

void WorkingSet::look_through(const Features& focus) {
  focus_size_ = static_cast<Index>(focus.size());
  places_ = places_in(focus, 0);
}

void WorkingSet::gather(const Vector* directions, double factor, Vector& values) const {
  for (Index entry = 0; entry < size(); ++entry)
    values[entry] = factor * directions[output(entry)][places_[entry]];
}

void WorkingSet::scatter(const Vector& values, Vector* directions) const {
  for (int k = 0; k < n_outputs_; ++k) directions[k].setZero(focus_size_);
  for (Index entry = 0; entry < size(); ++entry)
    directions[output(entry)][places_[entry]] = values[entry];
}

}  // namespace centroda::detail
