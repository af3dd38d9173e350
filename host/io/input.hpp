// The bytes of a file or pipe, decompressed if need be.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "gbio/error.hpp"

struct BGZF;

namespace gbio::io {

// Thrown without the file's name or the position, which the reader of records adds.
class ReadError : public FileError {
 public:
  using FileError::FileError;
};

// Plain, gzip or bgzip data, told apart by content.
class Input {
 public:
  // `path` is a local file, never a URL, or "-" for standard input. bgzip data is decompressed on
  // `threads` threads. Messages call the input `name`, if there is one.
  explicit Input(const std::string& path, int threads = 1, const std::string& name = "");

  // Reads up to `size` bytes. Returns 0 only at the end.
  std::size_t read(char* to, std::size_t size);

  const std::string& name() const { return name_; }
  bool compressed() const;

 private:
  std::string name_;
  std::unique_ptr<BGZF, int (*)(BGZF*)> file_;
};

}  // namespace gbio::io
