#include "host/io/overlaps.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "host/io/alignments.hpp"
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

OverlapReader::OverlapReader(Input input) : lines_(std::move(input)) {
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
    bam_->read_places_only();
    sam_hdr_t* const header = bam_->header();
    for (int contig = 0; contig < sam_hdr_nref(header); ++contig) {
      contigs_.push_back({sam_hdr_tid2name(header, contig), sam_hdr_tid2len(header, contig)});
    }
    const char* const whole = sam_hdr_str(header);
    for (std::string_view text = whole != nullptr ? whole : ""; !text.empty();) {
      const std::string_view line = text.substr(0, text.find('\n'));
      if (find_tag(line, "\tM5:")) parse_header(line);
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return;
  }
  const auto line = next_line();
  if (!line) return;
  lines_.put_back();
  const TextKind kind = kind_of_line(*line);
  if (kind == TextKind::fasta_or_fastq || kind == TextKind::gfa) {
    fail("expected overlaps, but " + describe_line(*line) + "; the order is READS OVERLAPS DRAFT");
  }
  if (kind == TextKind::unknown) {
    fail("expected PAF or SAM with tabs, MHAP, BAM or CRAM, but " + describe_line(*line));
  }
  format_ = kind == TextKind::paf   ? OverlapFormat::paf
            : kind == TextKind::sam ? OverlapFormat::sam
                                    : OverlapFormat::mhap;
}

std::optional<std::string> OverlapReader::warning() const {
  // A cut within the optional columns leaves no other trace.
  if (!lines_.is_unterminated()) return lines_.input().warning();
  return concat(name(), " ends in line ", position(), " without a line break; is it truncated?");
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
  if ((flag & BAM_FUNMAP) != 0) return false;
  const std::string_view bases = columns_[9];
  const std::string_view qualities = columns_[10];
  if (qualities != "*" && bases != "*" && qualities.size() < bases.size()) {
    fail(concat(bases.size(), " bases but ", qualities.size(),
                " qualities; is the file truncated?"));
  }

  cigar_.clear();
  const std::string_view text = columns_[5] == "*" ? "" : columns_[5];
  for (const char *at = text.data(), *last = at + text.size(); at != last;) {
    std::uint32_t length = 0;
    const auto [end, error] = std::from_chars(at, last, length);
    if (error != std::errc{} || end == last) fail("the CIGAR " + quote(text) + " is malformed");
    cigar_.push_back({length, *end});
    at = end + 1;
  }
  record.read.name = first_word(columns_[0]);
  record.target.name = first_word(columns_[2]);
  apply_cigar(integer(3) - 1, flag, record);
  if (record.runs.empty() && find_tag(line, "\tCG:B:")) record.traits |= kCigarInTag;
  return true;
}

bool OverlapReader::read_bam(OverlapRecord& record) {
  const bam1_t* bam = bam_->next();
  while (bam != nullptr && (bam->core.flag & BAM_FUNMAP) != 0) bam = bam_->next();
  if (bam == nullptr) return false;

  cigar_.clear();
  for (const std::uint32_t operation : std::span{bam_get_cigar(bam), bam->core.n_cigar}) {
    cigar_.push_back({bam_cigar_oplen(operation), bam_cigar_opchr(operation)});
  }
  const char* const target = sam_hdr_tid2name(bam_->header(), bam->core.tid);
  record.read.name = first_word(bam_get_qname(bam));
  record.target.name = target != nullptr ? target : "*";
  apply_cigar(bam->core.pos, bam->core.flag, record);
  return true;
}

void OverlapReader::apply_cigar(std::int64_t position, int flag, OverlapRecord& record) const {
  if (cigar_.empty()) fail("the record is mapped but has no CIGAR");
  if (position < 0) fail("the record is mapped but has no position");
  record.runs.clear();
  record.traits = traits_of_flag(flag);
  std::int64_t read = 0;
  std::int64_t target = 0;
  std::int64_t clipped = 0;
  for (const auto [length, kind] : cigar_) {
    if (kind == 'M' || kind == '=' || kind == 'X') {
      record.runs.push_back({static_cast<std::int32_t>(read), static_cast<std::int32_t>(target),
                             static_cast<std::int32_t>(length)});
      read += length;
      target += length;
    } else if (kind == 'I') {
      read += length;
    } else if (kind == 'D' || kind == 'N') {
      target += length;
      record.traits |= kind == 'N' ? kSpliced : 0;
    } else if (kind == 'S' || kind == 'H') {
      clipped += length;
    } else if (kind != 'P') {
      fail("the CIGAR has the unknown operation " + quote({&kind, 1}));
    }
    if (read + clipped > kLongest || position + target > kLongest) {
      fail(concat("the CIGAR reaches past base ", kLongest));
    }
  }
  const auto [first_length, first_kind] = cigar_.front();
  std::int64_t skipped = first_kind == 'S' || first_kind == 'H' ? first_length : 0;
  if (first_kind == 'H' && cigar_.size() > 1 && cigar_[1].kind == 'S') {
    // racon counts only the first of two clips, and reads no BAM.
    if (bam_) skipped += cigar_[1].length;
    if (!bam_ && cigar_[1].length > 0) record.traits |= kTwoClips;
  }
  record.reverse = (flag & BAM_FREVERSE) != 0;
  record.read.length = read + clipped;
  record.read.begin = record.reverse ? clipped - skipped : skipped;
  record.read.end = record.read.begin + read;
  record.target.length = 0;
  record.target.begin = position;
  record.target.end = position + target;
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
  std::int64_t stored = 0;
  std::int64_t clipped = 0;
  for (const auto [length, kind] : cigar_) {
    if (kind == 'S' && stored == 0) clipped = length;
    if (kind == 'I' || kind == 'D') *edits -= length;
    if (std::string_view{"MIS=X"}.find(kind) != std::string_view::npos) stored += length;
  }
  if (stored != std::ssize(bases) || *edits < 0) return std::nullopt;
  bases.erase(0, clipped);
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
