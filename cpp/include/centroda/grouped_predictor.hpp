#pragma once

// The predictors of Python's GroupedClassifier, which has a model for each group of rows.

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "centroda/predictor.hpp"

namespace centroda {

/// ModelFile::grouped_predictor gives one. Finding a group allocates nothing, any number of threads
/// may use it at once, and copies share the models. The rows have only the features, and no key.
///
/// A key has a text for each of the columns that `by` named, such as "north", "17" or "2024-03-01".
class GroupedPredictor {
 public:
  // There is no move, so none is ever empty.
  GroupedPredictor(const GroupedPredictor&) = default;
  GroupedPredictor& operator=(const GroupedPredictor&) = default;

  /// The names of the key's columns, or their positions if they had none.
  CENTRODA_EXPORT const std::vector<std::string>& by() const;
  /// The keys of the groups that have a model, sorted as text.
  CENTRODA_EXPORT const std::vector<std::vector<std::string>>& keys() const;

  /// The model of all rows.
  CENTRODA_EXPORT const Predictor& pooled() const;

  /// The group's model, or null if it has none. Throws std::invalid_argument unless there is a part
  /// for each of by().
  CENTRODA_EXPORT const Predictor* find(const std::string_view* parts, std::size_t n_parts) const;

  /// The group's model, or the pooled one if it has none.
  const Predictor& of(std::initializer_list<std::string_view> key) const {
    const Predictor* own = find(key.begin(), key.size());
    return own != nullptr ? *own : pooled();
  }
  const Predictor& of(std::string_view key) const { return of({key}); }

 private:
  friend class ModelFile;
  struct State;

  explicit GroupedPredictor(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace centroda
