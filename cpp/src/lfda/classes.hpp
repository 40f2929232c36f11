#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "lfda/blas.hpp"
#include "lfda/rows.hpp"

namespace centroda::detail::lfda {

// The rows of each class.
struct Classes {
  // Refuses labels that are negative, leave a class out or name only one.
  Classes(const std::int32_t* row_labels, Index n_rows);

  Index count() const { return static_cast<Index>(offsets.size()) - 1; }
  Index size(Index c) const { return offsets[c + 1] - offsets[c]; }
  Index largest() const;
  RowRange members(Index c) const { return {{offsets[c], offsets[c + 1]}, order.data()}; }

  // About `wanted` rising positions in `order`, evenly spaced within each class. A class of one row
  // gives none. Any other gives an equal share, or one in `spacing` of its rows if that is less.
  std::vector<Index> sample(Index wanted, Index spacing) const;

  const std::int32_t* labels;
  std::vector<std::int32_t> order;  // the rows, sorted by class
  std::vector<Index> offsets;       // where each class starts in `order`
};

// Evenly spaced positions among these, few enough that their scores for every class are small.
std::vector<Index> thinned(const std::vector<Index>& positions, const Classes& classes);

// A column for each class.
Dense<double> class_means(const Rows& rows, const Classes& classes, Workers& workers);

// Two columns of `means` that are equal up to the rounding of rows of about unit length.
std::optional<std::pair<std::int32_t, std::int32_t>> find_equal_means(const Dense<double>& means);

}  // namespace centroda::detail::lfda
