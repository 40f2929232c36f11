#pragma once

// The examples' input and output: a row on each line, with spaces between the values.

#include <centroda/matrix_view.hpp>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// Each line holds a label, then the features.
struct Table {
  std::vector<std::string> classes;  // sorted, as in Python
  std::vector<std::int32_t> labels;  // places in `classes`
  std::vector<double> values;
  centroda::Index n_rows = 0, n_features = 0;

  explicit Table(const std::string& path) {
    std::ifstream file(path);
    std::vector<std::string> texts;
    std::map<std::string, std::int32_t> places;
    for (std::string line, label; std::getline(file, line);) {
      std::istringstream cells(line);
      if (!(cells >> label)) continue;
      texts.push_back(label);
      places[label] = 0;
      centroda::Index width = 0;
      for (double value = 0; cells >> value; ++width) values.push_back(value);
      if (n_rows++ == 0) n_features = width;
      if (!cells.eof() || width != n_features) {
        throw std::runtime_error(path + ": row " + std::to_string(n_rows) +
                                 " is not a label and as many numbers as the first row.");
      }
    }
    if (n_rows == 0) throw std::runtime_error(path + " is missing or empty.");
    for (auto& [text, place] : places) {
      place = static_cast<std::int32_t>(classes.size());
      classes.push_back(text);
    }
    for (const std::string& text : texts) labels.push_back(places[text]);
  }

  centroda::MatrixView view() const {
    return centroda::dense_view(values.data(), n_rows, n_features);
  }
};

// Prints each row's name, then its share of the values.
inline void print_rows(const std::vector<std::string>& classes,
                       const std::vector<std::int32_t>& labels, const std::vector<double>& values) {
  const std::size_t width = values.size() / labels.size();
  for (std::size_t row = 0; row < labels.size(); ++row) {
    std::cout << classes[labels[row]] << std::setprecision(10);
    for (std::size_t k = 0; k < width; ++k) std::cout << ' ' << values[row * width + k];
    std::cout << '\n';
  }
}
