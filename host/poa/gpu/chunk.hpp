// The windows of one launch, and their way to the device and back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "gbio/poa_routine.hpp"
#include "host/runtime/batch.hpp"

namespace gbio::detail::poa {

// The smallest form that holds the weights of some sequences.
enum class Weighting : std::uint8_t { none, qualities, words };

// The size of a window, counting only the sequences that enter its graph.
struct Item {
  std::int64_t bases = 0;
  std::int32_t sequences = 0;
  std::int32_t longest = 0;
  std::int32_t nodes = 0;  // The room that its graph is given.
  std::int32_t slot = 0;   // The room that its consensus is given.
  Weighting weighting = Weighting::none;
  bool is_retry = false;
  bool fails_packing = false;
  bool is_uploaded = false;  // Whether the device has its bases and their weights already.
};

// What the caller has on the device.
struct Uploaded {
  UploadedText bases, qualities;

  bool holds(const PoaSequence& sequence) const;
};

// Guesses the room that a window needs. The window need not have been validated.
Item measure(const PoaWindow& window, const PoaOptions& options, const Uploaded& uploaded = {});

// The same from its first few sequences alone, with some room to spare.
Item guess(const PoaWindow& window, const PoaOptions& options);
void prefetch_for_guess(const PoaWindow& window);

// Of the window's bases and weights, if the others in its launch are weighted no more finely.
std::size_t text_bytes(const Item& item);
// Of its other inputs and its outputs.
std::size_t staged_bytes(const Item& item, const PoaOptions& options);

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
  bool is_uploaded = true;

  Totals with(const Item& item) const {
    return {windows + 1,
            sequences + item.sequences,
            bases + item.bases,
            slots + item.slot,
            std::max(longest, item.longest),
            std::max(nodes, item.nodes),
            std::max(weighting, item.weighting),
            is_uploaded && item.is_uploaded};
  }
  PoaLimits limits(std::size_t max_scratch_bytes) const {
    return {longest, nodes, max_scratch_bytes};
  }
};

// The arrays of a launch, on a lane.
class Arrays {
 public:
  // If it `may_pack`, a base and its quality share a byte.
  Arrays(Lane& lane, const Totals& totals, const PoaOptions& options, const Uploaded& uploaded,
         bool may_pack = false);

  // Makes room for a window after those that `before` sums up.
  void place(const Item& item, const Totals& before) const;
  // The bases and weights have no host side of their own, and are packed into `text_bytes` of
  // pinned memory that the caller lends until `upload_text` returns.
  std::size_t text_bytes() const;
  void stage_text(std::byte* pinned);
  void upload_text() const;
  bool has_packed_bases() const { return has_packed_bases_; }
  // Once all windows have their places, several threads may pack different ones. Returns false
  // if the window's bases and weights cannot share bytes, which makes its outcome meaningless.
  bool pack(std::int64_t place, const PoaWindow& window) const;
  // `index` is the window's place in the whole batch.
  void pack_min_coverage(std::int64_t place, std::int64_t index) const {
    if (!min_coverages_.host.empty()) min_coverages_.host[place] = options_.min_coverages[index];
  }

  PoaOutput output() const {
    return {slot_offsets_.device, consensus_.device, outcomes_.device, coverage_.device};
  }
  Poa routine(const PoaLimits& limits) const;

  const PoaOutcome& outcome(std::int64_t place) const { return outcomes_.host[place]; }
  // The result of the window at this place, whose status must be `ok`.
  PoaResult unpack(std::int64_t place, const PoaWindow& window) const;

 private:
  void pack_weights(const PoaSequence& sequence, std::int64_t offset) const;

  const Context& ctx_;
  const PoaOptions& options_;
  std::optional<Uploaded> uploaded_;  // Nothing if the bases are staged here.
  bool has_packed_bases_;
  Staged<std::int64_t> window_offsets_, slot_offsets_, sequence_offsets_, min_coverages_;
  Staged<TextRange> ranges_;
  Staged<PoaSpan> spans_;
  Staged<char> bases_, qualities_;
  Staged<std::uint32_t> weights_;
  Staged<PoaOutcome> outcomes_;
  Staged<char> consensus_;
  Staged<std::uint32_t> coverage_;
  Staged<std::int32_t> traced_nodes_, traced_partners_, traced_consensus_;
  Staged<std::uint8_t> traced_strands_;
};

}  // namespace gbio::detail::poa
