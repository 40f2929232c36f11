#include "lfda/classes.hpp"

#include <algorithm>

#include "prepare/labels.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail::lfda {

Classes::Classes(const std::int32_t* row_labels, Index n_rows) : labels(row_labels) {
  if (n_rows == 0) refuse("X has no rows.");
  if (labels == nullptr) refuse("The labels are null.");
  const auto [least, most] = std::minmax_element(labels, labels + n_rows);
  if (*least < 0 || *most >= n_rows) {
    refuse("The labels run from ", *least, " to ", *most, " over ", n_rows,
           " rows. Number the classes from 0, with none left out.");
  }
  if (*least == *most) refuse("The labels hold only one class. LFDA needs two or more.");
  Partition sorted = partition_by_class(*most + 1, {labels, n_rows});
  order.swap(sorted.rows), offsets.swap(sorted.starts);
  for (Index c = 0; c < count(); ++c) {
    if (size(c) == 0)
      refuse("Class ", c, " has no rows. Number the classes from 0, with none left out.");
  }
}

Index Classes::largest() const {
  Index most = 0;
  for (Index c = 0; c < count(); ++c) most = std::max(most, size(c));
  return most;
}

std::vector<Index> Classes::sample(Index wanted, Index spacing) const {
  const Index share = ceil_div(wanted, count());
  std::vector<Index> positions;
  for (Index c = 0; c < count(); ++c) {
    const Index taken = size(c) > 1 ? std::min(share, ceil_div(size(c), spacing)) : 0;
    for (Index i = 0; i < taken; ++i) positions.push_back(offsets[c] + i * size(c) / taken);
  }
  return thinned(positions, *this);
}

std::vector<Index> thinned(const std::vector<Index>& positions, const Classes& classes) {
  constexpr Index kMostScores = 1 << 20, kLeastRows = 250;
  const auto given = static_cast<Index>(positions.size());
  std::vector<Index> kept(std::min(given, std::max(kMostScores / classes.count(), kLeastRows)));
  const auto count = static_cast<Index>(kept.size());
  for (Index i = 0; i < count; ++i) kept[i] = positions[i * given / count];
  return kept;
}

// A task owns some features, so that each sum runs in the order of the rows.
Dense<double> class_means(const Rows& rows, const Classes& classes, Workers& workers) {
  constexpr Index kBand = 32, kStripe = 1 << 13;
  const Index n_rows = rows.x.n_rows, n_features = rows.x.n_features;
  const Index width = std::clamp<Index>(ceil_div(n_features, workers.count()), 64, 1024);
  Dense<double> sums = Dense<double>::Zero(n_features, classes.count());
  for (Index first = 0; first < n_rows; first += kStripe) {
    const Index last = std::min(first + kStripe, n_rows);
    workers.for_parts(n_features, width, [&](Interval features, int) {
      Dense<double> band(features.size(), kBand);
      for (Index top = first; top < last; top += kBand) {
        const Index bottom = std::min(top + kBand, last);
        rows.copy({{top, bottom}}, features, nullptr, band.data(), band.rows());
        for (Index row = top; row < bottom; ++row) {
          sums.col(classes.labels[row]).segment(features.begin, band.rows()) += band.col(row - top);
        }
      }
    });
  }
  for (Index c = 0; c < classes.count(); ++c) sums.col(c) /= static_cast<double>(classes.size(c));
  return sums;
}

// Equal means are also close along any one direction, so only neighbours along it are compared.
std::optional<std::pair<std::int32_t, std::int32_t>> find_equal_means(const Dense<double>& means) {
  constexpr double kRounding = 1e-7;
  const Eigen::VectorXd direction =
      Values<double>::LinSpaced(means.rows(), 1, static_cast<double>(means.rows()))
          .square()
          .sin()
          .matrix()
          .normalized();
  std::vector<std::pair<double, std::int32_t>> along(means.cols());
  for (std::int32_t c = 0; c < means.cols(); ++c) along[c] = {means.col(c).dot(direction), c};
  std::sort(along.begin(), along.end());
  for (auto a = along.begin(); a != along.end(); ++a) {
    for (auto b = a + 1; b != along.end() && b->first - a->first <= kRounding; ++b) {
      if ((means.col(a->second) - means.col(b->second)).norm() <= kRounding) {
        return std::minmax(a->second, b->second);
      }
    }
  }
  return std::nullopt;
}

}  // namespace centroda::detail::lfda
