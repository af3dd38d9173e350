/// @file
/// The consensus of groups of reads as a sequencer gives them: amplicons, UMIs, alleles, proteins.
///
/// A group's result depends on nothing but its reads and the options. It is the same on every back
/// end, and in any company.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/context.hpp"
#include "gbio/poa.hpp"
#include "gbio/score_matrix.hpp"
#include "gbio/span.hpp"

namespace gbio {

/// The most alleles of a group.
constexpr int kMaxAlleles = 16;

/// The gaps that suit proteins: 11 for a gap, and 1 for each residue in it.
constexpr PoaScores kMatrixGaps{0, 0, -12, -1};

/// A read, which refers to the caller's memory. Case is ignored, and U counts as T. A read without
/// qualities may be a row of an alignment, whose gaps `-` and `.` are left out.
struct GroupRead {
  std::string_view bases;
  std::string_view qualities = {};  ///< Empty, or one Phred+33 byte for each base.
  /// Whether an aligner has replaced the sequenced bases by their reverse complement.
  bool reversed = false;
};

/// Reads that are meant to come from one molecule or place, on either strand.
using ReadGroup = std::vector<GroupRead>;

/// Sequences that tell which strand of a consensus is the forward one.
class StrandReference {
 public:
  /// Keeps a sample of their k-mers, and not the sequences.
  explicit StrandReference(Span<const std::string_view> sequences);

  /// Whether `bases` are from the reverse strand; nothing if they match neither.
  std::optional<bool> is_reverse(std::string_view bases) const;

 private:
  int k_ = 0;
  int sampling_ = 0;
  std::vector<std::uint64_t> kmers_;
};

/// How groups are turned into consensus sequences.
struct GroupOptions {
  /// Of the POA. If absent, they are those of `PoaScores`, or with a matrix `kMatrixGaps`.
  std::optional<PoaScores> scores = {};
  /// Replaces the match and mismatch scores. If it is for amino acids, no sequence is reversed or
  /// dropped, nothing is cut or rescored, and `alleles` and `reference` are refused.
  std::optional<ScoreMatrix> matrix = {};
  /// If absent, it is global with a matrix or with `spanning`, and else local.
  std::optional<PoaMode> mode = {};
  /// Says that all reads of a group are on one strand, and start and end at the same two places.
  bool spanning = false;
  /// A group with fewer usable reads gets no consensus, and no allele has fewer.
  std::int64_t min_reads = 1;
  /// The most consensuses of a group. It is split only if its reads clearly fall into alleles.
  int alleles = 1;
  /// Returns the multiple sequence alignment of each consensus and its reads.
  bool alignment = false;
  /// Orients the results. Without it, a result is on the strand on which most reads were given.
  const StrandReference* reference = nullptr;

  /// Whether there is a matrix, and it has letters that are no code of nucleotides.
  bool has_protein_matrix() const {
    return matrix && matrix->letters().find_first_of("EFILPQ") != std::string_view::npos;
  }
};

/// One consensus of a group.
struct GroupAllele {
  std::string consensus;                 ///< In upper case.
  std::string qualities = {};            ///< Phred+33, one for each base. Empty for proteins.
  std::vector<std::int64_t> reads = {};  ///< The indices in the group of its reads, in order.
  std::vector<bool> reversed = {};  ///< For each of them, whether it was given on the other strand.
  std::vector<std::string> alignment =
      {};                              ///< If asked for: a row for each of them, with `-` in gaps,
  std::string aligned_consensus = {};  ///< and the row of the consensus.
  bool matches_reference = false;      ///< Whether `GroupOptions::reference` has oriented it.
};

/// What became of a group.
enum class GroupStatus : std::int32_t {
  ok,
  too_few_reads,  ///< Fewer than `GroupOptions::min_reads` are left once the outliers are dropped.
  out_of_memory,  ///< It needs more memory than there is.
};

/// The result of one group.
struct GroupResult {
  GroupStatus status = GroupStatus::ok;
  /// From the one with most reads down. There is none unless the status is `ok`.
  std::vector<GroupAllele> alleles;
  /// The reads that are in no allele.
  std::int64_t dropped = 0;
  /// Whether the host did any of the alignments of it, or of the groups rescored with it: its
  /// context is a CPU one, or the GPU had no room.
  bool on_cpu = false;
  /// With `out_of_memory`, a budget below which the group cannot finish.
  std::size_t bytes_needed = 0;
};

/// Computes the consensus of any number of groups, and returns the results in their order.
///
/// It orients the reads, drops those that are unlike the others, aligns the rest by POA, cuts the
/// ends that under half of them cover, and rescores the result with a pair HMM.
///
/// @param memory_budget  As for `poa_consensus`.
/// @throws InvalidArgument naming the option, or the group and read, that is wrong.
std::vector<GroupResult> group_consensus(const Context& ctx, Span<const ReadGroup> groups,
                                         const GroupOptions& options = {},
                                         std::size_t memory_budget = 0);

}  // namespace gbio
