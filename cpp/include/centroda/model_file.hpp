#pragma once

// The file that Python's centroda.save writes and centroda.load reads. Nothing here needs LAPACK.

#include <cstddef>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "centroda/cda_model.hpp"
#include "centroda/export.hpp"
#include "centroda/grouped_predictor.hpp"
#include "centroda/incremental_proto.hpp"
#include "centroda/lfda_model.hpp"
#include "centroda/lfda_proto.hpp"
#include "centroda/logistic_model.hpp"
#include "centroda/predictor.hpp"

namespace centroda {

/// A file could not be read or written, or is truncated, altered, newer or of another estimator.
class CENTRODA_EXCEPTION ModelFileError : public std::runtime_error {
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
  CENTRODA_EXPORT explicit ModelFile(const std::filesystem::path& path);
  /// From all of a seekable binary stream.
  CENTRODA_EXPORT explicit ModelFile(std::unique_ptr<std::istream> stream);
  /// From a file's bytes, at any alignment. They must outlive this object, but not its models.
  CENTRODA_EXPORT ModelFile(const void* bytes, std::size_t n_bytes);
  CENTRODA_EXPORT ModelFile(ModelFile&&) noexcept;
  CENTRODA_EXPORT ModelFile& operator=(ModelFile&&) noexcept;
  CENTRODA_EXPORT ~ModelFile();

  CENTRODA_EXPORT Index n_models() const;
  /// The name of the Python class, such as "CDAClassifier" or "LFDA".
  CENTRODA_EXPORT std::string estimator(Index position = 0);
  /// Labels of any Python type come as text, such as "7", "True" or "setosa".
  CENTRODA_EXPORT ModelNames names(Index position = 0);

  /// Any classifier but a GroupedClassifier. It is the only way to a KernelCDAClassifier or an
  /// OpenSetClassifier.
  CENTRODA_EXPORT Predictor predictor(Index position = 0);
  CENTRODA_EXPORT GroupedPredictor grouped_predictor(Index position = 0);

  CENTRODA_EXPORT CdaModel cda(Index position = 0);
  CENTRODA_EXPORT LogisticModel logistic(Index position = 0);
  CENTRODA_EXPORT LfdaModel lfda(Index position = 0);
  CENTRODA_EXPORT LfdProtoModel lfd_proto(Index position = 0);
  CENTRODA_EXPORT IncrementalProtoModel incremental_proto(Index position = 0);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Replaces `path` only once the new file is whole. Without names, the classes are 0, 1, 2, ...
/// Throws std::invalid_argument if the model or the names are inconsistent.
CENTRODA_EXPORT void save(const CdaModel& model, const std::filesystem::path& path,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const LogisticModel& model, const std::filesystem::path& path,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const LfdaModel& model, const std::filesystem::path& path,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const LfdProtoModel& model, const std::filesystem::path& path,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const IncrementalProtoModel& model, const std::filesystem::path& path,
                          const ModelNames& names = {});

/// Writes the same bytes to a binary stream, which need not be seekable, and flushes it.
CENTRODA_EXPORT void save(const CdaModel& model, std::ostream& stream,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const LogisticModel& model, std::ostream& stream,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const LfdaModel& model, std::ostream& stream,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const LfdProtoModel& model, std::ostream& stream,
                          const ModelNames& names = {});
CENTRODA_EXPORT void save(const IncrementalProtoModel& model, std::ostream& stream,
                          const ModelNames& names = {});

}  // namespace centroda
