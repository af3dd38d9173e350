// The failure to read or write a file, and the words for it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gbio/error.hpp"

namespace gbio::io {

// Thrown without the file's name or the position, which the reader of records adds.
class ReadError : public FileError {
 public:
  using FileError::FileError;
};

// Standard output is a pipe whose reader has seen enough, as in `| head`.
class ClosedPipe : public FileError {
 public:
  using FileError::FileError;
};

// The text with \xNN in place of each byte that is not UTF-8, or that a terminal would obey.
std::string printable(std::string_view text);

// What messages call the input at `path`.
std::string display_name(const std::string& path);

// A piece of the input for a message: in quotes, short and printable.
std::string quote(std::string_view text);

[[noreturn]] void fail_with_errno(const std::string& what, int code);

// Cases of one kind, for a warning that comes once.
struct Tally {
  std::int64_t count = 0;
  std::string first;

  void add(std::string_view example, std::int64_t cases = 1) {
    if (count == 0) first = example;
    count += cases;
  }
};

}  // namespace gbio::io
