// The reads in a file or an array of alignments, checked and filtered one at a time.
//
// racon's method takes the longest of a read's consecutive alignments, as racon does. The accurate
// method takes all that are primary or supplementary. Neither rule needs to remember a read.
#pragma once

#include <optional>
#include <string>

#include "host/polish/builder.hpp"
#include "host/polish/fit.hpp"
#include "host/polish/inputs.hpp"

namespace gbio::detail::polish {

struct AlignedRead {
  // Of the aligned bases alone, which lie on the target's strand.
  Overlap overlap{};
  io::OverlapRecord record;  // Its names do not last.
  std::string name;
  // What its record holds. For an alignment in the caller's memory, `in_memory` has that instead.
  std::string bases, qualities;
  const PolishAlignment* in_memory = nullptr;
  std::int64_t leading_bases = 0;
  bool stands_for_read = false;  // The summary counts the read by this alignment.

  std::string_view aligned_bases() const;
  std::string_view aligned_qualities() const;  // Empty if they count as none.
  // Valid until this changes.
  Sequence text() const;
};

class AlignedReads {
 public:
  // `builder` has the job's targets. This keeps the counts of its summary.
  AlignedReads(Job& job, const JobBuilder& builder, const Inputs& inputs, int threads);

  // Overwrites `read` with the next one to use. Returns false at the end, and has then added its
  // warnings. Throws as `InputNames::fail` does, also if there was none to use.
  bool next(AlignedRead& read);

  // Once one has been read: whether the header says that they come in the draft's order. `next`
  // then holds them to that.
  bool is_sorted() const { return is_sorted_; }
  // Of all reads so far, whether they are used or not.
  std::int64_t read_count() const { return mapped_reads_ + (file_ ? file_->unmapped_reads() : 0); }
  std::int64_t read_bases() const { return mapped_bases_ + (file_ ? file_->unmapped_bases() : 0); }
  // Throws if the alignments so far were made against another draft.
  void require_fit() const { claims_.require_fit(); }

 private:
  template <class... Parts>
  [[noreturn]] void fail_at(const AlignedRead& read, const Parts&... parts) const;

  bool read_from_file(AlignedRead& read);
  bool read_from_memory(AlignedRead& read);
  void take_header();
  void restore_bases(AlignedRead& read);
  bool read_suitable(AlignedRead& read);
  bool hand_out(AlignedRead& read);
  void finish();

  Job& job_;
  const JobBuilder& builder_;
  std::optional<io::OverlapReader> file_;
  Span<const PolishAlignment> data_;
  std::int64_t next_index_ = 0;
  io::Cigar cigar_;  // Of the last one in memory.

  AlignedRead held_, pending_, primary_;
  bool is_holding_ = false;
  bool has_pending_ = false;
  bool has_ended_ = false;

  std::int32_t last_in_header_ = -1;
  std::vector<bool> is_in_header_;
  bool has_draft_order_ = false;
  bool is_sorted_ = false;
  std::pair<std::int32_t, std::int32_t> last_place_{0, 0};

  ClaimCheck claims_;
  InputFindings findings_;
  std::int64_t mapped_reads_ = 0, mapped_bases_ = 0;
  std::int64_t placed_reads_ = 0;  // On a target of the draft.
};

}  // namespace gbio::detail::polish
