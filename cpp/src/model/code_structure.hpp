#pragma once

#include "centroda/code.hpp"

namespace centroda::detail {

// The part of check(code) that makes a code safe to decode with, in one read of it.
void check_structure(const Code& code);

}  // namespace centroda::detail
