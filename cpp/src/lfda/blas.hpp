#pragma once

// BLAS products on Eigen's column-major blocks. Throughout lfda/, a row of X is a column.

#include <Eigen/Core>
#include <algorithm>
#include <type_traits>

#include "centroda/lapack.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda::detail {

template <class Real>
using Dense = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
template <class Real>
using Values = Eigen::Array<Real, Eigen::Dynamic, 1>;

// The arithmetic in one BLAS call, where it can be split: small enough to answer Ctrl-C.
constexpr Index kWorkPerCall = Index{1} << 32;

// Fortran takes everything by address. One of these lives until the call's statement ends.
template <class T>
class ByAddress {
 public:
  template <class From>
  explicit ByAddress(From value) : value_(static_cast<T>(value)) {}
  operator T*() { return &value_; }

 private:
  T value_;
};
using Flag = ByAddress<char>;
using Size = ByAddress<int>;

template <class Block>
auto* entries(const Block& block) {
  return const_cast<typename Block::Scalar*>(block.data());
}

template <class Block>
Size stride(const Block& block) {
  return Size(std::max<Index>(1, block.outerStride()));
}

template <class Real, class Single, class Double>
auto routine_for(Single single, Double twice) {
  if constexpr (std::is_same_v<Real, float>) {
    return single;
  } else {
    return twice;
  }
}

// c = alpha op(a) op(b) + beta c, where op is 'N' or 'T'.
template <class A, class B, class C>
void multiply(const Lapack& lapack, double alpha, const A& a, char op_a, const B& b, char op_b,
              double beta, C&& c) {
  using Real = typename A::Scalar;
  routine_for<Real>(lapack.sgemm, lapack.dgemm)(
      Flag(op_a), Flag(op_b), Size(c.rows()), Size(c.cols()),
      Size(op_a == 'N' ? a.cols() : a.rows()), ByAddress<Real>(alpha), entries(a), stride(a),
      entries(b), stride(b), ByAddress<Real>(beta), c.data(), stride(c));
}

// The lower triangle of c = a bᵀ + b aᵀ + beta c.
template <class A, class B, class Real>
void symmetric_product(const Lapack& lapack, const A& a, const B& b, double beta, Dense<Real>& c) {
  routine_for<Real>(lapack.ssyr2k, lapack.dsyr2k)(
      Flag('L'), Flag('N'), Size(c.rows()), Size(a.cols()), ByAddress<Real>(1), entries(a),
      stride(a), entries(b), stride(b), ByAddress<Real>(beta), c.data(), stride(c));
}

// The lower triangle of c += op(a) op(a)ᵀ.
template <class A>
void add_square(const Lapack& lapack, const A& a, char op, Dense<double>& c) {
  lapack.dsyrk(Flag('L'), Flag(op), Size(c.rows()), Size(op == 'N' ? a.cols() : a.rows()),
               ByAddress<double>(1), entries(a), stride(a), ByAddress<double>(1), c.data(),
               stride(c));
}

}  // namespace centroda::detail
