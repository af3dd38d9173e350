#include "host/io/overlaps.hpp"

#include <htslib/bgzf.h>
#include <htslib/sam.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "host/io/error.hpp"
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
bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool may_be_cigar(std::string_view text) {
  return text == "*" || (!text.empty() && is_digit(text.front()));
}
bool is_sam_header(std::string_view line) {
  return line.size() > 3 && line[0] == '@' && line[3] == '\t';
}

// So that a number has one spelling.
std::string_view without_zeros(std::string_view number) {
  return number.substr(std::min(number.find_first_not_of('0'), number.size() - 1));
}

}  // namespace

struct OverlapReader::Bam {
  std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header{nullptr, sam_hdr_destroy};
  std::unique_ptr<bam1_t, void (*)(bam1_t*)> record{bam_init1(), bam_destroy1};
  std::int64_t count = 0;
};

OverlapReader::OverlapReader(Input input) : lines_(std::move(input)) {
  try {
    detect_format();
  } catch (const ReadError& error) {
    fail(error.what());
  }
}

OverlapReader::~OverlapReader() = default;

std::int64_t OverlapReader::position() const { return bam_ ? bam_->count : lines_.number(); }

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
  return line;
}

void OverlapReader::detect_format() {
  if (lines_.input().is_bam()) {
    format_ = OverlapFormat::bam;
    bam_ = std::make_unique<Bam>();
    bam_->header.reset(bam_hdr_read(lines_.input().native()));
    if (!bam_->header || !bam_->record) fail("the BAM header is truncated or damaged");
    lines_.input().start_threads();
    return;
  }
  const auto line = next_line();
  if (!line) return;
  lines_.put_back();
  const auto tabs = std::count(line->begin(), line->end(), '\t');
  if (tabs >= 5) split(*line, '\t', 6);
  if (tabs >= 5 && is_strand(columns_[4])) {
    format_ = OverlapFormat::paf;
  } else if (is_sam_header(*line) ||
             (tabs + 1 >= std::int64_t{kSamColumns} && may_be_cigar(columns_[5]))) {
    format_ = OverlapFormat::sam;
  } else if (tabs == 0 && is_digit(line->front())) {
    format_ = OverlapFormat::mhap;
  } else if (line->front() == '>' || line->front() == '@') {
    fail("expected overlaps, but this is FASTA or FASTQ; the order is READS OVERLAPS DRAFT");
  } else {
    fail("expected PAF or SAM with tabs, MHAP or BAM, but found " + quote(*line));
  }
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
  if (text.ends_with(".0")) text.remove_suffix(2);  // As data frames write it, and racon takes it.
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
}

void OverlapReader::parse_mhap(std::string_view line, OverlapRecord& record) {
  split(line, ' ', kMhapColumns);
  if (integer(0) == 0 || integer(1) == 0) fail("MHAP counts sequences from 1, not 0");
  record.read = {without_zeros(columns_[0]), integer(7), integer(5), integer(6)};
  record.target = {without_zeros(columns_[1]), integer(11), integer(9), integer(10)};
  record.reverse = integer(4) != integer(8);
}

// Returns false for a header or an unmapped record.
bool OverlapReader::parse_sam(std::string_view line, OverlapRecord& record) {
  if (line.front() == '@') return false;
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
  return true;
}

bool OverlapReader::read_bam(OverlapRecord& record) {
  bam1_t* const bam = bam_->record.get();
  do {
    ++bam_->count;
    const int status = bam_read1(lines_.input().native(), bam);
    if (status < -1) fail("the BAM data is truncated or damaged");
    if (status == -1) {
      lines_.input().check_end();
      return false;
    }
  } while ((bam->core.flag & BAM_FUNMAP) != 0);

  cigar_.clear();
  for (const std::uint32_t operation : std::span{bam_get_cigar(bam), bam->core.n_cigar}) {
    cigar_.push_back({bam_cigar_oplen(operation), bam_cigar_opchr(operation)});
  }
  const char* const target = sam_hdr_tid2name(bam_->header.get(), bam->core.tid);
  record.read.name = first_word(bam_get_qname(bam));
  record.target.name = target != nullptr ? target : "*";
  apply_cigar(bam->core.pos, bam->core.flag, record);
  return true;
}

void OverlapReader::apply_cigar(std::int64_t position, int flag, OverlapRecord& record) const {
  if (cigar_.empty()) fail("the record is mapped but has no CIGAR");
  if (position < 0) fail("the record is mapped but has no position");
  record.runs.clear();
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
    } else if (kind == 'S' || kind == 'H') {
      clipped += length;
    } else if (kind != 'P') {
      fail("the CIGAR has the unknown operation " + quote({&kind, 1}));
    }
    if (read + clipped > kLongest || position + target > kLongest) {
      fail(concat("the CIGAR reaches past base ", kLongest));
    }
  }
  // As in racon, only the first of two clips counts.
  const auto [first_length, first_kind] = cigar_.front();
  const std::int64_t skipped = first_kind == 'S' || first_kind == 'H' ? first_length : 0;
  record.reverse = (flag & BAM_FREVERSE) != 0;
  record.read.length = read + clipped;
  record.read.begin = record.reverse ? clipped - skipped : skipped;
  record.read.end = record.read.begin + read;
  record.target.length = 0;
  record.target.begin = position;
  record.target.end = position + target;
}

}  // namespace gbio::io
