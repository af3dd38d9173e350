/// @file
/// Seed-hit selection: which suffix-array rows each read of an aligner tries next.
///
/// Results are identical on every back end and in every run. With a GPU context each call enqueues
/// work on the context's stream and returns, so that a CUDA graph can capture it; spans and
/// pointers then refer to memory that the GPU can reach. Containers must belong to the same device
/// as the context. Every call throws InvalidArgument, before it changes anything, for a fault that
/// the host can see; `ReadQueue::counts` reports those that lie in device data.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gbio/routine.hpp"
#include "gbio/seed_hits.hpp"

namespace gbio {

/// The most hits that a read may take in one round.
constexpr std::int64_t kSelectMaxHitsPerRound = 1 << 20;

/// The name of read r is bytes [offsets[r], offsets[r + 1]), up to any NUL among them.
struct ReadNames {
  Span<const char> bytes;
  Span<const std::int64_t> offsets;
};

/// How reads start.
struct SelectInitOptions {
  std::int32_t tries = 15;
  /// Sets every read's top flag. Best-first, it marks the hits of the narrowest range. Randomized,
  /// it makes the read take from its widest range without drawing, as nvBowtie does.
  bool top_seed = false;
};

/// Which of a read's ranges a `HitIndex` numbers.
enum class HitScope {
  all,
  widest_range,     ///< What nvBowtie calls selecting from the top range.
  narrowest_range,  ///< The true top, where a best-first round begins.
};

namespace detail {

struct IndexStore;

/// What the selection routines share: a name, and by default nothing to tune.
class SelectRoutine : public Routine {
 public:
  TuningKey classify() const override { return {name_, 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {Params{}}; }

 protected:
  explicit SelectRoutine(const char* name) : name_(name) {}
  const char* name() const { return name_; }

 private:
  const char* name_;
};

}  // namespace detail

/// Starts selection: sets every read's tries, and fills `queue` with all reads in order. For the
/// randomized order it also seeds each read's generator from its name, and weighs its ranges; for
/// best-first, `names` may be empty. A read with malformed name offsets gets no tries.
class SelectInit final : public detail::SelectRoutine {
 public:
  SelectInit(const SeedHitsBase& seeds, const ReadNames& names, const ReadQueue& queue,
             const SelectInitOptions& options = {})
      : SelectRoutine("select_init"),
        seeds_(seeds),
        names_(names),
        queue_(queue),
        options_(options) {}

  void validate() const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  SeedHitsBase seeds_;
  ReadNames names_;
  ReadQueue queue_;
  SelectInitOptions options_;
};

/// One round: each queued read that has tries and rows left takes up to `hits_per_read` hits.
///
/// Exactly the reads that got a hit stay in `queue`, in their order. Their hits fill the front of
/// `hits`, read by read, each read's in the order taken.
///
/// `hits` needs room for `hits_per_read` hits for each queued read. Only the device knows their
/// number: with too little room the round takes nothing, and `ReadQueue::counts` throws.
/// `hit_offsets` is empty, or has one element more than the queue has room for; the hits of the
/// i-th remaining read are then [hit_offsets[i], hit_offsets[i + 1]).
class Select final : public detail::SelectRoutine {
 public:
  template <class Row>
  Select(const SeedHits<Row>& seeds, const ReadQueue& queue, std::int64_t hits_per_read,
         typename SeedHits<Row>::Output hits, Span<std::int64_t> hit_offsets = {})
      : SelectRoutine("select"),
        seeds_(seeds),
        queue_(queue),
        hits_per_read_(hits_per_read),
        hits_(hits.data()),
        room_(hits.size()),
        hit_offsets_(hit_offsets) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  SeedHitsBase seeds_;
  ReadQueue queue_;
  std::int64_t hits_per_read_;
  void* hits_;
  std::int64_t room_;
  Span<std::int64_t> hit_offsets_;
};

/// Between rounds, changes the reads whose byte in `mask`, which has one for each read, is not 0.
class UpdateReads final : public detail::SelectRoutine {
 public:
  /// Empties their lists for good. They leave the queue in the next round.
  static UpdateReads stop(const SeedHitsBase& seeds, Span<const std::uint8_t> mask) {
    return {"stop_reads", seeds, mask, true, 0};
  }
  /// Sets their try budgets. A read that has left the queue does not return by itself.
  static UpdateReads reset_tries(const SeedHitsBase& seeds, Span<const std::uint8_t> mask,
                                 std::int32_t tries) {
    return {"reset_tries", seeds, mask, false, tries};
  }

  void validate() const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  UpdateReads(const char* name, const SeedHitsBase& seeds, Span<const std::uint8_t> mask, bool stop,
              std::int32_t tries)
      : SelectRoutine(name), seeds_(seeds), mask_(mask), stop_(stop), tries_(tries) {}

  SeedHitsBase seeds_;
  Span<const std::uint8_t> mask_;
  bool stop_;
  std::int32_t tries_;
};

/// What a `HitIndex` offers whatever its type of row.
class HitIndexBase {
 public:
  HitIndexBase(const HitIndexBase&) = default;
  HitIndexBase& operator=(const HitIndexBase&) = default;

  /// Waits for the context's work and returns the number of hits.
  std::int64_t total() const;

 protected:
  HitIndexBase(const Context& ctx, const SeedHitsBase& seeds, HitScope scope);

 private:
  friend struct detail::SelectAccess;
  std::shared_ptr<detail::IndexStore> store_;
};

/// Numbers the rows that `seeds` has left: by read, then by slot of the read's list, then by row.
///
/// It is a snapshot, which later rounds do not change, so that a page costs time in proportion to
/// its own size alone. Like a `Context`, it is a handle: copies share the data.
template <class Row>
class HitIndex : public HitIndexBase {
 public:
  /// Allocates the index and runs `NumberHits`.
  HitIndex(const Context& ctx, const SeedHits<Row>& seeds, HitScope scope = HitScope::all)
      : HitIndexBase(ctx, seeds, scope) {}
};

/// Takes a new snapshot of the `SeedHits` that `index` was made for.
class NumberHits final : public detail::SelectRoutine {
 public:
  explicit NumberHits(const HitIndexBase& index) : SelectRoutine("number_hits"), index_(index) {}

  void validate() const override {}
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  HitIndexBase index_;
};

/// Writes the hits numbered from `begin` on to `page`, until either ends, and how many they were to
/// `count`, which may be null. It consumes nothing, and top flags are clear.
class SelectAll final : public detail::SelectRoutine {
 public:
  template <class Row>
  SelectAll(const HitIndex<Row>& index, std::int64_t begin, typename SeedHits<Row>::Output page,
            std::int64_t* count)
      : SelectRoutine("select_all"),
        index_(index),
        begin_(begin),
        page_(page.data()),
        room_(page.size()),
        count_(count) {}

  void validate() const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  HitIndexBase index_;
  std::int64_t begin_;
  void* page_;
  std::int64_t room_;
  std::int64_t* count_;
};

/// Runs `SelectInit`.
inline void select_init(const Context& ctx, SeedHitsBase& seeds, const ReadNames& names,
                        ReadQueue& queue, const SelectInitOptions& options = {}) {
  SelectInit{seeds, names, queue, options}.run(ctx);
}

/// Runs `Select`.
template <class Row>
void select(const Context& ctx, SeedHits<Row>& seeds, ReadQueue& queue, std::int64_t hits_per_read,
            typename SeedHits<Row>::Output hits, Span<std::int64_t> hit_offsets = {}) {
  Select{seeds, queue, hits_per_read, hits, hit_offsets}.run(ctx);
}

/// Runs `UpdateReads::stop`.
inline void stop_reads(const Context& ctx, SeedHitsBase& seeds, Span<const std::uint8_t> mask) {
  UpdateReads::stop(seeds, mask).run(ctx);
}

/// Runs `UpdateReads::reset_tries`.
inline void reset_tries(const Context& ctx, SeedHitsBase& seeds, Span<const std::uint8_t> mask,
                        std::int32_t tries) {
  UpdateReads::reset_tries(seeds, mask, tries).run(ctx);
}

/// Runs `SelectAll`.
template <class Row>
void select_all(const Context& ctx, const HitIndex<Row>& index, std::int64_t begin,
                typename SeedHits<Row>::Output page, std::int64_t* count) {
  SelectAll{index, begin, page, count}.run(ctx);
}

}  // namespace gbio
