#pragma once

#include <doctest/doctest.h>

#include <stdexcept>
#include <string>

template <class Call>
std::string refusal(Call call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "nothing was refused";
}

// The call throws std::invalid_argument, and its message holds the words.
#define CHECK_REFUSED(call, words)                               \
  do {                                                           \
    const std::string message = refusal([&] { (call); });        \
    CHECK_MESSAGE(message.find(words) != message.npos, message); \
  } while (false)
