/// @file
/// Batched end-to-end alignment with unit costs: the edit distance, and the path that edlib finds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/routine.hpp"
#include "gbio/sequences.hpp"
#include "gbio/span.hpp"
#include "gbio/uploaded_text.hpp"

namespace gbio {

/// The longest query or target.
constexpr std::int32_t kEditMaxLength = 1 << 28;

/// Where a pair's sequences lie in `bases`, and where its path goes in `paths`.
///
/// Sequences may be empty and may overlap, so many queries can share one copy of a target. A path
/// takes `edit_path_words` words, and must not overlap another.
struct EditPair {
  std::int64_t query = 0;
  std::int64_t target = 0;
  std::int32_t query_length = 0;
  std::int32_t target_length = 0;
  std::int64_t path = 0;
};

/// The words that hold one bit for each of `length` bases.
GBIO_HOST_DEVICE constexpr std::int64_t edit_mask_words(std::int64_t length) {
  return (length + 31) / 32;
}

/// The size of a path. It is two masks, each starting at a word, lowest bit first: the query bases
/// that are inserted, then the target bases that are deleted. The other bases pair up in order.
/// Bits past the end of a sequence are 0.
GBIO_HOST_DEVICE constexpr std::int64_t edit_path_words(const EditPair& pair) {
  return edit_mask_words(pair.query_length) + edit_mask_words(pair.target_length);
}

/// The call that `edit_paths` makes, for graphs, tuning and the size of its scratch memory.
class EditPaths final : public Routine {
 public:
  EditPaths(Span<const char> bases, Span<const EditPair> pairs, Span<std::int32_t> distances,
            Span<std::uint32_t> paths)
      : bases_(bases), pairs_(pairs), distances_(distances), paths_(paths) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  Span<const char> bases_;
  Span<const EditPair> pairs_;
  Span<std::int32_t> distances_;
  Span<std::uint32_t> paths_;
};

/// Aligns each pair's query to its target, end to end. A mismatch, an insertion and a deletion each
/// cost 1, and bases are bytes that match if they are equal.
///
/// Among equally good paths, both back ends return the one that edlib 1.2.7 returns. With a GPU
/// context the call enqueues its work and returns, and all views are of device memory. Pairs are
/// started in order, so a batch ends soonest with the longest first.
///
/// @param distances  One for each pair: its edit distance, or -1 if the pair reaches outside
///                   `bases` or `paths` or is longer than `kEditMaxLength`. Such a pair has no
///                   path.
/// @param paths      Words that belong to no pair are untouched.
/// @throws InvalidArgument if a view is malformed, if an output overlaps another view, or if
///         `distances` and `pairs` differ in size.
void edit_paths(const Context& ctx, Span<const char> bases, Span<const EditPair> pairs,
                Span<std::int32_t> distances, Span<std::uint32_t> paths);

/// What `edit_align` returns.
struct EditAlignments {
  std::vector<std::int32_t> distances;  ///< One for each pair.
  std::vector<std::int64_t> offsets;    ///< Where each path begins in `paths`, and then their end.
  std::vector<std::uint32_t> paths;
  /// The pairs that the host aligned: all on a CPU context, else those that exceed the budget.
  std::int64_t on_cpu = 0;

  Span<const std::uint32_t> path(std::size_t pair) const {
    return {paths.data() + offsets[pair], offsets[pair + 1] - offsets[pair]};
  }
};

/// `edit_paths` from host memory to host memory: aligns query i to target i, for any number.
///
/// The call sizes its own batches, and overlaps packing, copies and kernels. The context keeps the
/// memory for the next call, until `Context::release_memory`.
///
/// @param memory_budget  Bytes of a GPU's memory to stay within; 0 chooses from what is free.
/// @param uploaded       Saves the upload, if it is the text of both `queries` and `targets`.
/// @throws InvalidArgument if the batches differ in size, or if a sequence lies outside its text or
///         is longer than `kEditMaxLength`.
EditAlignments edit_align(const Context& ctx, const SequenceBatch& queries,
                          const SequenceBatch& targets, std::size_t memory_budget = 0,
                          const UploadedText& uploaded = {});

/// A path in host memory as a CIGAR string of `=`, `X`, `I` and `D`.
/// @throws InvalidArgument if `path` does not fit the two sequences.
std::string edit_cigar(std::string_view query, std::string_view target,
                       Span<const std::uint32_t> path);

}  // namespace gbio
