#include "arrays.hpp"

#include <algorithm>
#include <cstdint>

namespace centroda::bindings {
namespace {

Scalar scalar_of(const py::array& array) {
  if (is_aligned(array)) {
    if (py::isinstance<py::array_t<float>>(array)) return Scalar::float32;
    if (py::isinstance<py::array_t<double>>(array)) return Scalar::float64;
    if (py::isinstance<py::array_t<std::uint8_t>>(array)) return Scalar::uint8;
    if (py::isinstance<py::array_t<std::int8_t>>(array)) return Scalar::int8;
    if (array.dtype().equal(py::dtype("float16"))) return Scalar::float16;
    // NumPy has no bfloat16, so Python passes a record with one field of that name.
    const py::dtype type = array.dtype();
    if (type.has_fields() && type.itemsize() == 2 && type.attr("names").contains("bfloat16")) {
      return Scalar::bfloat16;
    }
  }
  throw py::type_error("X must hold aligned, native floats or bytes.");
}

py::array array_of(const py::handle& object) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("Expected a NumPy array.");
  return py::reinterpret_borrow<py::array>(object);
}

bool has_flag(const py::array& array, int flag) { return (array.flags() & flag) != 0; }

MatrixView view_of(const py::array& array) {
  if (array.ndim() != 2) throw py::type_error("X must be a 2-D array.");
  MatrixView view{array.data(), scalar_of(array), Layout::row_major, array.shape(0),
                  array.shape(1)};
  if (has_flag(array, py::array::c_style)) return view;
  view.layout = Layout::column_major;
  if (has_flag(array, py::array::f_style)) return view;
  const Index size = array.itemsize();
  for (const int along : {1, 0}) {
    const Index apart = array.strides(1 - along);
    const bool adjacent = array.shape(along) == 1 || array.strides(along) == size;
    if (adjacent && apart % size == 0 && apart / size >= array.shape(along)) {
      view.layout = along == 1 ? Layout::row_major : Layout::column_major;
      view.stride = apart / size;
      return view;
    }
  }
  throw py::type_error("The rows of X, or its columns, must each be contiguous.");
}

}  // namespace

bool is_aligned(const py::array& array) {
  return array.size() == 0 ||
         reinterpret_cast<std::uintptr_t>(array.data()) % std::max<Index>(1, array.itemsize()) == 0;
}

Matrix::Matrix(const py::handle& x) {
  if (py::isinstance<py::array>(x)) {
    view_ = view_of(arrays_.emplace_back(array_of(x)));
    return;
  }
  if (x.attr("format").cast<std::string>() != "csr") throw py::type_error("Sparse X must be CSR.");
  arrays_ = {array_of(x.attr("data")), array_of(x.attr("indices")), array_of(x.attr("indptr"))};
  const py::array &values = arrays_[0], &indices = arrays_[1], &offsets = arrays_[2];
  if (!has_flag(values, py::array::c_style)) throw py::type_error("X.data must be contiguous.");
  const auto [n_rows, n_features] = x.attr("shape").cast<std::pair<Index, Index>>();
  view_ = {values.data(), scalar_of(values), Layout::csr, n_rows, n_features};
  view_.n_values = values.size();
  view_.wide_indices = indices.itemsize() == 8;
  const auto index_data = [&](const py::array& array, Index size, const char* name) -> const void* {
    if (view_.wide_indices) return data_of<std::int64_t>(array, size, name);
    return data_of<std::int32_t>(array, size, name);
  };
  view_.indices = index_data(indices, values.size(), "X.indices");
  view_.offsets = index_data(offsets, n_rows + 1, "X.indptr");
}

}  // namespace centroda::bindings
