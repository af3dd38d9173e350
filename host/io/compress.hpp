// Compressing output as its name asks.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gbio::io {

// A file is a series of members, each compressed by itself, which every tool reads as one.
struct Compression {
  std::string_view suffix;
  std::size_t member_bytes;
  // An empty member is what bgzip ends with, and harms no other format.
  std::string (*compress)(std::string_view text);
};

// Null if the path has none of the suffixes.
const Compression* compression_of(std::string_view path);

// The path without such a suffix.
std::string_view uncompressed_name(std::string_view path);

}  // namespace gbio::io
