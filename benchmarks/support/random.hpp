// Random operands, the same on host and device.
#pragma once

#include <cstdint>
#include <cstring>

#include "gbio/span.hpp"
#include "gbio/tuner.hpp"

namespace gbio::bench {

// Memory to be filled, a word of 8 bytes at a time. It is aligned to words.
struct RandomFill {
  static constexpr int kWordBytes = 8;
  using Format = detail::NumberFormat;

  unsigned char* data;
  std::int64_t bytes;
  Format format;
  double scale;
  std::uint64_t seed;

  GBIO_HOST_DEVICE std::int64_t words() const { return (bytes + kWordBytes - 1) / kWordBytes; }

  GBIO_HOST_DEVICE void write(std::int64_t index) const {
    const std::uint64_t word = encode(mix(seed << 48 ^ static_cast<std::uint64_t>(index)));
    const std::int64_t at = index * kWordBytes;
    if (at + kWordBytes <= bytes) {
      *reinterpret_cast<std::uint64_t*>(data + at) = word;
    } else {
      for (int i = 0; at + i < bytes; ++i) data[at + i] = static_cast<unsigned char>(word >> 8 * i);
    }
  }

 private:
  // SplitMix64.
  GBIO_HOST_DEVICE static std::uint64_t mix(std::uint64_t x) {
    x = (x + 1) * 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
  }

  // The encoding of the number that the highest bits of `random` stand for, rounded towards zero.
  GBIO_HOST_DEVICE std::uint64_t encode_one(std::uint64_t random) const {
    const double value = static_cast<double>(static_cast<std::int64_t>(random)) * 0x1p-63 * scale;
    std::uint64_t bits = 0;
    if (format == Format::float64) {
      std::memcpy(&bits, &value, sizeof value);
      return bits;
    }
    // The factor turns float's exponent bias into half's.
    const auto narrow = static_cast<float>(format == Format::half ? value * 0x1p-112 : value);
    std::memcpy(&bits, &narrow, sizeof narrow);
    if (format == Format::float32) return bits;
    return format == Format::half ? (bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF) : bits >> 16;
  }

  GBIO_HOST_DEVICE std::uint64_t encode(std::uint64_t random) const {
    if (format == Format::bytes) return random;
    const int width = format == Format::float64 ? 64 : format == Format::float32 ? 32 : 16;
    std::uint64_t word = 0;
    for (int shift = 0; shift < 64; shift += width) word |= encode_one(random << shift) << shift;
    return word;
  }
};

}  // namespace gbio::bench
