#pragma once

// Stratified folds that depend on what the rows are, and not on their order.
//
// A row's rank is its place in its class by distance from the mean. Copies share a rank, so a row
// is never held out while its copy trains, and a weight of 2 is exactly as two copies. Each class
// deals its ranks to the folds in turn.

#include <cstdint>
#include <vector>

#include "backend/targets.hpp"

namespace centroda::detail {

// The labels, with -1 for rows of weight 0.
std::vector<std::int32_t> labels_in_use(const Target& target, Index n_rows);

// From the squared lengths of the normalised rows. A class's only rank is -1: in no fold.
std::vector<std::int32_t> rank_by_length(const std::vector<std::int32_t>& labels,
                                         const std::vector<double>& lengths);

// Ranks that keep groups of rows whole, and are dealt without regard to the class. The groups of
// the rarest class come first. Where a fold could hold all of a class, one of its groups is in
// none.
std::vector<std::int32_t> rank_groups(const std::vector<std::int32_t>& labels, int n_classes,
                                      const std::int32_t* groups);

// The number of ranks of the class that has most.
Index most_ranks(const std::vector<std::int32_t>& ranks);

// labels_in_use, with -1 also on the other side of the fold's boundary, if there is a fold.
std::vector<std::int32_t> labels_of_part(const TargetRows& target, Index n_rows, Fold fold,
                                         bool inside_fold, std::uint32_t seed);

}  // namespace centroda::detail
