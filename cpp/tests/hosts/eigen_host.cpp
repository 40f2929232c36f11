// A program whose own Eigen has another alignment than the library's. If the linker merged their
// templates, a cancelled fit would free its vectors with the wrong function, and crash.

#include <Eigen/Core>
#include <centroda/cda.hpp>
#include <cstdio>
#include <vector>

// The program holds every member of the types that the library is likeliest to share with it.
template class std::vector<Eigen::VectorXd>;
template class std::vector<Eigen::VectorXf>;

int main() {
  constexpr int kRows = 600, kFeatures = 50, kClasses = 3;
  const Eigen::MatrixXd table = Eigen::MatrixXd::Random(kRows + 5, kFeatures);
  const auto block = table.bottomRows(kRows);
  const centroda::MatrixView x = centroda::dense_view(
      block.data(), kRows, kFeatures, centroda::Layout::column_major, block.outerStride());
  std::vector<std::int32_t> labels(kRows);
  for (int row = 0; row < kRows; ++row) labels[row] = row % kClasses;

  centroda::CdaOptions options;
  options.weighting = centroda::Weighting::margin;
  centroda::Execution execution;
  execution.progress = [](double done) { return done < 0.05; };
  try {
    centroda::fit_cda(x, {labels.data(), kClasses}, options, execution);
  } catch (const centroda::Cancelled&) {
    std::puts("cancelled");
    return 0;
  }
  return 1;
}
