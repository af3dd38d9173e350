// The windows of one launch, and their way to the device and back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gbio/poa_routine.hpp"
#include "kernels/poa/job.hpp"

namespace gbio::detail::poa {

// The smallest form that holds the weights of some sequences.
enum class Weighting : std::uint8_t { none, qualities, words };

// The size of a window, counting only the sequences that enter its graph.
struct Item {
  std::int64_t index = 0;
  std::int64_t bases = 0;
  std::int32_t sequences = 0;
  std::int32_t longest = 0;
  std::int32_t nodes = 0;  // The room that its graph is given.
  std::int32_t slot = 0;   // The room that its consensus is given.
  Weighting weighting = Weighting::none;
  bool is_retry = false;
};

// Guesses the room that a window needs. The window need not have been validated.
Item measure(const PoaWindow& window, std::int64_t index, const PoaOptions& options);

// Doubles the room that `outcome` found too small. Returns false if the kernel can give no more.
bool enlarge(Item& item, const PoaOutcome& outcome);

struct Totals {
  std::int64_t windows = 0;
  std::int64_t sequences = 0;
  std::int64_t bases = 0;
  std::int64_t slots = 0;
  std::int32_t longest = 1;
  std::int32_t nodes = 1;
  Weighting weighting = Weighting::none;

  Totals with(const Item& item) const {
    return {windows + 1,
            sequences + item.sequences,
            bases + item.bases,
            slots + item.slot,
            std::max(longest, item.longest),
            std::max(nodes, item.nodes),
            std::max(weighting, item.weighting)};
  }
  PoaLimits limits(std::size_t max_scratch_bytes) const {
    return {longest, nodes, max_scratch_bytes};
  }
};

// The arrays of a launch in one piece of memory, the inputs first. Host and device each have one.
class Arrays {
 public:
  // With a null `memory`, only the sizes have a meaning.
  Arrays(const Totals& totals, bool with_trace, std::byte* memory);

  std::size_t input_bytes() const { return input_bytes_; }
  std::size_t bytes() const { return bytes_; }

  PoaInput input() const;
  PoaOutput output() const { return {slot_offsets_, consensus_, outcomes_, coverage_}; }
  TraceOutput trace() const { return trace_; }

  // Puts a window, which `item` describes, after those that `before` sums up. Several threads may
  // pack different windows.
  void pack(const PoaWindow& window, const Item& item, const Totals& before,
            const PoaOptions& options) const;
  // The result of the window that was packed at this place, whose status must be `ok`.
  PoaResult unpack(std::int64_t place, const PoaWindow& window, const PoaOptions& options) const;

 private:
  void pack_weights(const PoaSequence& sequence, std::int64_t offset) const;

  Span<std::int64_t> window_offsets_;
  Span<std::int64_t> sequence_offsets_;
  Span<std::int64_t> slot_offsets_;
  Span<PoaSpan> spans_;
  Span<char> bases_;
  Span<char> qualities_;
  Span<std::uint32_t> weights_;
  Span<PoaOutcome> outcomes_;
  Span<char> consensus_;
  Span<std::uint32_t> coverage_;
  TraceOutput trace_;
  std::size_t input_bytes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace gbio::detail::poa
