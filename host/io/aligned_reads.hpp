// Reading whole records of SAM, BAM or CRAM, with their bases, places and tags.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/io/alignments.hpp"
#include "host/io/lines.hpp"

namespace gbio::io {

// Every failure is a FileError that names the file and the record.
class AlignedReads {
 public:
  // `reference` is the local file that an aligned CRAM was made with.
  AlignedReads(const std::string& path, int threads, const std::string& reference);
  AlignedReads(const AlignedReads&) = delete;
  AlignedReads& operator=(const AlignedReads&) = delete;

  sam_hdr_t* header() const { return binary_ ? binary_->header() : text_header_.get(); }
  const std::string& name() const { return lines_.input().name(); }

  // Lets `next` pass over the records outside these regions, each as in "chr1:1-100", if the file
  // is a BAM with an index beside it that is not older.
  void prefer(std::vector<std::string> regions);

  // Valid until the next call; null at the end.
  const bam1_t* next();

  // Throws about the record last read.
  [[noreturn]] void fail(std::string_view problem) const;
  // Once `next` has returned null: what the user should know about how the file ended.
  std::optional<std::string> warning() const { return lines_.warning(); }

 private:
  void read_text_header();
  const bam1_t* next_line();

  std::string path_;
  LineReader lines_;
  std::optional<AlignmentFile> binary_;
  std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> text_header_{nullptr, sam_hdr_destroy};
  std::unique_ptr<bam1_t, void (*)(bam1_t*)> text_record_{bam_init1(), bam_destroy1};
  bool lacks_contigs_ = false;
  std::string line_;
};

}  // namespace gbio::io
