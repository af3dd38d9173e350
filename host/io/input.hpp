// The bytes of a file or pipe, decompressed if need be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "host/io/error.hpp"
#include "host/io/file.hpp"

struct hFILE;

namespace gbio::io {

// Plain, gzip, bgzip, zstd, xz or bzip2 data, told apart by content.
class Input {
 public:
  // `path` is a local file, never a URL, or "-" for standard input. With several `threads`, long
  // compressed data is decompressed while the caller works, and bgzip on all of them. Messages call
  // the input `name`, if there is one.
  explicit Input(const std::string& path, int threads = 1, const std::string& name = "");
  // The bytes [begin, end) of a file, as they are.
  Input(const File& file, std::int64_t begin, std::int64_t end);
  ~Input();
  Input(Input&& other) noexcept;
  Input& operator=(Input&& other) noexcept;

  // Reads up to `size` bytes. Returns 0 only at the end. Throws ReadError.
  std::size_t read(char* to, std::size_t size);
  // Starts to decompress now, on a thread of its own, and up to `bytes` ahead of `read`, or a few
  // megabytes if that is more.
  void read_ahead(std::size_t bytes);

  const std::string& name() const { return name_; }
  int threads() const { return threads_; }
  bool compressed() const;
  // The offset of the byte that `read` returns next, in the data after any decompression.
  std::int64_t offset() const { return offset_; }

  // Once the end is reached: what the user should know about how the data ended.
  std::optional<std::string> warning() const;
  // Likewise: whether it is bgzip without the last block, and stops where no writer would.
  bool is_cut_between_blocks() const;

  // BAM and CRAM are not for `read`. AlignmentFile takes the stream over, and reports its end.
  bool is_bam_or_cram() const;
  hFILE* release();
  void note_missing_end_block();

 private:
  struct Stream;

  std::string name_;
  int threads_ = 1;
  std::unique_ptr<Stream> stream_;  // Null for a range.
  const File* range_ = nullptr;
  std::int64_t offset_ = 0;
  std::int64_t end_ = 0;
};

// The warnings of many inputs, as one.
class InputWarnings {
 public:
  void add(const std::optional<std::string>& warning) {
    if (warning) tally_.add(*warning);
  }
  std::optional<std::string> text() const;

 private:
  Tally tally_;
};

}  // namespace gbio::io
