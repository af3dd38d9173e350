// Reading FASTA, FASTQ, GFA, BAM and CRAM as a stream of sequences.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/lines.hpp"

namespace gbio::io {

class AlignmentFile;

struct Record {
  std::string name;       // The header up to its first white space.
  std::string comment;    // The rest of the header.
  std::string bases;      // As written, less white space. It may be empty.
  std::string qualities;  // Phred+33, one for each base; empty in FASTA.
  // Where the input has each of the two, if it has them in one piece.
  std::optional<std::int64_t> bases_offset, qualities_offset;
};

// Each record is FASTA or FASTQ by its first byte, and may be wrapped. Anything else in the file is
// an error, where htslib's kseq would skip it or take a damaged file for a shorter one. Of GFA it
// gives the segments. Of BAM and CRAM it gives each read once, as it was sequenced, with /1 or /2
// after the name of a mate.
class SequenceReader {
 public:
  // A record may have `most_bases` bases, and a line twice as many bytes. `reference` is the local
  // file that an aligned CRAM was made with.
  explicit SequenceReader(Input input, std::size_t most_bases = INT32_MAX,
                          std::string reference = "");
  explicit SequenceReader(const std::string& path) : SequenceReader(Input{path}) {}
  ~SequenceReader();
  SequenceReader(const SequenceReader&) = delete;
  SequenceReader& operator=(const SequenceReader&) = delete;

  // Overwrites `record`, reusing its memory. Returns false at the end.
  // Throws FileError naming the file, the record and the line.
  bool next(Record& record);

  // Throws FileError about the record last read.
  [[noreturn]] void fail(std::string_view problem) const;

  // The number of records begun.
  std::int64_t count() const { return count_; }
  const std::string& name() const { return lines_.input().name(); }
  // Once `next` has returned false: what the user should know about how the file ended.
  std::optional<std::string> warning() const { return lines_.input().warning(); }

 private:
  bool read_alignment(Record& record);
  bool parse_gfa(Record& record);
  void check_length(const Record& record) const;
  bool parse(Record& record);
  void append_bases(Record& record, std::string_view line) const;
  void parse_fasta(Record& record);
  void parse_fastq(Record& record);

  LineReader lines_;
  std::size_t most_bases_;
  std::string reference_;
  std::unique_ptr<AlignmentFile> alignments_;
  bool is_gfa_ = false;
  std::int64_t count_ = 0;
  std::string record_name_;
};

}  // namespace gbio::io
