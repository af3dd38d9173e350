// The CIGAR of SAM: how a read lies on its target.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gbio::io {

struct OverlapRecord;

// Every failure is a ReadError.
class Cigar {
 public:
  void parse(std::string_view text);
  // From the numbers that BAM has, or from their list in a CG tag of SAM.
  void assign(std::span<const std::uint32_t> packed);
  void parse_packed(std::string_view numbers);

  // Sets the intervals and runs of a record that has its strand, and adds to its traits. Of a hard
  // and a soft clip at the start, racon counts only the first.
  void place(std::int64_t position, bool counts_both_clips, OverlapRecord& record) const;

  // Of the bases that a record holds: all of them, and those before the alignment.
  std::int64_t stored_bases() const { return sum_of("MIS=X"); }
  std::int64_t leading_bases() const;
  std::int64_t gap_bases() const { return sum_of("ID"); }

 private:
  struct Operation {
    std::int64_t length;
    char kind;
  };

  void add_packed(std::uint32_t operation);
  std::int64_t sum_of(std::string_view kinds) const;

  std::vector<Operation> operations_;
};

}  // namespace gbio::io
