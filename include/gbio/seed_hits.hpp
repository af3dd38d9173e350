/// @file
/// The data of seed-hit selection: each read's suffix-array ranges, the queue of active reads, and
/// the hits that are taken from them. The routines are in `gbio/select.hpp`.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "gbio/context.hpp"
#include "gbio/span.hpp"

namespace gbio {

/// The most reads in one batch.
constexpr std::int64_t kSelectMaxReads = 0x7FFFFFFF;
/// The most ranges that one read keeps.
constexpr std::int64_t kSelectMaxRanges = 1 << 30;
/// The most rows in one range.
constexpr std::int64_t kSelectMaxRangeSize = 0xFFFFFFFF;
/// The greatest position in a read.
constexpr std::uint32_t kSelectMaxPosition = (1 << 29) - 1;

/// The suffix-array rows [begin, end) that match one seed. The other fields are copied to its hits.
template <class Row>
struct SeedRange {
  Row begin = 0;
  Row end = 0;
  std::uint32_t position = 0;  ///< Of the seed in the read.
  bool reverse_complement = false;
  bool reverse_index = false;
};

/// One row for one read to try. It takes 12 bytes with 32-bit rows, and 16 with 64-bit rows.
template <class Row>
struct Hit {
  Row row;
  std::int32_t read;
  std::uint32_t position : 29;
  std::uint32_t reverse_complement : 1;
  std::uint32_t reverse_index : 1;
  std::uint32_t top : 1;  ///< The read's top flag when the hit was taken.
};

/// An entry of a `ReadQueue`.
struct QueuedRead {
  std::uint32_t read : 31;
  std::uint32_t top : 1;  ///< Set while the read is still on its top seed.
};

/// The order in which rounds take a read's rows.
enum class SelectOrder {
  /// Draws a range with weight 1 / size², from a generator seeded by the read's name.
  randomized,
  /// Exhausts the narrowest range, then the next.
  best_first,
};

/// How a `SeedHits` is built.
struct SeedHitsOptions {
  SelectOrder order = SelectOrder::randomized;
  /// A read that already has this many ranges loses its widest before it gains another; 0 means
  /// that there is no cap. nvBowtie uses 100.
  std::int64_t max_hits = 0;
};

namespace detail {

struct SeedStore;
struct QueueStore;
struct SelectAccess;

/// `ranges` points to `SeedRange`s whose rows have `row_bytes` bytes.
std::shared_ptr<SeedStore> make_seed_store(const Context& ctx, Span<const std::int64_t> offsets,
                                           const void* ranges, std::int64_t range_count,
                                           int row_bytes, const SeedHitsOptions& options);

}  // namespace detail

/// What a `SeedHits` offers whatever its type of row.
class SeedHitsBase {
 public:
  SeedHitsBase(const SeedHitsBase&) = default;
  SeedHitsBase& operator=(const SeedHitsBase&) = default;

  std::int64_t reads() const;
  SelectOrder order() const;

  /// Each read's try budget, in the context's memory. It is 0 until `select_init` sets it. Rounds
  /// only read it, and drop a read that has none left; between rounds it is the caller's to change.
  Span<std::int32_t> tries() const;

 protected:
  explicit SeedHitsBase(const std::shared_ptr<detail::SeedStore>& store) : store_(store) {}

 private:
  friend struct detail::SelectAccess;
  std::shared_ptr<detail::SeedStore> store_;
};

/// The ranges of a batch of reads, in the memory of a context. Rounds consume their rows.
///
/// Like a `Context`, it is a handle: copies share the data.
template <class Row>
class SeedHits : public SeedHitsBase {
  static_assert(std::is_same_v<Row, std::uint32_t> || std::is_same_v<Row, std::uint64_t>,
                "rows are std::uint32_t or std::uint64_t");

 public:
  /// Where routines write hits of these ranges.
  using Output = Span<Hit<Row>>;

  /// Gives read r the ranges [offsets[r], offsets[r + 1]), inserted in that order. Empty ranges are
  /// dropped. Both arrays may be in host or device memory, and are not needed after the return.
  ///
  /// @param offsets  Ascends from 0 to the number of ranges. It may be empty if there are no reads.
  /// @throws InvalidArgument naming the first read whose offsets are malformed, or else the first
  ///         with a range that ends before it begins or that exceeds a limit above.
  SeedHits(const Context& ctx, Span<const std::int64_t> offsets, Span<const SeedRange<Row>> ranges,
           const SeedHitsOptions& options = {})
      : SeedHitsBase(detail::make_seed_store(ctx, offsets, ranges.data(), ranges.size(),
                                             sizeof(Row), options)) {}
};

/// What the latest round left behind.
struct SelectCounts {
  std::int64_t reads = 0;  ///< The reads in the queue.
  std::int64_t hits = 0;   ///< The hits that the round wrote.
};

/// The active reads and their number, in the memory of a context. Rounds update it in place.
///
/// Like a `Context`, it is a handle: copies share the data.
class ReadQueue {
 public:
  /// An empty queue with room for `capacity` reads.
  ReadQueue(const Context& ctx, std::int64_t capacity);
  ReadQueue(const ReadQueue&) = default;
  ReadQueue& operator=(const ReadQueue&) = default;

  std::int64_t capacity() const;

  /// Replaces the contents with `reads`, from host or device memory, and forgets any failure.
  /// Complete on return.
  /// @throws InvalidArgument if they exceed the capacity or name a read twice.
  void assign(Span<const QueuedRead> reads);

  /// Waits for the context's work and returns the counts.
  /// @throws InvalidArgument if a routine has met bad device data since the last `select_init` or
  ///         `assign`. The message names the read or the entry.
  SelectCounts counts() const;
  /// Waits for the context's work and returns the queued reads. It throws like `counts`.
  std::vector<QueuedRead> to_host() const;

  /// For the caller's kernels, which may also change them: all `capacity()` entries, and the
  /// counts. They must not queue a read twice.
  Span<QueuedRead> device_entries() const;
  SelectCounts* device_counts() const;

 private:
  friend struct detail::SelectAccess;
  std::shared_ptr<detail::QueueStore> store_;
};

}  // namespace gbio
