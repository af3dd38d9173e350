// Undoing gzip, bgzip, zstd, xz and bzip2.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "host/io/inflate.hpp"

namespace gbio::io {

// What was odd about the end of compressed data that was read nonetheless.
struct Ending {
  bool lacks_end_block = false;  // Of bgzip. Some writers leave it out, and so does a cut.
  bool last_block_is_full = false;
  std::size_t ignored_bytes = 0;  // After the last member, apart from zeros.
};

// Takes any number of joined members of one format, and zeros after them.
class Decompressor {
 public:
  // Fills its argument with compressed bytes, unless they end first, and returns their number.
  using Source = std::function<std::size_t(std::span<char>)>;

  // For data that begins with `start`, or null if that is not compressed. Only gzip and bgzip use
  // `threads`.
  static std::unique_ptr<Decompressor> open(std::string_view start, Source source, int threads);
  virtual ~Decompressor() = default;

  // Returns the bytes written, which are 0 only at the end. Throws ReadError.
  std::size_t read(std::span<char> to);
  // Once `read` has returned 0.
  const Ending& ending() const { return ending_; }

 protected:
  using Step = DecodeStep;

  virtual bool is_member(std::string_view start) const = 0;
  // Gets ready for a member. It may decode whole members instead, and then reports their end.
  virtual Step begin(std::span<char> from, std::span<char> to) = 0;
  // What `decode` should get at least, if there is as much.
  virtual std::size_t wanted_bytes() const { return 1; }
  virtual Step decode(std::span<char> from, std::span<char> to) = 0;

  Ending ending_;

 private:
  std::span<char> unread(std::size_t least);
  bool find_member();

  Source source_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t usual_bytes_ = 0;  // Of one read from the source.
  std::span<char> unread_;
  bool source_ended_ = false;
  bool in_member_ = false;
};

}  // namespace gbio::io
