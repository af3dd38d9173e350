// Reading PAF, MHAP, SAM, BAM and CRAM as a stream.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/io/cigar.hpp"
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

// What else a file says of an overlap, as bits.
enum OverlapTrait : std::uint8_t {
  kSecondary = 1,
  kFirstMate = 2,
  kSecondMate = 4,
  kRejected = 8,   // Marked as a duplicate, or as having failed quality control.
  kSpliced = 16,   // Its CIGAR skips target bases with N.
  kTwoClips = 32,  // SAM that starts with a hard and a soft clip, of which racon counts the first.
  kCigarInTag = 64,  // SAM whose true CIGAR is in a CG tag, which racon ignores.
  kUnmapped = 128,   // A line of PAF that says so.
};

struct OverlapRecord {
  OverlapSide read, target;
  bool reverse = false;
  std::vector<PairedRun> runs = {};  // Not in PAF and MHAP.
  std::uint8_t traits = 0;
  bool is_supplementary = false;
};

// What a header says of a target.
struct HeaderContig {
  std::string name;
  std::optional<std::int64_t> length;
  std::string md5;  // Of its bases in upper case, or empty.
};

// `bam` stands for CRAM too.
enum class OverlapFormat { paf, mhap, sam, bam };

class AlignmentFile;

// In MHAP, a name is the sequence's number in its file, from 1. Unmapped records of SAM and BAM are
// left out. Failures are FileErrors that name the file and the line.
class OverlapReader {
 public:
  // With `reference`, which is as for AlignmentFile, the records' bases are wanted. SAM is then
  // read as its specification has it, and not as racon does.
  explicit OverlapReader(Input input, std::optional<std::string> reference = {});
  ~OverlapReader();

  // Overwrites `record`, whose names are valid until the next call. Returns false at the end.
  bool next(OverlapRecord& record);

  // The mismatches that the last record claims to have, by its NM tag, and in `bases` its read from
  // the first run on. Nothing if it lacks either.
  std::optional<std::int64_t> claimed_mismatches(std::string& bases) const;
  // The bases and the Phred+33 qualities that the last record holds. Either may be empty.
  void read_text(std::string& bases, std::string& qualities) const;
  const Cigar& cigar() const { return cigar_; }
  // The contigs of the header lines that were read since the last call.
  std::vector<HeaderContig> take_contigs() { return std::exchange(contigs_, {}); }

  // Whether a header line so far says that the records are sorted by position.
  bool is_sorted() const { return is_sorted_; }
  // Of the records that were left out so far.
  std::int64_t unmapped_reads() const { return unmapped_reads_; }
  std::int64_t unmapped_bases() const { return unmapped_bases_; }

  OverlapFormat format() const { return format_; }
  // The number of the last line, or in BAM of the last record, from 1.
  std::int64_t position() const;
  // Once `next` has returned false: what the user should know about how the file ended.
  std::optional<std::string> warning() const { return lines_.warning(); }
  const std::string& name() const { return lines_.input().name(); }

  // Throws FileError about the last record.
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::optional<std::string_view> next_line();
  void detect_format();
  void split(std::string_view line, char separator, std::size_t columns);
  std::int32_t integer(std::size_t column) const;
  void parse_paf(std::string_view line, OverlapRecord& record);
  void parse_mhap(std::string_view line, OverlapRecord& record);
  void parse_header(std::string_view line);
  bool parse_sam(std::string_view line, OverlapRecord& record);
  bool read_bam(OverlapRecord& record);
  void count_unmapped(std::int64_t bases);
  void apply_cigar(std::int64_t position, int flag, OverlapRecord& record) const;

  LineReader lines_;
  std::optional<std::string> reference_;
  OverlapFormat format_ = OverlapFormat::paf;
  std::unique_ptr<AlignmentFile> bam_;
  std::vector<HeaderContig> contigs_;
  std::vector<std::string_view> columns_;
  Cigar cigar_;
  bool is_sorted_ = false;
  std::int64_t unmapped_reads_ = 0;
  std::int64_t unmapped_bases_ = 0;
};

// Whether `path` is a regular file that starts as one of overlaps does. Unaligned BAM is not.
bool holds_overlaps(const std::string& path);

}  // namespace gbio::io
