#include "host/io/alignments.hpp"

#include <htslib/bgzf.h>
#include <htslib/cram.h>
#include <htslib/hfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include "host/io/sequences.hpp"

namespace gbio::io {

AlignmentFile::AlignmentFile(Input& input) : input_(input) {
  hFILE* const stream = input.release();
  file_.reset(hts_hopen(stream, "input", "r"));
  if (!file_) hclose_abruptly(stream);
  if (file_) header_.reset(sam_hdr_read(file_.get()));
  if (!header_ || !record_) throw ReadError("the BAM or CRAM header is truncated or damaged");
  if (!is_cram()) return;
  // htslib looks a missing reference up by these two tags, on a public server if need be. Without
  // them, in the header that its decoder keeps, it has nowhere to look.
  sam_hdr_t* const own = cram_fd_get_header(file_->fp.cram);
  for (int contig = 0; contig < sam_hdr_nref(own); ++contig) {
    const std::string name = sam_hdr_tid2name(own, contig);
    for (const char* tag : {"M5", "UR"}) {
      int removed = 1;
      while (removed == 1) removed = sam_hdr_remove_tag_id(own, "SQ", "SN", name.c_str(), tag);
      if (removed < 0) throw ReadError("the CRAM header is damaged");
    }
  }
}

void AlignmentFile::read_places_only() {
  if (!is_cram()) return;
  hts_set_opt(file_.get(), CRAM_OPT_REQUIRED_FIELDS,
              SAM_QNAME | SAM_FLAG | SAM_RNAME | SAM_POS | SAM_CIGAR);
}

void AlignmentFile::read_bases(const std::string& reference) {
  if (!is_cram()) return;
  hts_set_opt(file_.get(), CRAM_OPT_REQUIRED_FIELDS, SAM_QNAME | SAM_FLAG | SAM_SEQ | SAM_QUAL);
  read_records(reference);
}

void AlignmentFile::read_records(const std::string& reference) {
  if (!is_cram() || sam_hdr_nref(header()) == 0) return;
  reference_hint_ = (reference.empty() ? ", or needs its reference"
                                       : ", or was not made with " + display_name(reference)) +
                    "; name the FASTA that it was made with as the reference (--reference)";
  if (!reference.empty()) load_reference(reference);
}

void AlignmentFile::seek_to(const std::string& index, std::vector<std::string> regions) {
  if (is_cram()) return;
  index_.reset(hts_idx_load3(index.c_str(), index.c_str(), HTS_FMT_BAI, HTS_IDX_SILENT_FAIL));
  if (!index_) return;
  std::vector<char*> texts(regions.size());
  for (std::size_t i = 0; i < regions.size(); ++i) texts[i] = regions[i].data();
  regions_.reset(sam_itr_regarray(index_.get(), header(), texts.data(), texts.size()));
}

// htslib wants a plain FASTA, and writes an index beside it. So it gets a copy, under a name that
// lasts until it has opened that.
void AlignmentFile::load_reference(const std::string& path) {
  reference_ = File::temporary();
  SequenceReader reader{path};
  for (Record contig; reader.next(contig);) {
    if (contig.bases.empty() || sam_hdr_name2tid(header(), contig.name.c_str()) < 0) continue;
    reference_->append('>' + contig.name + '\n');
    reference_->append(contig.bases += '\n');
  }
  if (reference_->size() == 0) return;
  std::string folder = std::filesystem::absolute(temporary_folder()) / "gbio-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) fail_with_errno("cannot create " + folder, errno);
  const std::string link = folder + "/reference.fa";
  const bool loaded = symlink(reference_->path().c_str(), link.c_str()) == 0 &&
                      hts_set_opt(file_.get(), CRAM_OPT_REFERENCE, link.c_str()) == 0;
  std::filesystem::remove_all(folder);
  if (!loaded) throw ReadError("cannot index the reference " + reader.name() + " in TMPDIR");
}

void AlignmentFile::fail_damaged() const {
  throw ReadError((is_cram() ? "the CRAM" : "the BAM") +
                  (" data is truncated or damaged" + reference_hint_));
}

const bam1_t* AlignmentFile::next() {
  // Only after the header: to read that, htslib asks its reading thread to look at the file's end,
  // and waits for ever if that thread has already stopped at damaged data.
  if (count_++ == 0 && input_.threads() > 1 &&
      hts_set_threads(file_.get(), input_.threads()) != 0) {
    throw ReadError("cannot start threads to decompress it");
  }
  const int status = regions_ ? sam_itr_next(file_.get(), regions_.get(), record_.get())
                              : sam_read1(file_.get(), header(), record_.get());
  // Before htslib 1.17, an error on one of its threads drops blocks and leaves only this code.
  if (status < -1 || (!is_cram() && file_->fp.bgzf->errcode != 0)) fail_damaged();
  if (status >= 0) return record_.get();
  constexpr int kWithoutEndContainer = 2;
  if (is_cram() && cram_eof(file_->fp.cram) == kWithoutEndContainer) {
    throw ReadError("the CRAM data is truncated");
  }
  if (file_->format.compression == bgzf && file_->fp.bgzf->no_eof_block != 0) {
    input_.note_missing_end_block();
  }
  return nullptr;
}

void unpack_pairs(std::string_view packed, char* to) {
  static const auto kPairs = [] {
    std::array<std::array<char, 2>, 256> pairs{};
    for (int byte = 0; byte < 256; ++byte)
      pairs[byte] = {seq_nt16_str[byte / 16], seq_nt16_str[byte % 16]};
    return pairs;
  }();
  for (const unsigned char byte : packed) std::memcpy(std::exchange(to, to + 2), &kPairs[byte], 2);
}

void decode_bases(const bam1_t& record, std::string& bases) {
  const auto bytes = static_cast<std::size_t>(record.core.l_qseq + 1LL) / 2;
  bases.resize(2 * bytes);
  unpack_pairs({reinterpret_cast<const char*>(bam_get_seq(&record)), bytes}, bases.data());
  bases.resize(record.core.l_qseq);
}

void decode_qualities(const bam1_t& record, std::string& qualities) {
  const std::span phreds{bam_get_qual(&record), static_cast<std::size_t>(record.core.l_qseq)};
  qualities.resize(!phreds.empty() && phreds.front() != kNoQuality ? phreds.size() : 0);
  std::transform(phreds.begin(), phreds.begin() + std::ssize(qualities), qualities.begin(),
                 [](std::uint8_t phred) { return quality_letter(phred); });
}

std::string_view mate_suffix(int flag) {
  const int mate = flag & (BAM_FPAIRED | BAM_FREAD1 | BAM_FREAD2);
  return mate == (BAM_FPAIRED | BAM_FREAD1) ? "/1" : mate == (BAM_FPAIRED | BAM_FREAD2) ? "/2" : "";
}

}  // namespace gbio::io
