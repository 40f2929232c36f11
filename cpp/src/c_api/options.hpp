#pragma once

// The C API's options, and how a fit reads them.

#include <cmath>
#include <initializer_list>
#include <limits>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "centroda/c_api.h"
#include "runtime/errors.hpp"

struct centroda_options {  // NOLINT(readability-identifier-naming)
  std::map<std::string, std::variant<double, std::string>> values;
  int (*progress)(double, void*) = nullptr;
  void* context = nullptr;
};

namespace centroda::detail {

// Each take leaves `field` as it is if the option was not set.
class OptionReader {
 public:
  explicit OptionReader(const centroda_options* options) {
    if (options != nullptr) left_ = options->values;
  }

  template <class T>
  void take_number(const char* name, T& field) {
    const auto node = left_.extract(name);
    if (!node) return;
    const double* value = std::get_if<double>(&node.mapped());
    if (value == nullptr)
      refuse(name, "=\"", std::get<std::string>(node.mapped()), "\" must be a number.");
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (*value != std::floor(*value) || *value < static_cast<double>(Limits::min()) ||
          *value >= std::ldexp(1.0, Limits::digits)) {
        refuse(name, "=", *value, " must be a whole number from ", Limits::min(), " to ",
               Limits::max(), ".");
      }
    }
    field = static_cast<T>(*value);
  }

  template <class T>
  void take_choice(const char* name, T& field,
                   std::initializer_list<std::pair<const char*, T>> choices) {
    std::string listed;
    for (const auto& [text, choice] : choices) {
      if (take_if_text(name, text)) field = choice;
      listed += std::string(listed.empty() ? "\"" : ", \"") + text + '"';
    }
    if (left_.count(name) == 0) return;
    std::visit(
        [&](const auto& value) { refuse(name, "=", value, " must be one of ", listed, "."); },
        left_.at(name));
  }

  bool take_if_text(const char* name, const char* text) {
    const auto found = left_.find(name);
    const auto* value = found == left_.end() ? nullptr : std::get_if<std::string>(&found->second);
    if (value == nullptr || *value != text) return false;
    left_.erase(found);
    return true;
  }

  void refuse_the_rest(const char* function) const {
    if (!left_.empty()) refuse(function, " has no option '", left_.begin()->first, "'.");
  }

 private:
  decltype(centroda_options::values) left_;
};

}  // namespace centroda::detail
