#pragma once

#include <sstream>
#include <stdexcept>

namespace centroda::detail {

// Throws std::invalid_argument with the parts as its message. They come by value, so that texts of
// every length share one instance.
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(
    Parts... parts) {  // NOLINT(performance-unnecessary-value-param)
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace centroda::detail
