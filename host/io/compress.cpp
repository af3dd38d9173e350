// The levels are low, since higher ones gain little on bases and would outlast the job.

#include "host/io/compress.hpp"

#include <bzlib.h>
#include <htslib/bgzf.h>
#include <lzma.h>
#include <zstd.h>

#include <cstdint>
#include <new>
#include <utility>

namespace gbio::io {
namespace {

// call(to, size) compresses into `size` bytes and lowers that number. With this much room, only a
// lack of memory makes it fail.
template <class Size, class Call>
std::string compress_with(std::string_view text, const Call& call) {
  std::string member(text.size() + text.size() / 64 + 1024, 0);
  auto size = static_cast<Size>(member.size());
  if (!call(member.data(), size)) throw std::bad_alloc{};
  member.resize(size);
  return member;
}

std::string to_bgzip(std::string_view text) {
  return compress_with<std::size_t>(text, [&](char* to, std::size_t& size) {
    return bgzf_compress(to, &size, text.data(), text.size(), 2) == 0;
  });
}

std::string to_zstd(std::string_view text) {
  return compress_with<std::size_t>(text, [&](char* to, std::size_t& size) {
    size = ZSTD_compress(to, size, text.data(), text.size(), 3);
    return ZSTD_isError(size) == 0;
  });
}

std::string to_xz(std::string_view text) {
  return compress_with<std::size_t>(text, [&](char* to, std::size_t& size) {
    const std::size_t room = std::exchange(size, 0);
    return lzma_easy_buffer_encode(1, LZMA_CHECK_CRC64, nullptr,
                                   reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                                   reinterpret_cast<std::uint8_t*>(to), &size, room) == LZMA_OK;
  });
}

std::string to_bzip2(std::string_view text) {
  return compress_with<unsigned>(text, [&](char* to, unsigned& size) {
    return BZ2_bzBuffToBuffCompress(to, &size, const_cast<char*>(text.data()), text.size(), 9, 0,
                                    0) == BZ_OK;
  });
}

constexpr Compression kCompressions[] = {{".gz", BGZF_BLOCK_SIZE, to_bgzip},
                                         {".bgz", BGZF_BLOCK_SIZE, to_bgzip},
                                         {".zst", 2 << 20, to_zstd},
                                         {".xz", 2 << 20, to_xz},
                                         {".bz2", 1'750'000, to_bzip2}};

}  // namespace

const Compression* compression_of(std::string_view path) {
  for (const Compression& compression : kCompressions) {
    if (path.ends_with(compression.suffix)) return &compression;
  }
  return nullptr;
}

std::string_view uncompressed_name(std::string_view path) {
  if (const Compression* found = compression_of(path)) path.remove_suffix(found->suffix.size());
  return path;
}

}  // namespace gbio::io
