// Inflating one gzip member on several threads, with ISA-L as the only decoder.
//
// Deflate data refers to the 32 KiB of text before it, its window. So a thread that starts in the
// middle, at what looks like the header of a block, inflates its slice twice, with two made-up
// windows. Bytes on which the two results agree are text. Where they differ, the pair tells which
// byte of the true window belongs there. A slice counts only if the one before it ends at exactly
// the bit where it began, and the member's checksum covers the result as usual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

struct inflate_state;

namespace gbio::io {

// How far a call has come.
struct DecodeStep {
  std::size_t taken = 0;
  std::size_t written = 0;
  bool member_ended = false;
};

[[noreturn]] void fail_damaged();

// Inflates a whole member whose text fills `to` exactly. Throws ReadError.
void inflate_whole(std::span<char> from, std::span<char> to);

class Inflater {
 public:
  explicit Inflater(int threads);
  ~Inflater();

  void begin_member();
  // The compressed bytes that the next call should get, if there are as many.
  std::size_t wanted_bytes() const;
  // Throws ReadError.
  DecodeStep inflate(std::span<char> from, std::span<char> to);

  // The text so far that came from slices which began in the middle.
  std::int64_t bytes_from_guesses() const { return bytes_from_guesses_; }

 private:
  struct Slice;

  bool may_spread() const;
  std::size_t slice_bytes() const;
  std::size_t spread(std::span<char> from, std::size_t count);
  std::size_t find_cuts(std::span<char> from, std::size_t count);
  std::size_t join_slices(std::span<char> from, std::size_t count);
  std::size_t drain(std::span<char> to);

  int threads_;
  std::unique_ptr<inflate_state> state_;  // Where the text that is certain ends.
  std::vector<Slice> slices_;
  std::size_t next_slice_ = 0;  // Those from here to `joined_` have text to hand out.
  std::size_t joined_ = 0;
  std::int64_t pause_;  // After a guess has failed, one thread inflates so many bytes.
  std::int64_t pause_left_;
  std::int64_t taken_ = 0;
  std::int64_t written_ = 0;
  std::int64_t bytes_from_guesses_ = 0;
};

}  // namespace gbio::io
