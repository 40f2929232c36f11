#include "matrix/submatrix.hpp"

#include <algorithm>
#include <type_traits>

#include "matrix/typed.hpp"

namespace centroda::detail {

MatrixView Submatrix::take(const MatrixView& x, const Indices* rows, const Indices* features) {
  MatrixView part{nullptr, x.scalar, Layout::row_major, rows ? rows->size : x.n_rows,
                  features ? features->size : x.n_features};
  std::byte* storage = storage_.hold(stored_values(part) * bytes_per_value(x));
  part.values = storage;
  with_values(x, [&](auto* values) {
    using In = std::remove_const_t<std::remove_pointer_t<decltype(values)>>;
    const Index width = part.n_features, step = x.feature_step();
    for (Index i = 0; i < part.n_rows; ++i) {
      const In* row = values + (rows ? (*rows)[i] : i) * x.row_step();
      In* out = reinterpret_cast<In*>(storage) + i * width;
      if (features != nullptr) {
        for (Index j = 0; j < width; ++j) out[j] = row[(*features)[j] * step];
      } else if (step == 1) {
        std::copy_n(row, width, out);
      } else {
        for (Index j = 0; j < width; ++j) out[j] = row[j * step];
      }
    }
  });
  return part;
}

}  // namespace centroda::detail
