#include "lfda/solvers.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "runtime/errors.hpp"

namespace centroda::detail::lfda {
namespace {

[[noreturn]] void fail(const char* routine, int info, const std::string& cause) {
  throw LapackError(std::string("LAPACK's ") + routine +
                    " failed with info=" + std::to_string(info) + ": " + cause);
}

void check_arguments(const char* routine, int info) {
  if (info >= 0) return;
  fail(routine, info,
       "it refused argument " + std::to_string(-info) + ". It must take 32-bit integers.");
}

[[noreturn]] void fail_as_indefinite(const char* routine, int info, Index order) {
  fail(routine, info,
       "rounding left the within-class metric not positive definite, from its leading minor of "
       "order " +
           std::to_string(order) + ". Raise shrinkage, or standardize the features.");
}

// Calls routine(work, size) once to ask for the size, then with that much room.
template <class Routine>
void with_workspace(Routine routine) {
  double size = 0;
  routine(&size, -1);
  Eigen::VectorXd work(std::max<Index>(1, static_cast<Index>(size)));
  routine(work.data(), work.size());
}

Eigenpairs by_divide_and_conquer(Pencil& pencil, Index count, const Lapack& lapack) {
  const Index n = pencil.metric.rows();
  Eigen::VectorXd values(n);
  std::vector<int> integers(3 + 5 * n);
  int info = 0;
  with_workspace([&](double* work, Index size) {
    lapack.dsygvd(Size(1), Flag('V'), Flag('L'), Size(n), pencil.between.data(), Size(n),
                  pencil.metric.data(), Size(n), values.data(), work, Size(size), integers.data(),
                  Size(integers.size()), &info);
  });
  check_arguments("dsygvd", info);
  if (info > n) fail_as_indefinite("dsygvd", info, info - n);
  if (info > 0) {
    fail("dsygvd", info, "the eigenvalues did not converge. Raise shrinkage, or rescale X.");
  }
  return {values.tail(count).reverse(), pencil.between.rightCols(count).rowwise().reverse()};
}

// Bisection and inverse iteration may fail inside a cluster of equal eigenvalues. Then the pencil
// is put back from its upper triangles, which LAPACK leaves alone.
std::optional<Eigenpairs> by_bisection(Pencil& pencil, Index count, const Lapack& lapack) {
  const Index n = pencil.metric.rows();
  const Eigen::VectorXd diagonals[] = {pencil.between.diagonal(), pencil.metric.diagonal()};
  Dense<double>* const sides[] = {&pencil.between, &pencil.metric};
  for (Dense<double>* side : sides)
    side->triangularView<Eigen::StrictlyUpper>() = side->transpose();

  Eigen::VectorXd values(n);
  Dense<double> vectors(n, count);
  std::vector<int> integers(5 * n), failed(n);
  int found = 0, info = 0;
  with_workspace([&](double* work, Index size) {
    double unused = 0, default_tolerance = 0;
    lapack.dsygvx(Size(1), Flag('V'), Flag('I'), Flag('L'), Size(n), pencil.between.data(), Size(n),
                  pencil.metric.data(), Size(n), &unused, &unused, Size(n - count + 1), Size(n),
                  &default_tolerance, &found, values.data(), vectors.data(), Size(n), work,
                  Size(size), integers.data(), failed.data(), &info);
  });
  check_arguments("dsygvx", info);
  if (info > n) fail_as_indefinite("dsygvx", info, info - n);
  if (info == 0 && found == count) {
    return Eigenpairs{values.head(count).reverse(), vectors.rowwise().reverse()};
  }
  for (int i = 0; i < 2; ++i) {
    sides[i]->triangularView<Eigen::StrictlyLower>() = sides[i]->transpose();
    sides[i]->diagonal() = diagonals[i];
  }
  return std::nullopt;
}

}  // namespace

void check_routines(const Lapack& lapack) {
  if (lapack.dgemm && lapack.dsyrk && lapack.dtrsm && lapack.dposv && lapack.dpstrf &&
      lapack.dgeqrf && lapack.dorgqr && lapack.dsygvd && lapack.dsygvx) {
    return;
  }
  refuse("The Lapack table has a null routine. Fill in every one, or pass system_lapack().");
}

Eigenpairs leading_eigenpairs(Pencil pencil, Index count, const Lapack& lapack) {
  if (count == 0) return {{}, Dense<double>(pencil.metric.rows(), 0)};
  if (8 * count <= pencil.metric.rows()) {
    if (auto pairs = by_bisection(pencil, count, lapack)) return std::move(*pairs);
  }
  return by_divide_and_conquer(pencil, count, lapack);
}

Dense<double> solve_metric(Dense<double>& metric, Dense<double> right, const Lapack& lapack) {
  int info = 0;
  lapack.dposv(Flag('L'), Size(metric.rows()), Size(right.cols()), metric.data(), stride(metric),
               right.data(), stride(right), &info);
  check_arguments("dposv", info);
  if (info > 0) fail_as_indefinite("dposv", info, info);
  return right;
}

void whiten(const Eigen::Ref<const Dense<double>>& factor, Dense<double>& columns,
            const Lapack& lapack, Workers& workers) {
  const Index step = std::max<Index>(kWorkPerCall / factor.size(), 32);
  for (Index first = 0; first < columns.cols(); first += step) {
    lapack.dtrsm(Flag('L'), Flag('L'), Flag('N'), Flag('N'), Size(factor.rows()),
                 Size(std::min(step, columns.cols() - first)), ByAddress<double>(1),
                 entries(factor), stride(factor), columns.col(first).data(), stride(columns));
    workers.poll();
  }
}

Dense<double> orthonormal_columns(Dense<double> vectors, Index count, const Lapack& lapack) {
  const Index n = vectors.rows(), given = vectors.cols();
  vectors.conservativeResizeLike(Dense<double>::Zero(n, count));
  Eigen::VectorXd reflectors(count);
  int info = 0;
  with_workspace([&](double* work, Index size) {
    lapack.dgeqrf(Size(n), Size(given), vectors.data(), Size(n), reflectors.data(), work,
                  Size(size), &info);
  });
  check_arguments("dgeqrf", info);
  with_workspace([&](double* work, Index size) {
    lapack.dorgqr(Size(n), Size(count), Size(given), vectors.data(), Size(n), reflectors.data(),
                  work, Size(size), &info);
  });
  check_arguments("dorgqr", info);
  return vectors;
}

PivotedCholesky pivoted_cholesky(Dense<double> gram, const Lapack& lapack) {
  constexpr double kRounding = 1e-12;
  const Index n = gram.rows();
  std::vector<int> order(n);
  Eigen::VectorXd work(2 * n);
  double tolerance = kRounding * gram.diagonal().maxCoeff();
  int rank = 0, info = 0;
  lapack.dpstrf(Flag('L'), Size(n), gram.data(), Size(n), order.data(), &rank, &tolerance,
                work.data(), &info);
  check_arguments("dpstrf", info);  // a positive one only says that the rank is below n
  for (int& row : order) --row;
  gram.conservativeResize(n, rank);
  for (Index j = 1; j < rank; ++j) gram.col(j).head(j).setZero();
  return {std::move(gram), std::move(order)};
}

}  // namespace centroda::detail::lfda
