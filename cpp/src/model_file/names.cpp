#include "model_file/names.hpp"

#include <numeric>
#include <set>

#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

// Rejects overlong forms, surrogates and code points past U+10FFFF, as Python does.
bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    const int n_following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    std::uint32_t point = lead & (0x3F >> n_following);
    for (int k = 0; k < n_following; ++k) {
      if (at == text.size() || (text[at] & 0xC0) != 0x80) return false;
      point = point << 6 | (text[at++] & 0x3F);
    }
    const std::uint32_t least = n_following == 1 ? 0x80 : n_following == 2 ? 0x800 : 0x10000;
    if (point < least || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return false;
  }
  return true;
}

void check_names(const std::vector<std::string>& names, Index count, const char* field) {
  if (static_cast<Index>(names.size()) != count) {
    refuse("names.", field, " has ", names.size(), " names, but the model has ", count, ".");
  }
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!is_utf8(name)) refuse("names.", field, "[", seen.size(), "] is not UTF-8.");
    if (!seen.insert(name).second) refuse("names.", field, " holds '", name, "' twice.");
  }
}

}  // namespace

void add_identity(EntryWriter& out, const char* estimator, Index n_features,
                  const ModelNames& names) {
  out.add_texts("estimator", {estimator}, {});
  out.add_number("n_features", n_features);
  if (names.features.empty()) return;
  check_names(names.features, n_features, "features");
  out.add_texts("feature_names", names.features, {n_features});
}

void write_classifier(EntryWriter& out, Index n_classes, const ModelNames& names,
                      Destination destination) {
  std::vector<std::string> texts = names.classes;
  std::vector<Index> numbers(n_classes);
  if (texts.empty()) {
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const Index number : numbers) texts.push_back(std::to_string(number));
    out.add_numbers("classes", numbers);
  }
  check_names(texts, n_classes, "classes");
  out.add_texts("class_names", texts, {n_classes});
  out.write(destination);
}

}  // namespace centroda::detail
