#include "centroda/code.hpp"

#include <algorithm>
#include <numeric>

#include "model/class_losses.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

using detail::refuse;

Code empty_code(int n_classes) {
  if (n_classes < 2) refuse("n_classes=", n_classes, " must be at least 2.");
  Code code;
  code.n_classes = n_classes;
  return code;
}

void add_entry(Code& code, int label, int sign) {
  code.classes.push_back(label);
  code.signs.push_back(static_cast<std::int8_t>(sign));
}

void end_problem(Code& code) { code.offsets.push_back(static_cast<Index>(code.classes.size())); }

}  // namespace

Code Code::one_vs_one(int n_classes) {
  Code code = empty_code(n_classes);
  for (int a = 0; a < n_classes; ++a) {
    for (int b = a + 1; b < n_classes; ++b) {
      add_entry(code, a, -1);
      add_entry(code, b, 1);
      end_problem(code);
    }
  }
  return code;
}

Code Code::one_vs_rest(int n_classes) {
  Code code = empty_code(n_classes);
  for (int positive = n_classes == 2 ? 1 : 0; positive < n_classes; ++positive) {
    for (int label = 0; label < n_classes; ++label)
      add_entry(code, label, label == positive ? 1 : -1);
    end_problem(code);
  }
  return code;
}

Code Code::from_matrix(const std::int8_t* entries, int n_classes, Index n_problems) {
  Code code = empty_code(n_classes);
  for (Index problem = 0; problem < n_problems; ++problem) {
    for (int label = 0; label < n_classes; ++label) {
      const std::int8_t sign = entries[label * n_problems + problem];
      if (sign != 0) add_entry(code, label, sign);
    }
    end_problem(code);
  }
  return code;
}

void detail::check_structure(const Code& code) {
  const auto n_entries = static_cast<Index>(code.classes.size());
  if (code.n_classes < 2 || code.n_problems() < 1) {
    refuse("The code has ", code.n_classes, " classes and ", code.n_problems(),
           " problems; it needs two classes and one problem.");
  }
  if (code.offsets.front() != 0 || code.offsets.back() != n_entries ||
      code.signs.size() != code.classes.size() ||
      !std::is_sorted(code.offsets.begin(), code.offsets.end())) {
    refuse("The code's offsets must rise from 0 to the number of its classes and signs.");
  }
  for (Index problem = 0; problem < code.n_problems(); ++problem) {
    int previous = -1;
    bool has_positive = false, has_negative = false;
    for (Index entry = code.offsets[problem]; entry < code.offsets[problem + 1]; ++entry) {
      if (code.classes[entry] <= previous || code.classes[entry] >= code.n_classes) {
        refuse("The classes in column ", problem, " of the code must rise and be below ",
               code.n_classes, ".");
      }
      previous = code.classes[entry];
      if (code.signs[entry] != 1 && code.signs[entry] != -1) {
        refuse("Column ", problem, " of the code holds ", int{code.signs[entry]},
               "; entries are +1, -1 or left out.");
      }
      (code.signs[entry] > 0 ? has_positive : has_negative) = true;
    }
    if (!has_positive || !has_negative) {
      refuse("Column ", problem, " of the code lacks a ", has_positive ? "-1" : "+1",
             ". Each problem needs a positive and a negative class.");
    }
  }
}

void check(const Code& code) {
  detail::check_structure(code);
  if (code.n_classes > static_cast<Index>(code.classes.size())) {
    refuse("The code leaves some class out of every problem.");
  }
  std::vector<std::vector<Index>> rows(code.n_classes);
  for (Index problem = 0; problem < code.n_problems(); ++problem) {
    for (Index entry = code.offsets[problem]; entry < code.offsets[problem + 1]; ++entry) {
      rows[code.classes[entry]].push_back((problem + 1) * code.signs[entry]);
    }
  }
  std::vector<int> order(code.n_classes);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return rows[a] < rows[b]; });
  if (rows[order[0]].empty()) {
    refuse("Row ", order[0], " of the code is all zeros, so that class would never lose.");
  }
  const auto twin = std::adjacent_find(order.begin(), order.end(),
                                       [&](int a, int b) { return rows[a] == rows[b]; });
  if (twin != order.end()) {
    refuse("Rows ", twin[0], " and ", twin[1],
           " of the code are equal, so those classes cannot be told apart.");
  }
}

}  // namespace centroda
