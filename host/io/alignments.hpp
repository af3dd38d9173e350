// Reading BAM and CRAM with htslib, without ever reaching for a network.
#pragma once

#include <htslib/sam.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/file.hpp"
#include "host/io/input.hpp"

namespace gbio::io {

// Every failure is a ReadError.
class AlignmentFile {
 public:
  // Takes over the stream of `input`, which must outlive it.
  explicit AlignmentFile(Input& input);

  // One of these must come before `next`. A CRAM then gives no bases, and needs no reference,
  void read_places_only();
  // or gives them, with the help of a local file of sequences if `reference` names one,
  void read_bases(const std::string& reference);
  // or gives them with everything else.
  void read_records(const std::string& reference);

  // Lets `next` give only the records in these regions of a BAM, unless `index` is unfit for that.
  void seek_to(const std::string& index, std::vector<std::string> regions);

  // Valid until the next call; null at the end.
  const bam1_t* next();

  const bam1_t& record() const { return *record_; }
  // The number of records begun.
  std::int64_t count() const { return count_; }
  sam_hdr_t* header() const { return header_.get(); }

 private:
  bool is_cram() const { return file_->format.format == cram; }
  void load_reference(const std::string& path);
  [[noreturn]] void fail_damaged() const;

  Input& input_;
  std::unique_ptr<File> reference_;
  std::string reference_hint_;
  std::unique_ptr<htsFile, int (*)(htsFile*)> file_{nullptr, hts_close};
  std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header_{nullptr, sam_hdr_destroy};
  std::unique_ptr<bam1_t, void (*)(bam1_t*)> record_{bam_init1(), bam_destroy1};
  std::unique_ptr<hts_idx_t, void (*)(hts_idx_t*)> index_{nullptr, hts_idx_destroy};
  std::unique_ptr<hts_itr_t, void (*)(hts_itr_t*)> regions_{nullptr, hts_itr_destroy};
  std::int64_t count_ = 0;
};

// BAM has two bases in a byte. Its qualities are numbers, and start with kNoQuality if absent.
void unpack_pairs(std::string_view packed, char* to);
constexpr std::uint8_t kNoQuality = 0xFF;
inline char quality_letter(std::uint8_t phred) {
  return static_cast<char>((phred < '~' - '!' ? phred : '~' - '!') + '!');
}

// The bases of a record, as it stores them, and their qualities in Phred+33, if it has any.
void decode_bases(const bam1_t& record, std::string& bases);
void decode_qualities(const bam1_t& record, std::string& qualities);

// "/1" or "/2" for the mates of a pair, as samtools names them; otherwise empty.
std::string_view mate_suffix(int flag);

}  // namespace gbio::io
