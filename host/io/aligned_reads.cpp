#include "host/io/aligned_reads.hpp"

#include <algorithm>
#include <filesystem>

#include "host/io/kinds.hpp"
#include "host/runtime/message.hpp"

namespace gbio::io {

AlignedReads::AlignedReads(const std::string& path, int threads, const std::string& reference)
    : path_(path), lines_(Input{path, threads}) {
  try {
    if (lines_.input().is_bam_or_cram()) {
      binary_.emplace(lines_.input()).read_records(reference);
    } else {
      read_text_header();
    }
  } catch (const ReadError& error) {
    throw FileError(name() + ": " + error.what());
  }
}

// Lines come through gbio's own reader, which knows more ways to save a text than htslib does.
void AlignedReads::read_text_header() {
  auto line = lines_.next();
  if (line && kind_of_line(*line) != TextKind::sam) {
    throw ReadError("expected SAM, BAM or CRAM, but " + describe_line(*line));
  }
  std::string contigs;
  for (; line && line->starts_with('@'); line = lines_.next()) {
    if (line->starts_with("@SQ\t")) contigs.append(*line) += '\n';
  }
  if (line) lines_.put_back();
  lacks_contigs_ = contigs.empty();
  text_header_.reset(lacks_contigs_ ? sam_hdr_init()
                                    : sam_hdr_parse(contigs.size(), contigs.c_str()));
  if (!text_header_ || !text_record_) throw ReadError("an @SQ line of the SAM header is malformed");
}

void AlignedReads::prefer(std::vector<std::string> regions) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!binary_ || path_ == "-" || !fs::is_regular_file(path_, error)) return;
  // htslib would take some relative paths for URLs.
  const std::string path = fs::absolute(path_, error);
  const std::string stem = fs::path{path}.replace_extension();
  for (const std::string& index : {path + ".bai", path + ".csi", stem + ".bai"}) {
    if (fs::is_regular_file(index, error) &&
        fs::last_write_time(index, error) >= fs::last_write_time(path, error)) {
      return binary_->seek_to(index, std::move(regions));
    }
  }
}

void AlignedReads::fail(std::string_view problem) const {
  const bam1_t& record = binary_ ? binary_->record() : *text_record_;
  const bool has_name = record.l_data > 0;
  throw FileError(detail::concat(
      name(), binary_ ? ": record " : ": line ", binary_ ? binary_->count() : lines_.number(),
      has_name ? " (" + quote(bam_get_qname(&record)) + ")" : "", ": ", problem));
}

const bam1_t* AlignedReads::next() {
  try {
    return binary_ ? binary_->next() : next_line();
  } catch (const ReadError& error) {
    throw FileError(detail::concat(name(), binary_ ? ": record " : ": line ",
                                   binary_ ? binary_->count() : lines_.number(), ": ",
                                   error.what()));
  }
}

const bam1_t* AlignedReads::next_line() {
  auto line = lines_.next();
  // Files that were joined have a header each.
  while (line && line->starts_with('@')) line = lines_.next();
  if (!line) {
    lines_.require_whole();
    return nullptr;
  }
  line_ = *line;
  if (lacks_contigs_ && std::ranges::count(line_, '\t') > 2) {
    // htslib refuses an aligned record whose contig it has not been told of.
    const std::size_t begin = line_.find('\t', line_.find('\t') + 1) + 1;
    const std::string contig = line_.substr(begin, line_.find('\t', begin) - begin);
    if (contig != "*" && sam_hdr_name2tid(header(), contig.c_str()) < 0) {
      sam_hdr_add_line(header(), "SQ", "SN", contig.c_str(), "LN", "2147483647", nullptr);
    }
  }
  kstring_t text{line_.size(), line_.size() + 1, line_.data()};
  if (sam_parse1(&text, header(), text_record_.get()) < 0) {
    throw ReadError("it is not a whole SAM record: " + quote(*line));
  }
  return text_record_.get();
}

}  // namespace gbio::io
