#include "host/io/decompress.hpp"

#include <bzlib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "host/io/error.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::io {
namespace {

using namespace std::string_view_literals;

std::uint8_t* as_bytes(std::span<char> text) {
  return reinterpret_cast<std::uint8_t*>(text.data());
}
std::string_view as_view(std::span<char> text) { return {text.data(), text.size()}; }

std::size_t little_endian(std::span<char> bytes) {
  std::size_t value = 0;
  for (std::size_t at = bytes.size(); at-- > 0;) value = value << 8 | as_bytes(bytes)[at];
  return value;
}

// A bgzip block is a gzip member that states its size, so blocks can be inflated side by side.
class Gzip final : public Decompressor {
 public:
  explicit Gzip(int threads) : threads_(threads), inflater_(threads) {}

  static bool starts(std::string_view start) { return start.starts_with("\x1F\x8B"); }

 private:
  static constexpr std::size_t kFullBlock = 0xFF00;

  struct Block {
    std::span<char> from, to;
  };

  bool is_member(std::string_view start) const override { return starts(start); }

  // The bgzip block that `from` starts with, or nothing.
  static std::span<char> first_block(std::span<char> from) {
    constexpr std::size_t kSmallest = 28;
    if (from.size() < kSmallest || !as_view(from).starts_with("\x1F\x8B\x08\x04") ||
        as_view(from).substr(12, 4) != "BC\2\0"sv) {
      return {};
    }
    const std::size_t size = little_endian(from.subspan(16, 2)) + 1;
    return from.first(size >= kSmallest && size <= from.size() ? size : 0);
  }

  Step begin(std::span<char> from, std::span<char> to) override {
    ending_.lacks_end_block = ending_.last_block_is_full = false;
    blocks_.clear();
    Step step;
    for (auto block = first_block(from); !block.empty();
         block = first_block(from.subspan(step.taken))) {
      const std::size_t size = little_endian(block.last(4));
      ending_.lacks_end_block = size != 0;
      ending_.last_block_is_full = size >= kFullBlock;
      if (size > to.size() - step.written) break;
      blocks_.push_back({block, to.subspan(step.written, size)});
      step = {step.taken + block.size(), step.written + size, true};
    }
    detail::parallel_for(threads_, std::ssize(blocks_), [&](int, std::int64_t index) {
      inflate_whole(blocks_[index].from, blocks_[index].to);
    });
    inflater_.begin_member();
    return step;
  }

  std::size_t wanted_bytes() const override { return inflater_.wanted_bytes(); }
  Step decode(std::span<char> from, std::span<char> to) override {
    return inflater_.inflate(from, to);
  }

  int threads_;
  std::vector<Block> blocks_;
  Inflater inflater_;
};

class Zstd final : public Decompressor {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc{};
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);  // For files made with --long.
  }

  // pzstd begins with a frame that is skipped.
  static bool starts(std::string_view start) {
    return start.starts_with("\x28\xB5\x2F\xFD") ||
           (start.size() >= 4 && start[0] >> 4 == 5 && start.substr(1, 3) == "\x2A\x4D\x18");
  }

 private:
  bool is_member(std::string_view start) const override { return starts(start); }
  Step begin(std::span<char>, std::span<char>) override { return {}; }

  Step decode(std::span<char> from, std::span<char> to) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{to.data(), to.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) {
      throw ReadError(std::string{"the zstd data cannot be read: "} + ZSTD_getErrorName(status));
    }
    return {in.pos, out.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
};

class Xz final : public Decompressor {
 public:
  ~Xz() override { lzma_end(&stream_); }

  static bool starts(std::string_view start) { return start.starts_with("\xFD\x37\x7A\x58\x5A"); }

 private:
  bool is_member(std::string_view start) const override { return starts(start); }

  Step begin(std::span<char>, std::span<char>) override {
    if (lzma_stream_decoder(&stream_, UINT64_MAX, 0) != LZMA_OK) throw std::bad_alloc{};
    return {};
  }

  Step decode(std::span<char> from, std::span<char> to) override {
    stream_.next_in = as_bytes(from);
    stream_.avail_in = from.size();
    stream_.next_out = as_bytes(to);
    stream_.avail_out = to.size();
    const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc{};
    if (status != LZMA_OK && status != LZMA_STREAM_END) fail_damaged();
    return {from.size() - stream_.avail_in, to.size() - stream_.avail_out,
            status == LZMA_STREAM_END};
  }

  lzma_stream stream_{};
};

class Bzip2 final : public Decompressor {
 public:
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

  // A level, and then the mark of a block or of the end.
  static bool starts(std::string_view start) {
    return start.size() >= 7 && start.starts_with("BZh") &&
           (start.substr(4, 3) == "1AY" || start.substr(4, 3) == "\x17\x72\x45");
  }

 private:
  bool is_member(std::string_view start) const override { return starts(start); }

  Step begin(std::span<char>, std::span<char>) override {
    BZ2_bzDecompressEnd(&stream_);
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc{};
    return {};
  }

  Step decode(std::span<char> from, std::span<char> to) override {
    stream_.next_in = from.data();
    stream_.avail_in = from.size();
    stream_.next_out = to.data();
    stream_.avail_out = to.size();
    const int status = BZ2_bzDecompress(&stream_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc{};
    if (status < 0) fail_damaged();
    return {from.size() - stream_.avail_in, to.size() - stream_.avail_out, status == BZ_STREAM_END};
  }

  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::open(std::string_view start, Source source,
                                                 int threads) {
  std::unique_ptr<Decompressor> made;
  if (Gzip::starts(start)) made = std::make_unique<Gzip>(threads);
  if (Zstd::starts(start)) made = std::make_unique<Zstd>();
  if (Xz::starts(start)) made = std::make_unique<Xz>();
  if (Bzip2::starts(start)) made = std::make_unique<Bzip2>();
  if (!made) return nullptr;
  made->source_ = std::move(source);
  made->usual_bytes_ = std::clamp(threads, 2, 32) << 17;
  return made;
}

// At least `least` compressed bytes, unless they end first.
std::span<char> Decompressor::unread(std::size_t least) {
  if (unread_.size() >= least || source_ended_) return unread_;
  const std::size_t kept = unread_.size();
  const std::size_t wanted = std::max(least, usual_bytes_);
  std::unique_ptr<char[]> smaller;
  if (wanted > capacity_) {
    capacity_ = 2 * wanted;
    smaller = std::exchange(buffer_, std::make_unique_for_overwrite<char[]>(capacity_));
  }
  if (kept > 0) std::memmove(buffer_.get(), unread_.data(), kept);
  const std::size_t size = kept + source_({buffer_.get() + kept, wanted - kept});
  source_ended_ = size < wanted;
  return unread_ = {buffer_.get(), size};
}

// Moves on to the next member, with its whole header in the buffer, as ISA-L 2.30 needs it. Returns
// false at the end.
bool Decompressor::find_member() {
  // gzip ignores whatever follows its data. More than a few bytes may be records, though.
  constexpr std::size_t kMostIgnored = 256;
  bool padded = false;
  while (as_view(unread(usual_bytes_ / 2)).starts_with('\0')) {
    padded = true;
    unread_ = unread_.subspan(std::min(as_view(unread_).find_first_not_of('\0'), unread_.size()));
  }
  const std::string_view rest = as_view(unread_);
  if (rest.empty()) return false;
  // In the midst of bgzip data, anything but a block stands where one was lost.
  if (ending_.lacks_end_block && (padded || !is_member(rest))) fail_damaged();
  if (is_member(rest)) return true;
  if (rest.size() > kMostIgnored) {
    throw ReadError(
        "other data follows the compressed data; is it damaged, or joined to a file "
        "of another kind?");
  }
  for (const auto mark : {"\x1F"sv, "\x28\xB5\x2F"sv, "\xFD\x37\x7A\x58"sv, "BZh"sv}) {
    if (mark.starts_with(rest) || rest.starts_with(mark)) fail_damaged();  // A member cut short.
  }
  ending_.ignored_bytes = rest.size();
  unread_ = unread_.last(0);
  return false;
}

std::size_t Decompressor::read(std::span<char> to) {
  to = to.first(std::min<std::size_t>(to.size(), 1 << 30));  // The libraries count in 32 bits.
  for (;;) {
    if (!in_member_ && !find_member()) return 0;
    const Step step = in_member_ ? decode(unread(wanted_bytes()), to) : begin(unread_, to);
    if (in_member_ && step.taken + step.written == 0 && !step.member_ended) fail_damaged();
    unread_ = unread_.subspan(step.taken);
    in_member_ = !step.member_ended;
    if (step.written > 0) return step.written;
  }
}

}  // namespace gbio::io
