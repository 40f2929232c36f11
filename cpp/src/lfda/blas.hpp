#pragma once

// BLAS products on Eigen's column-major blocks. Throughout lfda/, a row of X is a column.

#include <Eigen/Core>
#include <algorithm>

#include "centroda/lapack.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda::detail::lfda {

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

// c = alpha op(a) b, where op is 'N' or 'T'.
template <class A, class B, class C>
void multiply(const Lapack& lapack, double alpha, const A& a, char op, const B& b, C&& c) {
  lapack.dgemm(Flag(op), Flag('N'), Size(c.rows()), Size(c.cols()), Size(b.rows()),
               ByAddress<double>(alpha), entries(a), stride(a), entries(b), stride(b),
               ByAddress<double>(0), c.data(), stride(c));
}

// The lower triangle of c += op(a) op(a)ᵀ.
template <class A, class C>
void add_square(const Lapack& lapack, const A& a, char op, C& c) {
  lapack.dsyrk(Flag('L'), Flag(op), Size(c.rows()), Size(op == 'N' ? a.cols() : a.rows()),
               ByAddress<double>(1), entries(a), stride(a), ByAddress<double>(1), c.data(),
               stride(c));
}

}  // namespace centroda::detail::lfda
