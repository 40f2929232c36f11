#pragma once

// The file that Python's centroda.save writes and centroda.load reads. Nothing here needs LAPACK.

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "centroda/cda_model.hpp"
#include "centroda/incremental_proto.hpp"
#include "centroda/lfda_model.hpp"
#include "centroda/lfda_proto.hpp"

namespace centroda {

/// A file could not be read or written, or is truncated, altered, newer or of another estimator.
class ModelFileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// UTF-8 names, in the model's order. Either list may be empty.
struct ModelNames {
  std::vector<std::string> classes;
  std::vector<std::string> features;
};

/// An open model file. It holds one model, or the list that Python's fit_many gave; `position`
/// picks among those. Use it from one thread at a time.
class ModelFile {
 public:
  /// Verifies the whole file's checksum, in constant memory.
  explicit ModelFile(const std::filesystem::path& path);
  /// From all of a seekable binary stream, such as a std::istringstream of embedded bytes.
  explicit ModelFile(std::unique_ptr<std::istream> stream);
  ModelFile(ModelFile&&) noexcept;
  ModelFile& operator=(ModelFile&&) noexcept;
  ~ModelFile();

  Index n_models() const;
  /// "CDAClassifier", "LFDA", "LFDProtoClassifier" or "IncrementalProtoClassifier"; or
  /// "KernelCDAClassifier" or "OpenSetClassifier", which only Python can apply.
  std::string estimator(Index position = 0);
  /// Labels of any Python type come as text, such as "7", "True" or "setosa".
  ModelNames names(Index position = 0);

  CdaModel cda(Index position = 0);
  LfdaModel lfda(Index position = 0);
  LfdProtoModel lfd_proto(Index position = 0);
  IncrementalProtoModel incremental_proto(Index position = 0);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Replaces `path` only once the new file is whole. Without names, the classes are 0, 1, 2, ...
/// Throws std::invalid_argument if the model or the names are inconsistent.
void save(const CdaModel& model, const std::filesystem::path& path, const ModelNames& names = {});
void save(const LfdaModel& model, const std::filesystem::path& path, const ModelNames& names = {});
void save(const LfdProtoModel& model, const std::filesystem::path& path,
          const ModelNames& names = {});
void save(const IncrementalProtoModel& model, const std::filesystem::path& path,
          const ModelNames& names = {});

}  // namespace centroda
