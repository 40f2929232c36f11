#pragma once

// One model's entries in an open model file.

#include <limits>
#include <type_traits>
#include <utility>
#include <variant>

#include "centroda/model_file.hpp"
#include "model_file/entry_reader.hpp"

namespace centroda::detail {

constexpr Index kAny = EntryReader::kAnyLength;

template <class T>
Index length(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

// The entries of one model.
class Section {
 public:
  Section(EntryReader& reader, std::string prefix) : reader_(reader), prefix_(std::move(prefix)) {}

  bool has(const char* name) const { return reader_.has(prefix_ + name); }
  Section inside(const char* folder) const { return {reader_, prefix_ + folder}; }

  template <class T = double>
  std::vector<T> numbers(const char* name, const EntryReader::Shape& shape) const {
    return reader_.numbers<T>(prefix_ + name, shape);
  }
  std::vector<std::string> texts(const char* name, const EntryReader::Shape& shape) const {
    return reader_.texts(prefix_ + name, shape);
  }

  // Floats or doubles, as they are stored.
  std::variant<std::vector<float>, std::vector<double>> reals(
      const char* name, const EntryReader::Shape& shape) const {
    if (holds<float>(name)) return numbers<float>(name, shape);
    return numbers(name, shape);
  }
  // An entry whose width Python does not fix. Integers may also be read as doubles.
  template <class T>
  std::vector<T> converted(const char* name, const EntryReader::Shape& shape) const {
    const auto convert = [](const auto& values) {
      return std::vector<T>(values.begin(), values.end());
    };
    if (holds<std::int32_t>(name)) return convert(numbers<std::int32_t>(name, shape));
    if constexpr (std::is_floating_point_v<T>) {
      if (holds<Index>(name)) return convert(numbers<Index>(name, shape));
      if (holds<float>(name)) return convert(numbers<float>(name, shape));
    }
    return numbers<T>(name, shape);
  }

  std::string estimator() const { return texts("estimator", {}).front(); }
  void expect(const std::string& wanted) const {
    const std::string found = estimator();
    require(found == wanted, "It holds the estimator " + found + ", not " + wanted + ".");
    expect_numbers_alone();
  }
  void expect_numbers_alone() const {
    require(!has("table.columns"),
            "Its model was trained with --categorical or --fill-missing, which C++ does not apply. "
            "Predict with the command line, or train on a table of numbers alone.");
  }

  Index n_features() const {
    const Index count = numbers<Index>("n_features", {}).front();
    require(count > 0, "Its model has no features.");
    return count;
  }
  Index n_class_names() const { return length(texts("class_names", {kAny})); }
  int n_classes() const {
    const Index count = n_class_names();
    require(count >= 2 && count <= std::numeric_limits<int>::max(),
            "Its model has fewer than two classes, or too many.");
    return static_cast<int>(count);
  }

  void require(bool condition, const std::string& cause) const {
    if (!condition) refuse_file(cause);
  }
  [[noreturn]] void refuse_file(const std::string& cause) const { reader_.refuse_file(cause); }

 private:
  template <class T>
  bool holds(const char* name) const {
    return reader_.has(prefix_ + name, type_code<T>());
  }

  EntryReader& reader_;
  std::string prefix_;
};

// `coef` names the entry of the coefficients, which has `n_features` columns.
CdaModel read_cda(const Section& in, const char* coef, Index n_features);
LogisticModel read_logistic(const Section& in);
LfdProtoModel read_lfd_proto(const Section& in);
// Without the statistics, which can be large and which predicting does not read.
IncrementalProtoModel read_mapped_prototypes(const Section& in);

}  // namespace centroda::detail

namespace centroda {

struct ModelFile::State {
  detail::EntryReader reader;
  Index n_models = 1;

  State(std::unique_ptr<std::istream> stream, std::string title)
      : reader(std::move(stream), std::move(title)) {
    if (reader.has("n_models")) n_models = reader.numbers<Index>("n_models", {}).front();
    if (n_models < 1 || n_models > reader.n_entries()) {
      reader.refuse_file("It has " + std::to_string(reader.n_entries()) + " entries, but claims " +
                         std::to_string(n_models) + " models.");
    }
  }

  detail::Section section(Index position) {
    if (position < 0 || position >= n_models) {
      throw std::invalid_argument("position=" + std::to_string(position) + " must be from 0 to " +
                                  std::to_string(n_models - 1) + ".");
    }
    return {reader, reader.has("n_models") ? std::to_string(position) + "/" : ""};
  }
};

}  // namespace centroda
