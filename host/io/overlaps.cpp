#include "host/io/overlaps.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "host/io/alignments.hpp"
#include "host/io/bases.hpp"
#include "host/io/kinds.hpp"
#include "host/runtime/message.hpp"

namespace gbio::io {
namespace {

using detail::concat;

constexpr std::int64_t kLongest = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kPafColumns = 12;
constexpr std::size_t kMhapColumns = 12;
constexpr std::size_t kSamColumns = 11;

std::string_view first_word(std::string_view name) { return name.substr(0, name.find(' ')); }
bool is_strand(std::string_view text) { return text == "+" || text == "-" || text == "*"; }

// The value of an optional column, as of "\tNM:i:" in a line of SAM.
std::optional<std::string_view> find_tag(std::string_view line, std::string_view start) {
  const std::size_t at = line.find(start);
  if (at == line.npos) return std::nullopt;
  line.remove_prefix(at + start.size());
  return line.substr(0, line.find('\t'));
}

std::optional<std::int64_t> number_in_tag(std::string_view line, std::string_view start) {
  const std::string_view text = find_tag(line, start).value_or("");
  std::int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{})
    return value;
  return std::nullopt;
}

std::uint8_t traits_of_flag(int flag) {
  const std::string_view mate = mate_suffix(flag);
  return ((flag & BAM_FSECONDARY) != 0 ? kSecondary : 0) |
         ((flag & (BAM_FDUP | BAM_FQCFAIL)) != 0 ? kRejected : 0) |
         (mate == "/1" ? kFirstMate : 0) | (mate == "/2" ? kSecondMate : 0);
}

// So that a number has one spelling.
std::string_view without_zeros(std::string_view number) {
  return number.substr(std::min(number.find_first_not_of('0'), number.size() - 1));
}

}  // namespace

OverlapReader::OverlapReader(Input input, std::optional<std::string> reference)
    : lines_(std::move(input)), reference_(std::move(reference)) {
  try {
    detect_format();
  } catch (const ReadError& error) {
    fail(error.what());
  }
}

OverlapReader::~OverlapReader() = default;

std::int64_t OverlapReader::position() const { return bam_ ? bam_->count() : lines_.number(); }

void OverlapReader::fail(std::string_view problem) const {
  if (position() == 0) throw FileError(concat(name(), ": ", problem));
  throw FileError(concat(name(), bam_ ? ": record " : ": line ", position(), ": ", problem));
}

// Leaves out comments, which have too few tabs to be the record of a read named with a '#'.
std::optional<std::string_view> OverlapReader::next_line() {
  auto line = lines_.next();
  while (line && line->front() == '#' && std::count(line->begin(), line->end(), '\t') < 10) {
    line = lines_.next();
  }
  if (!line || lines_.is_unterminated()) lines_.require_whole();
  return line;
}

void OverlapReader::detect_format() {
  if (lines_.input().is_bam_or_cram()) {
    format_ = OverlapFormat::bam;
    bam_ = std::make_unique<AlignmentFile>(lines_.input());
    reference_ ? bam_->read_records(*reference_) : bam_->read_places_only();
    sam_hdr_t* const header = bam_->header();
    for (int contig = 0; contig < sam_hdr_nref(header); ++contig) {
      contigs_.push_back({sam_hdr_tid2name(header, contig), sam_hdr_tid2len(header, contig)});
    }
    const char* const whole = sam_hdr_str(header);
    for (std::string_view text = whole != nullptr ? whole : ""; !text.empty();) {
      const std::string_view line = text.substr(0, text.find('\n'));
      if (find_tag(line, "\tM5:") || line.starts_with("@HD")) parse_header(line);
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return;
  }
  const auto line = next_line();
  if (!line) return;
  lines_.put_back();
  const TextKind kind = kind_of_line(*line);
  if (kind == TextKind::fasta_or_fastq || kind == TextKind::gfa) {
    fail(reference_ ? "expected SAM, BAM or CRAM, but " + describe_line(*line) +
                          "; reads that are not mapped go with --reads"
                    : "expected overlaps, but " + describe_line(*line) +
                          "; the order is READS OVERLAPS DRAFT");
  }
  if (reference_ && kind != TextKind::sam) {
    fail("expected SAM, BAM or CRAM, which hold the reads' bases, but " + describe_line(*line));
  }
  if (kind == TextKind::unknown) {
    fail("expected PAF or SAM with tabs, MHAP, BAM or CRAM, but " + describe_line(*line));
  }
  format_ = kind == TextKind::paf   ? OverlapFormat::paf
            : kind == TextKind::sam ? OverlapFormat::sam
                                    : OverlapFormat::mhap;
}

bool OverlapReader::next(OverlapRecord& record) {
  try {
    if (bam_) return read_bam(record);
    while (const auto line = next_line()) {
      if (format_ == OverlapFormat::paf) parse_paf(*line, record);
      if (format_ == OverlapFormat::mhap) parse_mhap(*line, record);
      if (format_ != OverlapFormat::sam || parse_sam(*line, record)) return true;
    }
    return false;
  } catch (const ReadError& error) {
    fail(error.what());
  }
}

// Takes the first columns of the line.
void OverlapReader::split(std::string_view line, char separator, std::size_t columns) {
  columns_.clear();
  for (std::size_t begin = 0; columns_.size() < columns;) {
    if (begin > line.size()) {
      fail(concat("expected ", columns, " columns, but found ", columns_.size(),
                  "; is the file truncated?"));
    }
    const std::size_t end = std::min(line.find(separator, begin), line.size());
    columns_.push_back(line.substr(begin, end - begin));
    begin = end + 1;
  }
}

std::int32_t OverlapReader::integer(std::size_t column) const {
  std::string_view text = columns_[column];
  // As data frames and printf write whole numbers, and racon takes them.
  const std::size_t last = text.find_last_not_of("0 ");
  if (last != text.npos && text[last] == '.') text = text.substr(0, last);
  while (text.starts_with(' ') || text.starts_with('+')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) {
    fail(concat("column ", column + 1, " is ", quote(text), ", not a number from 0 to ", kLongest));
  }
  return value;
}

void OverlapReader::parse_paf(std::string_view line, OverlapRecord& record) {
  split(line, '\t', kPafColumns);
  if (!is_strand(columns_[4])) fail("column 5 is " + quote(columns_[4]) + ", not a strand");
  record.read = {first_word(columns_[0]), integer(1), integer(2), integer(3)};
  record.target = {first_word(columns_[5]), integer(6), integer(7), integer(8)};
  record.reverse = columns_[4] == "-";
  record.traits = (find_tag(line, "\ttp:A:") == "S" ? kSecondary : 0) |
                  (columns_[4] == "*" && columns_[5] == "*" ? kUnmapped : 0);
}

void OverlapReader::parse_mhap(std::string_view line, OverlapRecord& record) {
  split(line, ' ', kMhapColumns);
  if (integer(0) == 0 || integer(1) == 0) fail("MHAP counts sequences from 1, not 0");
  record.read = {without_zeros(columns_[0]), integer(7), integer(5), integer(6)};
  record.target = {without_zeros(columns_[1]), integer(11), integer(9), integer(10)};
  record.reverse = integer(4) != integer(8);
}

void OverlapReader::parse_header(std::string_view line) {
  if (line.starts_with("@HD\t")) is_sorted_ = find_tag(line, "\tSO:") == "coordinate";
  const auto name = find_tag(line, "\tSN:");
  if (!line.starts_with("@SQ\t") || !name) return;
  contigs_.push_back({std::string{first_word(*name)}, number_in_tag(line, "\tLN:"),
                      std::string{find_tag(line, "\tM5:").value_or("")}});
}

// Returns false for a header or an unmapped record.
bool OverlapReader::parse_sam(std::string_view line, OverlapRecord& record) {
  if (line.front() == '@') {
    parse_header(line);
    return false;
  }
  split(line, '\t', kSamColumns);
  const int flag = integer(1);
  const std::string_view bases = columns_[9];
  if ((flag & BAM_FUNMAP) != 0) {
    count_unmapped(bases == "*" ? 0 : std::ssize(bases));
    return false;
  }
  const std::string_view qualities = columns_[10];
  if (qualities != "*" && bases != "*" && qualities.size() < bases.size()) {
    fail(concat(bases.size(), " bases but ", qualities.size(),
                " qualities; is the file truncated?"));
  }

  const auto in_tag = reference_ ? find_tag(line, "\tCG:B:I") : std::nullopt;
  in_tag ? cigar_.parse_packed(*in_tag) : cigar_.parse(columns_[5]);
  record.read.name = first_word(columns_[0]);
  record.target.name = first_word(columns_[2]);
  apply_cigar(integer(3) - 1, flag, record);
  if (record.runs.empty() && find_tag(line, "\tCG:B:")) record.traits |= kCigarInTag;
  return true;
}

bool OverlapReader::read_bam(OverlapRecord& record) {
  const bam1_t* bam = bam_->next();
  for (; bam != nullptr && (bam->core.flag & BAM_FUNMAP) != 0; bam = bam_->next()) {
    count_unmapped(bam->core.l_qseq);
  }
  if (bam == nullptr) return false;

  cigar_.assign({bam_get_cigar(bam), bam->core.n_cigar});
  const char* const target = sam_hdr_tid2name(bam_->header(), bam->core.tid);
  record.read.name = first_word(bam_get_qname(bam));
  record.target.name = target != nullptr ? target : "*";
  apply_cigar(bam->core.pos, bam->core.flag, record);
  return true;
}

void OverlapReader::count_unmapped(std::int64_t bases) {
  ++unmapped_reads_;
  unmapped_bases_ += bases;
}

void OverlapReader::apply_cigar(std::int64_t position, int flag, OverlapRecord& record) const {
  record.traits = traits_of_flag(flag);
  record.reverse = (flag & BAM_FREVERSE) != 0;
  record.is_supplementary = (flag & BAM_FSUPPLEMENTARY) != 0;
  // racon reads no BAM.
  cigar_.place(position, bam_ || reference_, record);
}

void OverlapReader::read_text(std::string& bases, std::string& qualities) const {
  if (bam_) {
    decode_bases(bam_->record(), bases);
    return decode_qualities(bam_->record(), qualities);
  }
  bases = columns_[9] == "*" ? "" : columns_[9];
  qualities = columns_[10] == "*" || bases.empty() ? "" : columns_[10];
  if (!qualities.empty() && qualities.size() != bases.size()) {
    fail(concat(bases.size(), " bases but ", qualities.size(), " qualities"));
  }
  if (!all_visible(bases) || !all_visible(qualities)) {
    fail("a base or a quality is outside '!' to '~'");
  }
}

std::optional<std::int64_t> OverlapReader::claimed_mismatches(std::string& bases) const {
  std::optional<std::int64_t> edits;
  if (bam_) {
    if (const std::uint8_t* tag = bam_aux_get(&bam_->record(), "NM")) edits = bam_aux2i(tag);
    if (edits) decode_bases(bam_->record(), bases);
  } else if (format_ == OverlapFormat::sam) {
    edits = number_in_tag(lines_.line(), "\tNM:i:");
    if (edits) bases = columns_[9];
  }
  if (!edits) return std::nullopt;
  *edits -= cigar_.gap_bases();
  if (cigar_.stored_bases() != std::ssize(bases) || *edits < 0) return std::nullopt;
  bases.erase(0, cigar_.leading_bases());
  return edits;
}

bool holds_overlaps(const std::string& path) {
  try {
    if (!File::open_regular(path, path)) return false;
    OverlapReader reader{Input{path}};
    return reader.format() != OverlapFormat::bam || !reader.take_contigs().empty();
  } catch (const FileError&) {
    return false;
  }
}

}  // namespace gbio::io
