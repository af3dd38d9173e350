#include "host/io/sequences.hpp"

#include <algorithm>
#include <utility>

#include "host/io/alignments.hpp"
#include "host/io/bases.hpp"
#include "host/io/kinds.hpp"

namespace gbio::io {
namespace {

// Removes the first column from `line`.
std::string_view take_column(std::string_view& line) {
  const std::string_view column = line.substr(0, line.find('\t'));
  line.remove_prefix(std::min(column.size() + 1, line.size()));
  return column;
}

}  // namespace

SequenceReader::SequenceReader(Input input, std::size_t most_bases, std::string reference)
    : lines_(std::move(input), 2 * most_bases),
      most_bases_(most_bases),
      reference_(std::move(reference)) {}

SequenceReader::~SequenceReader() = default;

void SequenceReader::fail(std::string_view problem) const {
  std::string where = name() + ": record " + std::to_string(std::max<std::int64_t>(count_, 1));
  if (!record_name_.empty()) where += " (" + quote(record_name_) + ")";
  if (lines_.number() > 0) where += ", line " + std::to_string(lines_.number());
  throw FileError(where.append(": ").append(problem));
}

bool SequenceReader::next(Record& record) {
  record.comment.clear();
  record.bases.clear();
  record.qualities.clear();
  record.bases_offset = record.qualities_offset = std::nullopt;
  try {
    if (lines_.input().is_bam_or_cram()) return read_alignment(record);
    return is_gfa_ ? parse_gfa(record) : parse(record);
  } catch (const ReadError& error) {
    fail(error.what());
  }
}

bool SequenceReader::read_alignment(Record& record) {
  if (!alignments_) {
    alignments_ = std::make_unique<AlignmentFile>(lines_.input());
    alignments_->read_bases(reference_);
  }
  ++count_;
  record_name_.clear();
  const bam1_t* read = alignments_->next();
  while (read != nullptr && (read->core.flag & (BAM_FSECONDARY | BAM_FSUPPLEMENTARY)) != 0) {
    read = alignments_->next();
  }
  if (read == nullptr) {
    --count_;
    return false;
  }
  record_name_ = record.name.assign(bam_get_qname(read)).append(mate_suffix(read->core.flag));
  decode_bases(*read, record.bases);
  check_length(record);
  decode_qualities(*read, record.qualities);
  if ((read->core.flag & BAM_FREVERSE) != 0) {
    reverse_complement_iupac(record.bases);
    reverse(record.qualities);
  }
  return true;
}

bool SequenceReader::parse_gfa(Record& record) {
  while (auto line = lines_.next()) {
    if (take_column(*line) != "S") continue;
    ++count_;
    const std::string_view label = take_column(*line);
    record_name_ = record.name = label.substr(0, label.find(' '));  // As in FASTA.
    std::string_view bases = take_column(*line);
    if (bases.find_first_not_of("0123456789") == bases.npos) bases = take_column(*line);  // GFA 2.
    if (bases.empty() || bases == "*") fail("the segment has no bases; use a GFA that holds them");
    append_bases(record, bases);
    if (record.bases_offset) *record.bases_offset += bases.data() - lines_.line().data();
    return true;
  }
  lines_.require_whole();
  return false;
}

bool SequenceReader::parse(Record& record) {
  auto line = lines_.next();
  while (line && (line->front() == ';' || line->front() == '#')) line = lines_.next();
  if (!line) return false;
  const TextKind text = count_ == 0 ? kind_of_line(*line) : TextKind::unknown;
  if (text == TextKind::gfa) {
    is_gfa_ = true;
    lines_.put_back();
    return parse_gfa(record);
  }
  ++count_;
  record_name_.clear();
  const char kind = line->front();
  if ((kind != '>' && kind != '@') || (kind == '@' && text == TextKind::sam)) {
    fail("expected a FASTA or FASTQ header, which starts with '>' or '@', but " +
         (count_ == 1 ? describe_line(*line) : "found " + quote(*line)));
  }
  constexpr std::string_view kSpace = " \t\v\f\r";
  const std::string_view header = line->substr(1);
  const std::size_t name_end = std::min(header.find_first_of(kSpace), header.size());
  record_name_ = record.name = header.substr(0, name_end);
  record.comment =
      header.substr(std::min(header.find_first_not_of(kSpace, name_end), header.size()));
  kind == '>' ? parse_fasta(record) : parse_fastq(record);
  return true;
}

void SequenceReader::append_bases(Record& record, std::string_view line) const {
  // A header inside a line comes from joining files of which one had no final newline.
  if (line.find('>') != line.npos) fail("a '>' among the bases; is a line break missing?");
  const bool visible = all_visible(line);
  record.bases_offset =
      visible && record.bases.empty() ? std::optional{lines_.offset()} : std::nullopt;
  if (visible) {
    record.bases += line;
  } else {
    for (const char byte : line) {
      if (byte == ' ' || byte == '\t') continue;
      if (!all_visible({&byte, 1})) {
        fail("byte " + std::to_string(static_cast<unsigned char>(byte)) + " is not a base");
      }
      record.bases += byte;
    }
  }
  check_length(record);
}

void SequenceReader::check_length(const Record& record) const {
  if (record.bases.size() > most_bases_) {
    fail("the sequence is too long: the limit is " + std::to_string(most_bases_) + " bases");
  }
}

void SequenceReader::parse_fasta(Record& record) {
  while (const auto line = lines_.next()) {
    if (line->front() == '>' || line->front() == '@') return lines_.put_back();
    if (line->front() == '+') fail("qualities follow a '>' header; FASTQ headers start with '@'");
    if (line->front() != ';' && line->front() != '#') append_bases(record, *line);
  }
  lines_.require_whole();
}

void SequenceReader::parse_fastq(Record& record) {
  for (auto line = lines_.next(); !line || line->front() != '+'; line = lines_.next()) {
    if (!line) fail("the file is truncated: it ends before the '+' line");
    if (line->front() == '@') fail("the next header comes before the '+' line");
    append_bases(record, *line);
  }
  const auto miscounted = [&](std::size_t qualities) {
    return std::to_string(record.bases.size()) + " bases but " + std::to_string(qualities) +
           " qualities";
  };
  while (record.qualities.size() < record.bases.size()) {
    const std::size_t before = record.qualities.size();
    const auto line = lines_.next();
    if (!line) fail("the file is truncated: " + miscounted(before));
    const bool visible = all_visible(*line);
    const bool too_many = before + line->size() > record.bases.size();
    if (before > 0 && line->front() == '@' && (too_many || !visible)) fail(miscounted(before));
    if (too_many) fail(miscounted(before + line->size()));
    if (!visible) fail("a quality is outside '!' to '~'");
    record.qualities_offset = before == 0 ? std::optional{lines_.offset()} : std::nullopt;
    record.qualities += *line;
  }
}

}  // namespace gbio::io
