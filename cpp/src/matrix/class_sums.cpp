#include "matrix/class_sums.hpp"

#include <limits>

#include "matrix/arrays.hpp"
#include "matrix/cells.hpp"
#include "matrix/stripes.hpp"

namespace centroda::detail {
namespace {

using ClassTables = std::vector<std::vector<double>>;

void add_sparse_rows(const MatrixView& x, const Target& target, const std::vector<double>& centre,
                     Interval rows, std::vector<double>& table) {
  Cells cells(x);
  std::vector<double> totals(target.n_classes);
  for (Index row = rows.begin; row < rows.end; ++row) {
    const double weight = weight_of(target.weights, row);
    if (weight == 0) continue;
    totals[target.labels[row]] += weight;
    double* sums = &table[target.labels[row] * x.n_features];
    cells.read(row).for_each([&](Index j, double value) { sums[j] += weight * value; });
  }
  for (int c = 0; c < target.n_classes; ++c) {
    as_array(&table[c * x.n_features], x.n_features) -= totals[c] * as_array(centre);
  }
}

// Dense sums take the weights relative to the largest, since their own unit may overflow Real.
double largest_weight(const double* weights, Interval rows) {
  double largest = std::numeric_limits<double>::min();
  for (Index row = rows.begin; row < rows.end; ++row)
    largest = std::max(largest, weight_of(weights, row));
  return largest;
}

// As a product with the rows' weights by class, in which many targets share each value loaded.
template <class Real>
void add_dense_rows(const MatrixView& x, const Target* const* targets,
                    const std::vector<double>& centre, Interval rows, ClassTables& tables) {
  using simd::kTileRows;
  std::vector<Index> firsts{0};
  std::vector<double> units(tables.size());
  for (std::size_t t = 0; t < tables.size(); ++t) {
    firsts.push_back(firsts[t] + targets[t]->n_classes);
    units[t] = largest_weight(targets[t]->weights, rows);
  }
  const Index n_sums = firsts.back(), stride = round_up(x.n_features, simd::kPadding);
  const Buffer<Real> tile(n_sums * kTileRows), sums(n_sums * stride);
  std::fill_n(sums.data(), n_sums * stride, Real{0});
  std::vector<Real*> outs(n_sums);
  for (Index k = 0; k < n_sums; ++k) outs[k] = sums.data() + k * stride;
  const std::vector<Real> shift(centre.begin(), centre.end());
  DenseReader<Real> reader(x, shift.data());
  const Index step = std::min<Index>(kTileRows, reader.staged_rows());
  for (Index top = rows.begin; top < rows.end; top += step) {
    const auto count = static_cast<int>(std::min(step, rows.end - top));
    std::fill_n(tile.data(), n_sums * kTileRows, Real{0});
    for (std::size_t t = 0; t < tables.size(); ++t) {
      for (int i = 0; i < count; ++i) {
        const double weight = weight_of(targets[t]->weights, top + i);
        if (weight == 0) continue;
        tile.data()[(firsts[t] + targets[t]->labels[top + i]) * kTileRows + i] =
            static_cast<Real>(weight / units[t]);
      }
    }
    reader.open(top, top + count);
    reader.read(
        count, 0, [top](Index i) { return top + i; },
        [&](const auto& loops, const auto* pointers) {
          loops.accumulate(pointers, count, tile.data(), static_cast<int>(n_sums), 0, x.n_features,
                           outs.data());
        });
  }
  for (std::size_t t = 0; t < tables.size(); ++t) {
    for (int c = 0; c < targets[t]->n_classes; ++c) {
      as_array(&tables[t][c * x.n_features], x.n_features) =
          units[t] * as_array(outs[firsts[t] + c], x.n_features).template cast<double>();
    }
  }
}

// Sparse rows are read as they are, and the centre is taken off their sums.
Eigen::ArrayXd along_sparse_rows(const MatrixView& x, const double* weights,
                                 const std::vector<double>& centre, const std::vector<double>& line,
                                 Interval rows) {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(x.n_features);
  const double offset = -(as_array(centre) * as_array(line)).sum();
  Cells cells(x);
  double total = 0;
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (weight_of(weights, row) == 0) continue;
    double score = offset;
    cells.read(row).for_each([&](Index j, double value) { score += value * line[j]; });
    total += score *= weight_of(weights, row);
    cells.for_each([&, score](Index j, double value) { sums[j] += score * value; });
  }
  return sums - total * as_array(centre);
}

// Dense rows lose the centre as Real holds it, and their sums lose the rest.
template <class Real>
Eigen::ArrayXd along_dense_rows(const MatrixView& x, const double* weights,
                                const std::vector<double>& centre, const std::vector<double>& line,
                                Interval rows) {
  const std::vector<Real> shift(centre.begin(), centre.end());
  const Eigen::ArrayXd rest =
      as_array(centre) - as_array(shift.data(), x.n_features).template cast<double>();
  const double offset = -(rest * as_array(line)).sum();
  const double unit = largest_weight(weights, rows);
  double total = 0;

  const Index stride = round_up(x.n_features, simd::kPadding);
  const Buffer<Real> tile(simd::kTileRows), vectors(2 * stride);
  Real *direction = vectors.data(), *sums = direction + stride;
  std::fill(std::copy(line.begin(), line.end(), direction), sums + stride, Real{0});
  DenseReader<Real> reader(x, shift.data());
  const Index step = std::min<Index>(simd::kTileRows, reader.staged_rows());
  for (Index top = rows.begin; top < rows.end; top += step) {
    const auto count = static_cast<int>(std::min(step, rows.end - top));
    reader.open(top, top + count);
    reader.read(
        count, 0, [top](Index i) { return top + i; },
        [&](const auto& loops, const auto* pointers) {
          loops.project(pointers, count, &direction, 1, x.n_features, tile.data());
          for (int i = 0; i < count; ++i) {
            const double weight = weight_of(weights, top + i) / unit;
            total += tile.data()[i] =
                weight > 0 ? static_cast<Real>(weight * (tile.data()[i] + offset)) : 0;
          }
          loops.accumulate(pointers, count, tile.data(), 1, 0, x.n_features, &sums);
        });
  }
  return unit * (as_array(sums, x.n_features).template cast<double>() - total * rest);
}

}  // namespace

std::vector<std::vector<double>> sum_classes(const MatrixView& x,
                                             const std::vector<const Target*>& targets,
                                             const std::vector<double>& centre, Workers& workers) {
  const auto zeros = [&](std::size_t first, std::size_t count) {
    ClassTables tables(count);
    for (std::size_t t = 0; t < count; ++t)
      tables[t].resize(targets[first + t]->n_classes * x.n_features);
    return tables;
  };
  int n_classes = 0;
  for (const Target* target : targets) n_classes = std::max(n_classes, target->n_classes);
  ClassTables totals = zeros(0, targets.size());
  const auto measure = [&](std::size_t first, const Weightings& some, Index begin, Index end) {
    ClassTables tables = zeros(first, some.size());
    if (x.layout == Layout::csr) {
      for (std::size_t t = 0; t < some.size(); ++t)
        add_sparse_rows(x, *targets[first + t], centre, {begin, end}, tables[t]);
    } else {
      with_real(x.scalar, [&](auto real) {
        add_dense_rows<decltype(real)>(x, &targets[first], centre, {begin, end}, tables);
      });
    }
    return tables;
  };
  const auto add = [&](std::size_t t, const std::vector<double>& part) {
    as_array(totals[t].data(), static_cast<Index>(part.size())) += as_array(part);
  };
  sum_stripes(x, Weightings(targets.size()), workers, measure, add, 16 * Index{n_classes});
  return totals;
}

std::vector<double> sum_along(const MatrixView& x, const double* weights,
                              const std::vector<double>& centre, const std::vector<double>& line,
                              Workers& workers) {
  const auto measure = [&](std::size_t, const Weightings&, Index begin, Index end) {
    std::vector<Eigen::ArrayXd> sums(1);
    if (x.layout == Layout::csr) {
      sums[0] = along_sparse_rows(x, weights, centre, line, {begin, end});
    } else {
      with_real(x.scalar, [&](auto real) {
        sums[0] = along_dense_rows<decltype(real)>(x, weights, centre, line, {begin, end});
      });
    }
    return sums;
  };
  std::vector<double> totals(x.n_features);
  sum_stripes(x, {weights}, workers, measure, [&](std::size_t, const Eigen::ArrayXd& part) {
    as_array(totals.data(), x.n_features) += part;
  });
  return totals;
}

}  // namespace centroda::detail
