#include "host/io/inflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "host/io/error.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::io {
namespace {

constexpr std::size_t kWindow = 1 << 15;
// A slice is cut to give about so much text, and has room for four times as much.
constexpr std::size_t kSliceText = 1 << 20;
constexpr std::size_t kSliceRoom = 4 * kSliceText;
constexpr std::size_t kShortestSlice = 1 << 17;
// With fewer threads or slices, inflating twice gains nothing.
constexpr int kFewestSlices = 4;
constexpr int kMostSlices = 32;
constexpr std::int64_t kShortestPause = 1 << 19;
// Data that only looks like a header fails within so many bytes.
constexpr std::size_t kProbeBytes = 1 << 12;

using Window = std::array<std::uint8_t, kWindow>;

// At position p, the first has p % 256, and the two differ by 1 + p / 256 in their bits.
constexpr auto kMadeUpWindows = [] {
  std::array<Window, 2> windows{};
  for (std::size_t at = 0; at < kWindow; ++at) {
    windows[0][at] = at % 256;
    windows[1][at] = (at % 256) ^ (1 + at / 256);
  }
  return windows;
}();

// For four code lengths of 3 bits each, the share of all codes that they take, in 128ths.
constexpr auto kCodeShares = [] {
  std::array<std::uint16_t, 1 << 12> shares{};
  for (std::size_t lengths = 0; lengths < shares.size(); ++lengths) {
    for (std::size_t rest = lengths; rest != 0; rest >>= 3) {
      shares[lengths] += (rest & 7) != 0 ? 128 >> (rest & 7) : 0;
    }
  }
  return shares;
}();

// At least 57 bits from this one on.
std::uint64_t bits_at(std::span<char> data, std::size_t bit) {
  std::uint64_t word = 0;
  std::memcpy(&word, data.data() + bit / 8, sizeof word);
  return word >> bit % 8;
}

void point(inflate_state& state, std::span<char> from, std::span<char> to) {
  state.next_in = reinterpret_cast<std::uint8_t*>(from.data());
  state.avail_in = from.size();
  state.next_out = reinterpret_cast<std::uint8_t*>(to.data());
  state.avail_out = to.size();
}

// Gets ready for a block that begins at `bit`. Returns the first byte that the state has not taken.
std::size_t start_at(inflate_state& state, std::span<char> from, std::size_t bit,
                     const std::uint8_t* window) {
  isal_inflate_init(&state);
  isal_inflate_set_dict(&state, const_cast<std::uint8_t*>(window), kWindow);
  state.read_in = static_cast<std::uint8_t>(from[bit / 8]) >> bit % 8;
  state.read_in_length = static_cast<std::int32_t>(8 - bit % 8);
  return bit / 8 + 1;
}

std::size_t bytes_of_bits(std::size_t bits) { return (bits + 7) / 8; }

// For a state that was given the bytes up to `bit`: whether a block has ended just there.
bool has_stopped_at(const inflate_state& state, std::size_t bit) {
  const bool is_at_header =
      state.block_state == ISAL_BLOCK_NEW_HDR || state.block_state == ISAL_BLOCK_HDR;
  return is_at_header && state.avail_in == 0 && state.avail_out > 0 && state.tmp_in_size == 0 &&
         state.read_in_length == static_cast<int>((8 - bit % 8) % 8);
}

// The header of a block with its own codes (RFC 1951, 3.2.7) starts with a complete code.
bool has_complete_code(std::span<char> from, std::size_t bit) {
  const int lengths = 4 + static_cast<int>(bits_at(from, bit + 13) & 15);
  std::uint64_t rest = bits_at(from, bit + 17) & ((std::uint64_t{1} << 3 * lengths) - 1);
  int share = 0;
  for (int step = 0; step < 5; ++step, rest >>= 12) share += kCodeShares[rest & 0xFFF];
  return share == 128;
}

// The first bit in the bytes [begin, end) at which a block seems to begin that has its own codes
// and is not the last. `kProbeBytes` must follow them.
std::optional<std::size_t> find_block(std::span<char> from, std::size_t begin, std::size_t end) {
  constexpr int kStride = 40;
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  std::array<char, 4 * kProbeBytes> text;
  for (std::size_t first = 8 * begin; first + kStride <= 8 * end; first += kStride) {
    const std::uint64_t bits = bits_at(from, first);
    std::uint64_t starts = ~bits & ~bits >> 1 & bits >> 2 & ((std::uint64_t{1} << kStride) - 1);
    for (; starts != 0; starts &= starts - 1) {
      const std::size_t bit = first + std::countr_zero(starts);
      if (!has_complete_code(from, bit)) continue;
      const std::size_t next = start_at(*state, from, bit, kMadeUpWindows[0].data());
      point(*state, from.subspan(next, kProbeBytes), text);
      if (isal_inflate(state.get()) == ISAL_DECOMP_OK && state->bfinal == 0) return bit;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Inflater::Slice {
  // Inflates with one of the made-up windows.
  void guess(std::span<char> from, int pass) {
    const auto state = std::make_unique_for_overwrite<inflate_state>();
    const std::size_t next = start_at(*state, from, begin, kMadeUpWindows[pass].data());
    point(*state, from.first(bytes_of_bits(end)).subspan(next), {text[pass].get(), kSliceRoom});
    const bool fits = isal_inflate(state.get()) == ISAL_DECOMP_OK && has_stopped_at(*state, end);
    if (pass == 0) size = fits ? kSliceRoom - state->avail_out : 0;
  }

  // Writes the true text from `offset` on.
  void copy(std::size_t offset, std::span<std::uint8_t> to) const {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(text[0].get()) + offset;
    const auto* const second = reinterpret_cast<const std::uint8_t*>(text[1].get()) + offset;
    if (begin == 0) {
      std::copy_n(first, to.size(), to.data());
      return;
    }
    const std::uint8_t* const table = letters.data();
    for (std::size_t at = 0; at < to.size(); ++at) {
      to[at] = table[(first[at] ^ second[at]) << 8 | first[at]];
    }
  }

  std::span<std::uint8_t> window() { return std::span{letters}.last(kWindow); }

  std::size_t begin = 0, end = 0;  // In bits. The slice that begins at 0 has its true text.
  std::size_t size = 0;            // Of its text; 0 if it does not end where the next begins.
  std::size_t drained = 0;
  std::array<std::unique_ptr<char[]>, 2> text{std::make_unique_for_overwrite<char[]>(kSliceRoom),
                                              std::make_unique_for_overwrite<char[]>(kSliceRoom)};
  // What each pair of guesses stands for: every byte, and then the true window.
  std::vector<std::uint8_t> letters = [] {
    std::vector<std::uint8_t> all(256 + kWindow);
    std::copy_n(kMadeUpWindows[0].begin(), 256, all.begin());
    return all;
  }();
};

void fail_damaged() { throw ReadError("the compressed data is truncated or damaged"); }

void inflate_whole(std::span<char> from, std::span<char> to) {
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_GZIP;
  point(*state, from, to);
  if (isal_inflate_stateless(state.get()) != ISAL_DECOMP_OK || state->avail_out != 0) {
    fail_damaged();
  }
}

Inflater::Inflater(int threads)
    : threads_(std::min(threads, kMostSlices)),
      state_(std::make_unique_for_overwrite<inflate_state>()),
      pause_(kShortestPause),
      pause_left_(kShortestPause) {}

Inflater::~Inflater() = default;

void Inflater::begin_member() {
  isal_inflate_init(state_.get());
  state_->crc_flag = ISAL_GZIP;
  pause_left_ = std::max(pause_left_, kShortestPause);
}

bool Inflater::may_spread() const {
  return threads_ >= kFewestSlices && pause_left_ <= 0 && next_slice_ == joined_;
}

std::size_t Inflater::slice_bytes() const {
  const double share = static_cast<double>(taken_) / static_cast<double>(written_ + 1);
  return std::clamp(static_cast<std::size_t>(share * kSliceText), kShortestSlice, kSliceText);
}

std::size_t Inflater::wanted_bytes() const {
  return may_spread() ? (threads_ + 1) * slice_bytes() + kProbeBytes : 1;
}

DecodeStep Inflater::inflate(std::span<char> from, std::span<char> to) {
  DecodeStep step;
  if (may_spread() && from.size() >= (kFewestSlices + 1) * slice_bytes() + kProbeBytes) {
    const std::size_t count = (from.size() - kProbeBytes) / slice_bytes() - 1;
    step.taken = spread(from, std::min<std::size_t>(count, threads_));
  }
  step.written = drain(to);
  if (step.taken + step.written == 0) {
    point(*state_, from, to);
    if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) fail_damaged();
    step = {from.size() - state_->avail_in, to.size() - state_->avail_out,
            state_->block_state == ISAL_BLOCK_FINISH};
    pause_left_ -= static_cast<std::int64_t>(step.taken);
  }
  taken_ += static_cast<std::int64_t>(step.taken);
  written_ += static_cast<std::int64_t>(step.written);
  return step;
}

// Inflates up to `count` slices side by side, and returns the bytes that were of use.
std::size_t Inflater::spread(std::span<char> from, std::size_t count) {
  count = find_cuts(from, count);
  const std::uint32_t checksum = state_->crc;
  const std::uint32_t total = state_->total_out;
  detail::parallel_for(threads_, static_cast<std::int64_t>(2 * count), [&](int, std::size_t task) {
    Slice& slice = slices_[task / 2];
    if (task >= 2) return slice.guess(from, static_cast<int>(task % 2));
    if (task == 1) return;
    point(*state_, from.first(bytes_of_bits(slice.end)), {slice.text[0].get(), kSliceRoom});
    if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) fail_damaged();
    slice.size = kSliceRoom - state_->avail_out;
  });
  const std::size_t taken = count > 0 ? join_slices(from, count) : 0;
  // `drain` counts all the text.
  state_->crc = checksum;
  state_->total_out = total;

  // The end of a member spoils the guesses beyond it. Data without cuts spoils them all.
  if (joined_ < std::max<std::size_t>(count, kFewestSlices)) pause_left_ = pause_;
  pause_ = joined_ < kFewestSlices ? 2 * pause_ : kShortestPause;
  return taken;
}

// Gives slices their ends, and returns their number.
std::size_t Inflater::find_cuts(std::span<char> from, std::size_t count) {
  const std::size_t bytes = slice_bytes();
  std::vector<std::optional<std::size_t>> cuts(count);
  detail::parallel_for(threads_, std::ssize(cuts), [&](int, std::size_t index) {
    cuts[index] = find_block(from, (index + 1) * bytes, (index + 2) * bytes);
  });
  std::erase(cuts, std::nullopt);
  if (slices_.size() < cuts.size()) slices_.resize(cuts.size());
  for (std::size_t index = 0; index < cuts.size(); ++index) {
    slices_[index].begin = index > 0 ? slices_[index - 1].end : 0;
    slices_[index].end = cuts[index].value_or(0);
    slices_[index].drained = 0;
  }
  next_slice_ = joined_ = 0;
  return cuts.size();
}

// Hands the true window on for as long as the slices meet, and moves the state to their end.
std::size_t Inflater::join_slices(std::span<char> from, std::size_t count) {
  joined_ = 1;
  if (!has_stopped_at(*state_, slices_[0].end) || slices_[0].size < kWindow) {
    return bytes_of_bits(slices_[0].end) - state_->avail_in;
  }
  for (; joined_ < count && slices_[joined_].size >= kWindow; ++joined_) {
    const Slice& before = slices_[joined_ - 1];
    before.copy(before.size - kWindow, slices_[joined_].window());
    bytes_from_guesses_ += static_cast<std::int64_t>(slices_[joined_].size);
  }
  const Slice& last = slices_[joined_ - 1];
  Window window;
  last.copy(last.size - kWindow, window);
  const std::size_t taken = start_at(*state_, from, last.end, window.data());
  state_->crc_flag = ISAL_GZIP_NO_HDR_VER;
  return taken;
}

// Hands out text of the joined slices.
std::size_t Inflater::drain(std::span<char> to) {
  constexpr std::size_t kPieceBytes = 1 << 17;
  struct Piece {
    const Slice* slice;
    std::size_t offset;
    std::span<std::uint8_t> to;
  };
  const std::span room{reinterpret_cast<std::uint8_t*>(to.data()), to.size()};
  std::vector<Piece> pieces;
  std::size_t written = 0;
  while (next_slice_ < joined_ && written < room.size()) {
    Slice& slice = slices_[next_slice_];
    const std::size_t size =
        std::min({kPieceBytes, slice.size - slice.drained, room.size() - written});
    pieces.push_back({&slice, slice.drained, room.subspan(written, size)});
    written += size;
    slice.drained += size;
    if (slice.drained == slice.size) ++next_slice_;
  }
  detail::parallel_for(threads_, std::ssize(pieces), [&](int, std::size_t index) {
    pieces[index].slice->copy(pieces[index].offset, pieces[index].to);
  });
  state_->crc = crc32_gzip_refl(state_->crc, room.data(), written);
  state_->total_out += written;
  return written;
}

}  // namespace gbio::io
