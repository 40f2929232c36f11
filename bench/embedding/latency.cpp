// usage: latency N_CLASSES
// Prints the seconds that one row takes in each way to apply one one-vs-rest model.

#include <linear.h>

#include <Eigen/Core>
#include <centroda/cda.hpp>
#include <centroda/predictor.hpp>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>

namespace {

constexpr int kFeatures = 384, kRows = 200, kRowsInAClass = 20;
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The best of many sweeps. The count of right answers shows that all ways do the same work.
template <class Predict>
void measure(const std::vector<std::int32_t>& labels, Predict predict) {
  std::chrono::duration<double> best(1e9);
  int right = 0;
  for (int sweep = 0; sweep < 300; ++sweep) {
    right = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int row = 0; row < kRows; ++row) right += predict(row) == labels[row];
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%g %d\n", best.count() / kRows, right);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 1;
  const int n_classes = std::stoi(argv[1]), n_rows = std::max(kRows, n_classes * kRowsInAClass);
  const Matrix centres = Matrix::Random(n_classes, kFeatures);
  Matrix x = Matrix::Random(n_rows, kFeatures);
  std::vector<std::int32_t> labels(n_rows);
  for (int row = 0; row < n_rows; ++row) x.row(row) += centres.row(labels[row] = row % n_classes);
  const centroda::CdaModel fitted =
      centroda::fit_cda(centroda::dense_view(x.data(), n_rows, kFeatures),
                        {labels.data(), n_classes, nullptr, centroda::Coding::one_vs_rest})
          .model;
  const auto view_of = [&](int row) { return centroda::dense_view(&x(row, 0), 1, kFeatures); };

  const Matrix coef =
      Matrix::Map(std::get<std::vector<float>>(fitted.coef).data(), n_classes, kFeatures);
  const Eigen::VectorXf bias =
      Eigen::VectorXd::Map(fitted.intercept.data(), n_classes).cast<float>();
  Eigen::VectorXf scores(n_classes);
  measure(labels, [&](int row) {
    int label = 0;
    scores.noalias() = coef * x.row(row).transpose();
    (scores + bias).maxCoeff(&label);
    return label;
  });

  const centroda::Predictor predictor(fitted);
  measure(labels, [&](int row) {
    std::int32_t label = 0;
    predictor.predict(view_of(row), &label);
    return label;
  });
  measure(labels, [&](int row) { return centroda::predict(fitted, view_of(row))[0]; });

  // LIBLINEAR keeps each feature's weights together, with the bias as a last feature.
  Eigen::MatrixXd weights(n_classes, kFeatures + 1);
  weights << coef.cast<double>(), bias.cast<double>();
  std::vector<int> classes(n_classes);
  std::iota(classes.begin(), classes.end(), 0);
  model peer{};
  peer.nr_class = n_classes;
  peer.nr_feature = kFeatures;
  peer.w = weights.data();
  peer.label = classes.data();
  peer.bias = 1;
  std::vector<std::vector<feature_node>> nodes(kRows);
  for (int row = 0; row < kRows; ++row) {
    for (int j = 0; j < kFeatures; ++j) nodes[row].push_back({j + 1, x(row, j)});
    nodes[row].insert(nodes[row].end(), {{kFeatures + 1, 1}, {-1, 0}});
  }
  std::vector<double> values(n_classes);
  measure(labels, [&](int row) { return predict_values(&peer, nodes[row].data(), values.data()); });
}
