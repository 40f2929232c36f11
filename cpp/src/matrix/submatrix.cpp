#include "matrix/submatrix.hpp"

#include <algorithm>
#include <type_traits>

#include "matrix/arrays.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail {

void copy_cells(const MatrixView& x, const Indices* rows, Interval part, const Indices* features,
                std::byte* copy) {
  with_any_values(x, [&](auto* values) {
    using In = std::remove_const_t<std::remove_pointer_t<decltype(values)>>;
    const Index width = features ? features->size : x.n_features, step = x.feature_step();
    const std::int32_t* taken = features ? features->values : nullptr;
    for (Index i = part.begin; i < part.end; ++i) {
      const In* row = values + (rows ? (*rows)[i] : i) * x.row_step();
      In* out = reinterpret_cast<In*>(copy) + i * width;
      if (taken != nullptr) {
        // The processor cannot foresee scattered cells, so those of a later row are asked for now.
        const In* later = rows ? row : row + std::min<Index>(8, part.end - 1 - i) * x.row_step();
        for (Index j = 0; j < width; j += 4) __builtin_prefetch(later + taken[j] * step);
        for (Index j = 0; j < width; ++j) out[j] = row[taken[j] * step];
      } else if (step == 1) {
        std::copy_n(row, width, out);
      } else {
        for (Index j = 0; j < width; ++j) out[j] = row[j * step];
      }
    }
  });
}

MatrixView Submatrix::take(const MatrixView& x, const Indices* rows, const Indices* features) {
  if (x.layout == Layout::csr) {
    if (rows == nullptr) return x;
    sparse_ = GatheredRows(x, *rows);
    return sparse_.view(rows->size, x.n_features);
  }
  MatrixView part{nullptr, x.scalar, Layout::row_major, rows ? rows->size : x.n_rows,
                  features ? features->size : x.n_features};
  part.values = storage_.hold(stored_values(part) * bytes_per_value(x));
  copy_cells(x, rows, {0, part.n_rows}, features, storage_.data());
  return part;
}

Index stored_values(const MatrixView& x, Indices rows) {
  if (x.layout != Layout::csr) return rows.size * x.n_features;
  return with_csr(x, [&](auto csr) {
    Index count = 0;
    for (const std::int32_t row : rows) count += csr.offsets[row + 1] - csr.offsets[row];
    return count;
  });
}

Index bytes_of_a_copy(const MatrixView& x, Index n_values) {
  return n_values * (bytes_per_value(x) + (x.layout == Layout::csr ? Index{sizeof(Index)} : 0));
}

GatheredRows::GatheredRows(const MatrixView& x, Indices rows) : scalar(x.scalar) {
  const auto add = [this](const void* first, Index n_bytes) {
    values.insert(values.end(), static_cast<const std::byte*>(first),
                  static_cast<const std::byte*>(first) + n_bytes);
  };
  if (x.layout == Layout::row_major) {
    const Index size = bytes_per_value(x);
    values.reserve(rows.size * x.n_features * size);
    for (const std::int32_t row : rows)
      add(static_cast<const std::byte*>(x.values) + row * x.row_step() * size, x.n_features * size);
    return;
  }
  if (x.layout == Layout::column_major) {
    Submatrix copy;
    add(copy.take(x, &rows, nullptr).values, rows.size * x.n_features * bytes_per_value(x));
    return;
  }
  offsets.push_back(0);
  with_csr(x, [&](auto csr) {
    for (const std::int32_t row : rows) {
      const Index begin = csr.offsets[row], end = csr.offsets[row + 1];
      add(csr.values + begin, (end - begin) * Index{sizeof *csr.values});
      indices.insert(indices.end(), csr.indices + begin, csr.indices + end);
      offsets.push_back(static_cast<Index>(indices.size()));
    }
  });
}

void GatheredRows::widen() {
  with_any_values(view(0, 0), [this](auto* given) {
    const std::size_t size = values.size() / sizeof *given;
    std::vector<std::byte> wide(size * sizeof(float));
    for (std::size_t at = 0; at < size; ++at)
      reinterpret_cast<float*>(wide.data())[at] = static_cast<float>(value_of(given[at]));
    values.swap(wide);
  });
  scalar = Scalar::float32;
}

void GatheredRows::merge(GatheredRows more) {
  if (values.empty()) scalar = more.scalar;
  if (scalar != more.scalar) widen(), more.widen();
  for (std::size_t row = offsets.empty() ? 0 : 1; row < more.offsets.size(); ++row)
    offsets.push_back(static_cast<Index>(indices.size()) + more.offsets[row]);
  append(values, more.values), append(indices, more.indices);
}

MatrixView GatheredRows::view(Index n_rows, Index n_features) const {
  const Layout layout = offsets.empty() ? Layout::row_major : Layout::csr;
  return {values.data(),  scalar,     layout,
          n_rows,         n_features, indices.data(),
          offsets.data(), true,       static_cast<Index>(indices.size())};
}

}  // namespace centroda::detail
