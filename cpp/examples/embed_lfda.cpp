// Fits LFDA, saves it, and prints each row's label and its two coordinates.

#include <centroda/lfda.hpp>
#include <centroda/model_file.hpp>

#include "table.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: embed_lfda TABLE MODEL");
  const Table table(argv[1]);

#ifdef CENTRODA_HAS_LAPACK
  centroda::LfdaOptions options;
  options.n_components = 2;
  const centroda::LfdaModel model =
      centroda::fit_lfda(table.view(), table.labels.data(), centroda::system_lapack(), options);

  centroda::save(model, argv[2]);
  print_rows(table.classes, table.labels, centroda::transform(model, table.view()));
#else
  throw std::runtime_error("Fitting LFDA needs LAPACK. Install it, and build centroda again.");
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
