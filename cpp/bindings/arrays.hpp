#pragma once

// Views in, arrays out. Only to_vector converts or copies.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "centroda/matrix_view.hpp"

namespace centroda::bindings {

namespace py = pybind11;

// A 2-D array whose rows or columns are each contiguous, or a SciPy CSR matrix, kept alive while it
// is viewed.
class Matrix {
 public:
  explicit Matrix(const py::handle& x);
  const MatrixView& view() const { return view_; }

 private:
  std::vector<py::array> arrays_;
  MatrixView view_;
};

bool is_aligned(const py::array& array);

// The data of an aligned C-contiguous array of T with `size` entries.
template <class T>
const T* data_of(const py::handle& object, Index size, const char* name) {
  if (py::isinstance<py::array_t<T, py::array::c_style>>(object)) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    if (array.size() == size && is_aligned(array)) return static_cast<const T*>(array.data());
  }
  throw py::value_error(std::string(name) + " must be a contiguous array of " +
                        std::to_string(size) + " " + std::string(py::str(py::dtype::of<T>())));
}

// As data_of, but None gives null.
template <class T>
const T* optional_data_of(const py::handle& object, Index size, const char* name) {
  return object.is_none() ? nullptr : data_of<T>(object, size, name);
}

// A copy of an array's values, of any size and type.
template <class T = double>
std::vector<T> to_vector(const py::handle& values) {
  const auto array = values.cast<py::array_t<T, py::array::c_style | py::array::forcecast>>();
  std::vector<T> copy(array.size());
  std::copy_n(reinterpret_cast<const char*>(array.data()), array.nbytes(),
              reinterpret_cast<char*>(copy.data()));  // it may not be aligned
  return copy;
}

// An array that takes over the vector's memory.
template <class T>
py::array_t<T> to_array(std::vector<T> values, std::vector<py::ssize_t> shape = {}) {
  if (shape.empty()) shape = {static_cast<py::ssize_t>(values.size())};
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return py::array_t<T>(std::move(shape), owned.release()->data(), owner);
}

}  // namespace centroda::bindings
