#include "centroda/model_file.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <iterator>
#include <random>
#include <sstream>

#ifndef _WIN32
#include <sys/resource.h>

#include <csignal>
#endif

namespace {

using namespace centroda;
namespace fs = std::filesystem;
using Names = std::vector<std::string>;

fs::path fixture(const char* name) { return fs::path(CENTRODA_FIXTURES) / "format-1" / name; }

std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

ModelFile open_bytes(const std::string& bytes) {
  return ModelFile(std::make_unique<std::istringstream>(bytes));
}

template <class Call>
bool refuses(Call call, const char* cause) {
  try {
    call();
  } catch (const ModelFileError& error) {
    return std::string(error.what()).find(cause) != std::string::npos;
  }
  return false;
}

struct Folder {
  fs::path root =
      fs::temp_directory_path() / ("centroda-" + std::to_string(std::random_device()()));
  fs::path path = root / "model.cda";
  Folder() { fs::create_directory(root); }
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }
};

// The first row of expected.json, and what Python gave for it.
const double kRow[] = {1.7, -1.9, 0.6, -1.0};

void check_close(const std::vector<double>& found, const std::vector<double>& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i] == doctest::Approx(expected[i]));
}

}  // namespace

TEST_CASE("files of format 1 from Python give Python's results") {
  const MatrixView row = dense_view(kRow, 1, 4);
  ModelFile cda(fixture("cda.cda")), list(fixture("cda-list.cda"));
  CHECK(cda.names().classes == Names{"007", "NA", "\xC3\xA9"});
  CHECK(cda.names().features == Names{"a", "b c", "\xC3\xA9", "d"});
  check_close(predict_proba(cda.cda(), row), {0.6834867, 0.0151625, 0.3013507});
  check_close(transform(ModelFile(fixture("lfda.cda")).lfda(), row), {-0.0583955, -0.7994672});

  REQUIRE(list.n_models() == 2);
  CHECK(list.names(0).classes == Names{"0", "5", "10"});
  CHECK(list.names(1).features.empty());
  check_close(predict_proba(list.cda(1), row), {0.4640477, 0.50677, 0.0291823});
  CHECK_THROWS_AS(list.cda(2), std::invalid_argument);

  ModelFile kernel(fixture("kernel.cda"));
  CHECK(kernel.names().classes == Names{"False", "True"});
  CHECK(refuses([&] { kernel.cda(); }, "KernelCDAClassifier"));
}

TEST_CASE_FIXTURE(Folder, "saved models come back exactly") {
  for (const char* name : {"cda.cda", "cda-list.cda"}) {
    const CdaModel model = ModelFile(fixture(name)).cda();
    const ModelNames names{{"z", "", "\xF0\x9F\x98\x80"}, {"a", "b", "c", "d"}};
    save(model, path, names);
    ModelFile file(path);
    const CdaModel back = file.cda();
    CHECK((back.coef == model.coef));
    const MatrixView row = dense_view(kRow, 1, 4);
    CHECK(decision_function(back, row) == decision_function(model, row));
    CHECK(file.names().classes == names.classes);
    CHECK(file.names().features == names.features);
  }
  for (const char* name : {"proto.cda", "proto-local.cda"}) {
    const LfdProtoModel model = ModelFile(fixture(name)).lfd_proto();
    save(model, path);
    ModelFile file(path);
    const MatrixView row = dense_view(kRow, 1, 4);
    CHECK(prototype_scores(file.lfd_proto().view(), row) == prototype_scores(model.view(), row));
    CHECK(file.names().classes == Names{"0", "1", "2"});
  }
  save(LfdaModel{{1, 2}, {3, 4}, {5}}, path);
  const LfdaModel back = open_bytes(bytes_of(path)).lfda();
  CHECK(back.mean == std::vector<double>{1, 2});
  CHECK(back.components == std::vector<double>{3, 4});
  CHECK(back.eigenvalues == std::vector<double>{5});
}

TEST_CASE_FIXTURE(Folder, "a stream gets a file's bytes, and they load from any address") {
  for (const bool multi_label : {false, true}) {
    const LogisticModel model{2, std::vector<float>{1, 2}, {3}, multi_label};
    std::ostringstream stream;
    save(model, stream << '?');
    save(model, path);
    const std::string bytes = stream.str();
    CHECK(bytes.substr(1) == bytes_of(path));
    const LogisticModel back = ModelFile(&bytes[1], bytes.size() - 1).logistic();
    CHECK((back.coef == model.coef));
    CHECK(back.intercept == model.intercept);
    CHECK(back.multi_label == multi_label);
    CHECK(refuses([&] { ModelFile(&bytes[1], 50).n_models(); }, "truncated"));
  }
  CHECK(refuses([] { ModelFile(nullptr, 8).n_models(); }, "missing"));
  std::ofstream closed;
  CHECK(refuses([&] { save(LfdaModel{{1}, {1}, {1}}, closed); }, "stream"));
}

TEST_CASE_FIXTURE(Folder, "a file whose path is not ASCII is saved, replaced and named") {
  const std::string name = "\xE6\xA8\xA1\xE5\x9E\x8B \xC3\xA9";
  fs::create_directory(root / fs::u8path(name));
  path = root / fs::u8path(name) / fs::u8path(name + ".cda");
  CHECK(refuses([&] { ModelFile{path}; }, name.c_str()));
  for (const double mean : {1.0, 2.0}) {
    save(LfdaModel{{mean}, {1}, {1}}, path);
    CHECK(ModelFile(path).lfda().mean.front() == mean);
  }
  CHECK(std::distance(fs::directory_iterator(path.parent_path()), {}) == 1);
}

TEST_CASE("a model that needs the command line's encoding of a table is refused") {
  ModelFile file(fs::path(CENTRODA_FIXTURES) / "command-line" / "format-2.cda");
  CHECK(refuses([&] { file.predictor(); }, "--categorical"));
}

TEST_CASE("truncated, altered and newer files are refused") {
  const std::string whole = bytes_of(fixture("lfda.cda"));
  for (std::size_t at = 1; at < whole.size(); ++at) {
    CHECK(refuses([&] { open_bytes(whole.substr(0, at)); }, "truncated"));
    std::string altered = whole;
    altered[at] ^= 2;
    const char* cause = at < 8    ? "not a centroda"
                        : at < 16 ? "newer"
                        : at < 24 ? "bytes"
                                  : "checksum";
    CHECK(refuses([&] { open_bytes(altered); }, cause));
  }
  CHECK(refuses([] { ModelFile{fixture("absent.cda")}; }, "absent.cda"));
  CHECK(refuses([] { ModelFile{fixture("")}; }, "cannot be read"));
}

TEST_CASE_FIXTURE(Folder, "names that Python could not use are refused") {
  const CdaModel model = ModelFile(fixture("cda.cda")).cda();
  for (const char* last : {"a", "\xE9", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    CHECK_THROWS_AS(save(model, path, {{"a", "b", last}, {}}), std::invalid_argument);
  }
  CHECK_THROWS_AS(save(model, path, {{}, {"one"}}), std::invalid_argument);
  CHECK(refuses([&] { save(model, root); }, "folder"));
  CHECK(fs::is_empty(root));
}

#ifndef _WIN32
TEST_CASE_FIXTURE(Folder, "a save that fails half-way leaves the old file") {
  save(LfdaModel{{1}, {1}, {1}}, path);
  const std::string old = bytes_of(path);
  const std::vector<double> many(10000, 1);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const bool refused = refuses([&] { save(LfdaModel{many, many, {1}}, path); }, "Cannot save");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK(refused);
  CHECK(bytes_of(path) == old);
  CHECK(std::distance(fs::directory_iterator(root), {}) == 1);
}
#endif
