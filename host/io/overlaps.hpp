// Reading PAF, MHAP, SAM and BAM as a stream.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/lines.hpp"

namespace gbio::io {

// A run of a CIGAR in which read bases pair with target bases. It begins so far into the overlap's
// intervals, with the read on the target's strand.
struct PairedRun {
  std::int32_t read, target, length;
};

// A half-open interval on the forward strand of a sequence.
struct OverlapSide {
  std::string_view name;
  std::int32_t length = 0;  // Of the whole sequence. 0 for a target if it is not given.
  std::int32_t begin = 0;
  std::int32_t end = 0;
};

struct OverlapRecord {
  OverlapSide read, target;
  bool reverse = false;
  std::vector<PairedRun> runs;  // Only in SAM and BAM.
};

enum class OverlapFormat { paf, mhap, sam, bam };

// In MHAP, a name is the sequence's number in its file, from 1. Unmapped records of SAM and BAM are
// left out. Failures are FileErrors that name the file and the line.
class OverlapReader {
 public:
  explicit OverlapReader(Input input);
  ~OverlapReader();

  // Overwrites `record`, whose names are valid until the next call. Returns false at the end.
  bool next(OverlapRecord& record);

  OverlapFormat format() const { return format_; }
  // The number of the last line, or in BAM of the last record, from 1.
  std::int64_t position() const;
  // Whether the last line has no line break. A cut within optional columns leaves no other trace.
  bool may_be_truncated() const { return lines_.is_unterminated(); }
  const std::string& name() const { return lines_.input().name(); }

 private:
  struct Bam;

  [[noreturn]] void fail(std::string_view problem) const;
  std::optional<std::string_view> next_line();
  void detect_format();
  void split(std::string_view line, char separator, std::size_t columns);
  std::int32_t integer(std::size_t column) const;
  void parse_paf(std::string_view line, OverlapRecord& record);
  void parse_mhap(std::string_view line, OverlapRecord& record);
  bool parse_sam(std::string_view line, OverlapRecord& record);
  bool read_bam(OverlapRecord& record);
  void apply_cigar(std::int64_t position, int flag, OverlapRecord& record) const;

  struct Operation {
    std::int64_t length;
    char kind;
  };

  LineReader lines_;
  OverlapFormat format_ = OverlapFormat::paf;
  std::unique_ptr<Bam> bam_;
  std::vector<std::string_view> columns_;
  std::vector<Operation> cigar_;
};

}  // namespace gbio::io
