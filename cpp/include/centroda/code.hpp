#pragma once

#include <cstdint>
#include <vector>

#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

/// Which classes are positive and negative in each problem: a sparse matrix of classes by
/// problems, stored by column. Problem k has the entries [offsets[k], offsets[k + 1]).
struct Code {
  int n_classes = 0;
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> classes;  ///< Rising within a problem.
  std::vector<std::int8_t> signs;     ///< +1 or -1.

  Index n_problems() const { return static_cast<Index>(offsets.size()) - 1; }

  /// The pairs (a, b), a < b, with b positive.
  CENTRODA_EXPORT static Code one_vs_one(int n_classes);
  /// Each class against the others. Two classes need only one problem.
  CENTRODA_EXPORT static Code one_vs_rest(int n_classes);
  /// From a row-major matrix of +1, -1 and 0 (left out).
  CENTRODA_EXPORT static Code from_matrix(const std::int8_t* entries, int n_classes,
                                          Index n_problems);
};

/// Throws std::invalid_argument unless the arrays are consistent, each problem has both signs and
/// the rows of the classes all differ.
CENTRODA_EXPORT void check(const Code& code);

}  // namespace centroda
