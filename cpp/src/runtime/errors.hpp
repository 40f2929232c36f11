#pragma once

#include <sstream>
#include <stdexcept>

namespace centroda::detail {

// Throws std::invalid_argument with the parts as its message.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace centroda::detail
