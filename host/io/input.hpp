// The bytes of a file or pipe, decompressed if need be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "gbio/error.hpp"
#include "host/io/file.hpp"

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
  // The bytes [begin, end) of a file, as they are.
  Input(const File& file, std::int64_t begin, std::int64_t end);

  // Reads up to `size` bytes. Returns 0 only at the end.
  std::size_t read(char* to, std::size_t size);

  const std::string& name() const { return name_; }
  bool compressed() const;
  // The offset of the byte that `read` returns next, in the data after any decompression.
  std::int64_t offset() const { return offset_; }

  // BAM is read by htslib from `native`, and followed by `check_end`. Ask before the first read.
  bool is_bam() const;
  BGZF* native() const { return file_.get(); }
  // Only after the header: to read that, htslib asks its reading thread to look at the file's end,
  // and waits for ever if that thread has already stopped at damaged data.
  void start_threads();
  void check_end() const;

 private:
  std::size_t read_some(char* to, std::size_t size);

  std::string name_;
  std::unique_ptr<BGZF, int (*)(BGZF*)> file_;  // Null for a range.
  int threads_to_start_ = 1;
  const File* range_ = nullptr;
  std::int64_t offset_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace gbio::io
