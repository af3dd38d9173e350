// A window's sequences in the caller's arrays.
#pragma once

#include "kernels/poa/bases.hpp"
#include "kernels/poa/team.cuh"

namespace gbio::detail::poa {

struct Window {
  PoaStatus status;
  int index;
  int first_sequence;
  int used;  // How many of its sequences with bases enter the graph.
};

struct Layer {
  std::int64_t offset;
  int length;
  int index;
};

// Offsets that make no sense give a range that lies in no text.
GBIO_DEVICE TextRange range_at(const Input& input, std::int64_t sequence) {
  if (input.ranges != nullptr) return input.ranges[sequence];
  const std::int64_t begin = input.sequence_offsets[sequence];
  const std::uint64_t end = input.sequence_offsets[sequence + 1];
  return {begin, static_cast<std::int64_t>(end - begin)};
}

GBIO_DEVICE Layer layer_at(const Input& input, int sequence) {
  const TextRange range = range_at(input, sequence);
  return {range.offset, static_cast<int>(range.length), sequence};
}

GBIO_DEVICE PoaSpan given_span(const Team& team, int sequence) {
  return team.input.spans == nullptr || team.settings.plain ? PoaSpan{}
                                                            : team.input.spans[sequence];
}

GBIO_DEVICE bool is_range(std::int64_t begin, std::int64_t end, std::int64_t size) {
  return 0 <= begin && begin <= end && end <= size;
}

// Checks every offset and span of a window, so that the other steps can trust them.
GBIO_DEVICE Window open_window(const Team& team, int index) {
  const Input& input = team.input;
  const std::int64_t first = input.window_offsets[index];
  const std::int64_t end = input.window_offsets[index + 1];
  if (!is_range(first, end, input.sequence_count) ||
      !is_range(team.output.offsets[index], team.output.offsets[index + 1], team.output.size)) {
    return {PoaStatus::invalid_input, index, 0, 0};
  }
  const std::uint64_t backbone_length = first == end ? 0 : range_at(input, first).length;
  bool invalid = !team.settings.plain && backbone_length == 0;
  bool too_long = false;
  int with_bases = 0;
#pragma unroll 1
  for (std::int64_t at = first + warp::lane(); at < end; at += kLanes) {
    const auto [offset, length] = range_at(input, at);
    invalid |= offset < 0 || length < 0 || length > input.base_count - offset;
    too_long |= length > team.capacity.length;
    if (length == 0) continue;
    ++with_bases;
    const PoaSpan span = given_span(team, static_cast<int>(at));
    if (at == first || (span.begin == 0 && span.end == 0)) continue;
    invalid |= span.begin < 0 || span.begin >= span.end ||
               static_cast<std::uint64_t>(span.end) > backbone_length;
  }
  if (warp::any(invalid)) return {PoaStatus::invalid_input, index, 0, 0};
  if (warp::any(too_long)) return {PoaStatus::too_large, index, 0, 0};
  int used = min(warp::sum(with_bases), team.settings.max_sequences);
  if (!team.settings.plain && used == 2) used = 1;
  return {PoaStatus::ok, index, static_cast<int>(first), used};
}

}  // namespace gbio::detail::poa
