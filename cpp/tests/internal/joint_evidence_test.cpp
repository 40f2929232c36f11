#include "prepare/joint_evidence.hpp"

#include <doctest/doctest.h>

#include <Eigen/Cholesky>
#include <random>

#include "centroda/cda.hpp"

using centroda::detail::explains_more_than;
using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

TEST_CASE("conjugate gradients answer as an exact ridge regression does") {
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  const auto draw = [&](int rows, int columns) -> MatrixXd {
    return MatrixXd::NullaryExpr(rows, columns, [&] { return normal(random); });
  };
  for (const int width : {3, 20, 90}) {
    constexpr int kRows = 200;
    const ArrayXd scale = (3 * draw(width, 1)).array().exp();
    MatrixXd z = draw(kRows, width);
    z.col(1) = z.col(0) + 0.3 * z.col(1);
    const VectorXd y = (z.col(1) - z.col(0) + 0.1 * draw(kRows, 1)).normalized() * std::sqrt(kRows);
    const MatrixXd x = z * scale.inverse().matrix().asDiagonal();

    const MatrixXd gram = z.transpose() * z / kRows;
    const ArrayXd variance = gram.diagonal();
    const double lambda = 4 * centroda::CdaOptions{}.alpha.value_or(0) * gram.trace() / kRows;
    const VectorXd w =
        (gram + lambda * MatrixXd::Identity(width, width)).llt().solve(z.transpose() * y / kRows);
    const double error = (y - z * w).squaredNorm() / kRows + lambda * w.squaredNorm();
    const double spare = 1 - (variance / (variance + lambda)).sum() / kRows;
    const double exact = 1 - error / (spare * spare);

    int reads = 0;
    const auto exceeds = [&](double share) {
      reads = 0;
      return explains_more_than(share, {x.transpose() * y / kRows, kRows}, scale, variance,
                                [&](const ArrayXd& line) -> ArrayXd {
                                  ++reads;
                                  return x.transpose() * (x * line.matrix()) / kRows;
                                });
    };
    CHECK(exceeds(exact - 1e-4));
    CHECK_FALSE(exceeds(exact + 1e-4));
    CHECK_FALSE(exceeds(1));
    CHECK(reads == 0);
  }
}
