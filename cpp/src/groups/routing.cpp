// Hands each row to its group's model.

#include "groups/members.hpp"
#include "matrix/submatrix.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail {

void route_rows(const MatrixView& x, Groups groups, Index n_outputs, const Execution& execution,
                const GroupVisitor& body) {
  constexpr Index kValuesOfAPiece = 1 << 16, kLeastRows = 24;  // so that it stays in the cache
  const Members members(x, groups);
  const Index row_size = stored_values(x) / std::max<Index>(1, x.n_rows) + n_outputs;
  const Index step = std::max(kLeastRows, kValuesOfAPiece / row_size);
  std::vector<std::pair<int, Indices>> pieces;
  for (int group = 0; group < groups.count; ++group) {
    const Indices rows = members[group];
    for (Index first = 0; first < rows.size; first += step)
      pieces.emplace_back(group, Indices{rows.values + first, std::min(step, rows.size - first)});
  }
  Workers workers(execution, static_cast<double>(x.n_rows * row_size * n_outputs));
  const Execution alone{1, workers.budget.for_small_fit(), {}};
  std::vector<Submatrix> copies(workers.count());
  try {
    workers.parallel_for(static_cast<Index>(pieces.size()), [&](Index index, int worker) {
      const auto& [group, rows] = pieces[index];
      body(group, rows, copies[worker].take(x, &rows, nullptr), alone);
    });
  } catch (const std::invalid_argument&) {
    measure_moments(x, {nullptr}, workers);  // which names a NaN by its row in X, not in a copy
    throw;
  }
}

}  // namespace centroda::detail
