// The failure to read or write a file.
#pragma once

#include <string>
#include <string_view>
#include <system_error>

#include "gbio/error.hpp"

namespace gbio::io {

// What messages call the input at `path`.
inline std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

// A piece of the input for a message: in quotes, short, and with nothing that a terminal obeys.
inline std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown = "'";
  for (const char byte : text.substr(0, kLongest)) shown += byte >= ' ' && byte <= '~' ? byte : '?';
  return shown + (text.size() > kLongest ? "...'" : "'");
}

[[noreturn]] inline void fail_with_errno(const std::string& what, int code) {
  throw FileError(what + ": " + std::generic_category().message(code));
}

}  // namespace gbio::io
