/// @file
/// A batch of sequences, as places in one text.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"

namespace gbio {

/// Where a sequence lies in a text.
struct TextRange {
  std::int64_t offset = 0;
  std::int64_t length = 0;
};

/// Sequences that someone else owns, in host or device memory.
///
/// They may be empty, overlap, repeat and come in any order. Many entries can therefore share one
/// copy of a long sequence, and a part of a read needs no copy at all.
struct SequenceBatch {
  Span<const char> text;
  Span<const TextRange> ranges;  ///< One for each sequence.

  /// The number of sequences.
  GBIO_HOST_DEVICE constexpr std::int64_t size() const { return ranges.size(); }

  /// Whether there is a sequence `index`, and it lies within the text.
  GBIO_HOST_DEVICE constexpr bool holds(std::int64_t index) const {
    if (index < 0 || index >= size()) return false;
    const TextRange range = ranges[index];
    return range.offset >= 0 && range.length >= 0 && range.length <= text.size() - range.offset;
  }

  /// The letters of a sequence that the batch holds.
  GBIO_HOST_DEVICE constexpr Span<const char> operator[](std::int64_t index) const {
    return text.subspan(ranges[index].offset, ranges[index].length);
  }
};

}  // namespace gbio
