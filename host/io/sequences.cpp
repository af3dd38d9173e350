#include "host/io/sequences.hpp"

#include <algorithm>

#include "host/io/error.hpp"

namespace gbio::io {
namespace {

// Whether every byte is from '!' to '~'. It has no early exit, so that it vectorises.
bool all_visible(std::string_view text) {
  unsigned char greatest = 0;
  for (const char byte : text) greatest = std::max<unsigned char>(greatest, byte - '!');
  return greatest <= '~' - '!';
}

}  // namespace

void SequenceReader::fail(std::string_view problem) const {
  std::string where = name() + ": record " + std::to_string(std::max<std::int64_t>(count_, 1));
  if (!record_name_.empty()) where += " (" + quote(record_name_) + ")";
  if (lines_.number() > 0) where += ", line " + std::to_string(lines_.number());
  throw FileError(where.append(": ").append(problem));
}

bool SequenceReader::next(Record& record) {
  try {
    return parse(record);
  } catch (const ReadError& error) {
    fail(error.what());
  }
}

bool SequenceReader::parse(Record& record) {
  auto line = lines_.next();
  while (line && (line->front() == ';' || line->front() == '#')) line = lines_.next();
  if (!line) return false;
  ++count_;
  record_name_.clear();
  const char kind = line->front();
  if (kind != '>' && kind != '@') {
    fail("expected a FASTA or FASTQ header, which starts with '>' or '@', but found " +
         quote(*line));
  }
  constexpr std::string_view kSpace = " \t\v\f\r";
  const std::string_view header = line->substr(1);
  const std::size_t name_end = std::min(header.find_first_of(kSpace), header.size());
  record_name_ = record.name = header.substr(0, name_end);
  record.comment =
      header.substr(std::min(header.find_first_not_of(kSpace, name_end), header.size()));
  record.bases.clear();
  record.qualities.clear();
  record.bases_offset = record.qualities_offset = std::nullopt;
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
