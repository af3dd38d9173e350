/// @file
/// Batched pairwise alignment, with the scores and CIGARs of parasail and ksw2.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/routine.hpp"
#include "gbio/score_matrix.hpp"
#include "gbio/sequences.hpp"
#include "gbio/status.hpp"

namespace gbio {

/// The longest query or target.
constexpr std::int64_t kAlignMaxLength = 1 << 23;

/// Which parts of the two sequences an alignment must cover.
enum class AlignMode : std::int32_t {
  global,  ///< All of both, apart from any free ends.
  local,   ///< The best-scoring part of each.
  extend,  ///< From the start of both, to wherever the score is best.
};

/// Which of several equally good paths is taken.
enum class AlignTies : std::int32_t {
  parasail,  ///< That of parasail's `trace` functions.
  left,      ///< That of ksw2, with gaps as far left as they go.
  right,     ///< That of ksw2 with `KSW_EZ_RIGHT`.
};

/// The ends of the sequences that a global alignment may leave out at no cost.
struct FreeEnds {
  bool query_begin = false;
  bool query_end = false;
  bool target_begin = false;
  bool target_end = false;
};

/// What is aligned, and how it is scored.
///
/// Gap scores are from -128 to 0. As in POA, a gap of k bases scores
/// - k * gap if `gap >= extend` (linear gaps),
/// - else gap + (k - 1) * extend (affine gaps),
/// - or the greater of that and gap2 + (k - 1) * extend2, if `gap > gap2` and `extend < extend2`.
struct AlignOptions {
  AlignMode mode = AlignMode::global;
  FreeEnds free_ends = {};  ///< Only in global mode.
  AlignTies ties = AlignTies::parasail;
  ScoreMatrix matrix = ScoreMatrix::dna(2, -4);
  int gap = -6;
  int extend = -2;
  std::optional<int> gap2 = {};  ///< Given together with `extend2`.
  std::optional<int> extend2 = {};
  /// Keeps the positions in query and target within so many bases of each other; at least 1. The
  /// search stops if the lengths differ by more. Not in local mode, nor with a free end.
  std::optional<int> band = {};
  /// Stops the search once the score has fallen by more than this from its best, not counting the
  /// extension of one gap. Not in local mode, nor with a free end.
  std::optional<int> zdrop = {};
  /// An extension goes on to the query's end if it loses less than this by doing so.
  int end_bonus = 0;
  /// The most bytes of working memory. Parts of a matrix that do not fit are computed again during
  /// the traceback. 0 allows up to an eighth of a GPU's memory.
  std::size_t memory_budget = 0;
};

/// A status: the z-drop or the band stopped the search. The results are complete, and end at the
/// best cell found until then.
constexpr std::int32_t kAlignStopped = 1;
/// A status: `cigars` had no room for this pair's CIGAR. Its score and intervals are complete.
constexpr std::int32_t kAlignCigarsFull = 2;
/// A status: the pair cannot be aligned within `memory_budget`, and has no results.
constexpr std::int32_t kAlignOverBudget = 3;

/// The aligned part of each sequence, 0-based and half-open. All are 0 if nothing is aligned.
struct AlignIntervals {
  std::int32_t query_begin = 0;
  std::int32_t query_end = 0;
  std::int32_t target_begin = 0;
  std::int32_t target_end = 0;
};

/// The operations of a CIGAR, with BAM's numbers. An element is `length << 4 | operation`.
enum class CigarOp : std::uint32_t {
  insertion = 1,  ///< `I`: a query base alone.
  deletion = 2,   ///< `D`: a target base alone.
  equal = 7,      ///< `=`: two bytes that are equal but for case, whatever they score.
  different = 8,  ///< `X`: any other two.
};

/// The most elements that the CIGAR of sequences with these lengths can have.
GBIO_HOST_DEVICE constexpr std::int64_t max_cigar_size(std::int64_t query, std::int64_t target) {
  return query == target ? 2 * query : 2 * (query < target ? query : target) + 1;
}

/// Where the results of `align_pairs` go. Whatever is left empty is not computed.
struct AlignViews {
  Span<std::int32_t> scores;  ///< One for each pair. Its size is the number of pairs.
  /// One for each pair: `kEntryOk`, one of the three above, or `kBadEntry` if a sequence lies
  /// outside its text or is longer than `kAlignMaxLength`.
  Span<std::int32_t> status;
  Span<AlignIntervals> intervals = {};  ///< One for each pair, or none.
  /// One more than there are pairs, or none. Pair i's CIGAR is `cigars` from `cigar_offsets[i]` up
  /// to `cigar_offsets[i + 1]`, and covers exactly its intervals.
  Span<std::int64_t> cigar_offsets = {};
  /// Room for all CIGARs. If it is too small, it is not defined which pairs go without.
  Span<std::uint32_t> cigars = {};
};

/// The call that `align_pairs` makes, for graphs, tuning and the size of its scratch memory.
class AlignPairs final : public Routine {
 public:
  AlignPairs(const SequenceBatch& queries, const SequenceBatch& targets,
             const AlignOptions& options, const AlignViews& results)
      : queries_(queries), targets_(targets), options_(options), results_(results) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  SequenceBatch queries_;
  SequenceBatch targets_;
  AlignOptions options_;
  AlignViews results_;
};

/// Aligns query i to target i. A batch of just one sequence serves every pair.
///
/// With a GPU context the call enqueues its work and returns, and all views are of device memory.
/// Pairs may have any lengths and come in any order. Both back ends give the same bytes.
///
/// @throws InvalidArgument if the options are out of range or do not go together, if a view is
///         malformed or has the wrong size, or if an output overlaps another view.
void align_pairs(const Context& ctx, const SequenceBatch& queries, const SequenceBatch& targets,
                 const AlignOptions& options, const AlignViews& results);

/// How much `align_batch` computes. Each includes those before it.
enum class AlignOutput : std::int32_t { scores, intervals, cigars };

/// Results in host memory, with the members of `AlignViews`.
struct Alignments {
  std::vector<std::int32_t> scores;
  std::vector<std::int32_t> status;
  std::vector<AlignIntervals> intervals;
  std::vector<std::int64_t> cigar_offsets;
  std::vector<std::uint32_t> cigars;

  /// The CIGAR of one pair, if CIGARs were computed.
  Span<const std::uint32_t> cigar(std::size_t pair) const {
    return {cigars.data() + cigar_offsets[pair], cigar_offsets[pair + 1] - cigar_offsets[pair]};
  }
};

/// Aligns sequences in host memory, as `align_pairs` does, and returns once all are done.
///
/// A GPU works on some pairs while others are copied. Here `options.memory_budget` limits all of
/// the GPU's memory that the call takes, and 0 stands for half of what is free.
///
/// @throws InvalidArgument for the same options as `align_pairs`, or if the batches differ in size
///         and neither has just one sequence.
Alignments align_batch(const Context& ctx, const SequenceBatch& queries,
                       const SequenceBatch& targets, const AlignOptions& options = {},
                       AlignOutput output = AlignOutput::cigars);

/// A CIGAR in host memory as text, as in `5=1X2I`. With `merge`, both `=` and `X` become `M`.
/// @throws InvalidArgument if an element has none of BAM's operations.
std::string cigar_text(Span<const std::uint32_t> cigar, bool merge = false);

/// An alignment for people to read: three lines of equal length.
struct AlignedRows {
  std::string query;  ///< With `-` in gaps, as is `target`.
  std::string marks;  ///< `|` between equal bases, `.` between others, and a space in gaps.
  std::string target;
};

/// Lays out the aligned parts of two sequences one above the other.
/// @throws InvalidArgument if the CIGAR is not one of gbio's, or does not fit the sequences.
AlignedRows aligned_rows(std::string_view query, std::string_view target,
                         const AlignIntervals& intervals, Span<const std::uint32_t> cigar);

/// An alignment as parasail's `parasail_result_get_cigar` reports it.
struct ParasailCigar {
  std::string text;
  std::int32_t query_begin = 0;
  std::int32_t target_begin = 0;
  std::int32_t query_end = 0;  ///< The last aligned position, as is `target_end`.
  std::int32_t target_end = 0;
};

/// Converts a result to parasail's own form, which writes some of the bases left out as gaps.
ParasailCigar parasail_cigar(AlignMode mode, const AlignIntervals& intervals,
                             Span<const std::uint32_t> cigar, std::int64_t query_length,
                             std::int64_t target_length);

}  // namespace gbio
