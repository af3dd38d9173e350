/// @file
/// Batched end-to-end alignment with unit costs: the edit distance, and the path that edlib finds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gbio/routine.hpp"
#include "gbio/span.hpp"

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

/// A path in host memory as a CIGAR string of `=`, `X`, `I` and `D`.
/// @throws InvalidArgument if `path` does not fit the two sequences.
std::string edit_cigar(std::string_view query, std::string_view target,
                       Span<const std::uint32_t> path);

}  // namespace gbio
