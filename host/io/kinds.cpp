#include "host/io/kinds.hpp"

#include <algorithm>
#include <array>

#include "host/io/error.hpp"

namespace gbio::io {
namespace {

struct Signature {
  std::string_view bytes;
  std::string_view what;
  std::size_t offset = 0;
};

constexpr Signature kSignatures[] = {
    {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
    {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
    {"\x1F\x8B", "compressed twice; decompress it once"},
    {"\xFD\x37\x7A\x58\x5A", "compressed twice; decompress it once"},
    {"\x28\xB5\x2F\xFD", "compressed twice; decompress it once"},
    {"1AY&SY", "compressed twice; decompress it once", 4},
    {"BAM\x01", "BAM that was compressed again; decompress it once"},
    {"CRAM\x03", "CRAM that was compressed again; decompress it once"},
    {"\x1F\x9D", "compressed with compress; decompress it with gzip -d"},
    {"\x04\x22\x4D\x18", "compressed with lz4; decompress it"},
    {"PK\x03\x04", "a zip archive, or an office document; unpack it, or save it as text"},
    {"7z\xBC\xAF", "a 7z archive; unpack it"},
    {{"ustar\0", 6}, "a tar archive; unpack it", 257},
    {{"ustar  \0", 8}, "a tar archive; unpack it", 257},
    {"\x8BPOD", "POD5, which holds signals; basecall it"},
    {"\x89HDF", "HDF5, such as FAST5, which holds signals; basecall it"},
    {"NCBI.sra", "an SRA archive; convert it with fasterq-dump"},
    {"\x43\x27\x41\x1A", "2bit; convert it with twoBitToFa"},
    {"MMI\x02", "an index of minimap2; name the FASTA that it was made from"},
    {"BAI\x01", "the index of a BAM; name the BAM itself"},
    {"CSI\x01", "the index of a BAM; name the BAM itself"},
    {"BCF\x02", "BCF, which holds variants"},
    {"##fileformat=VCF", "VCF, which holds variants"},
    {"##gff-version", "GFF, which holds annotations"},
    {"##maf", "MAF, a multiple alignment"},
    {"# STOCKHOLM", "a Stockholm alignment; convert it to FASTA"},
    {"CLUSTAL ", "a Clustal alignment; convert it to FASTA"},
    {"LOCUS  ", "a GenBank record; convert it to FASTA"},
    {"ID   ", "an EMBL record; convert it to FASTA"},
    {"{\\rtf", "rich text; save it as plain text"},
    {"<!DOCTYPE", "a web page; did the download fail?"},
    {"<!doctype", "a web page; did the download fail?"},
    {"<html", "a web page; did the download fail?"},
    {"version https://git-lfs", "a pointer of Git LFS; fetch the data with 'git lfs pull'"}};

bool is_number(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

bool is_any(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

// The first columns of a line. Those that it lacks are empty.
std::array<std::string_view, 11> first_columns(std::string_view line) {
  std::array<std::string_view, 11> columns;
  for (std::string_view& column : columns) {
    column = line.substr(0, line.find('\t'));
    line.remove_prefix(std::min(column.size() + 1, line.size()));
  }
  return columns;
}

}  // namespace

TextKind kind_of_line(std::string_view line) {
  const auto columns = first_columns(line);
  const bool has_tab = columns[0].size() < line.size();
  const bool in_gfa = has_tab && is_any(columns[0], {"H", "S", "L", "P", "W", "C", "J"});
  const bool has_strand = is_any(columns[4], {"+", "-", "*"}) && !columns[5].empty();
  if (has_strand && !(in_gfa && is_any(columns[2], {"+", "-"}))) return TextKind::paf;
  if (has_tab && is_any(columns[0], {"@HD", "@SQ", "@RG", "@PG", "@CO"})) return TextKind::sam;
  if (!columns[10].empty() && is_number(columns[1]) && is_number(columns[3]) &&
      (columns[5] == "*" || is_number(columns[5]))) {
    return TextKind::sam;
  }
  if (in_gfa) return TextKind::gfa;
  if (line.starts_with('>') || line.starts_with('@')) return TextKind::fasta_or_fastq;
  return !has_tab && is_number(line) && line.find(' ') != line.npos ? TextKind::mhap
                                                                    : TextKind::unknown;
}

std::string describe_line(std::string_view line) {
  constexpr const char* kNames[] = {"", "FASTA or FASTQ", "GFA", "PAF", "MHAP", "SAM"};
  const TextKind kind = kind_of_line(line);
  if (kind != TextKind::unknown) return std::string{"this is "} + kNames[static_cast<int>(kind)];
  const auto columns = first_columns(line);
  if (columns[6].empty() && std::all_of(&columns[1], &columns[5], is_number)) {
    return "this seems to be the index of a FASTA or FASTQ file";
  }
  if (is_number(columns[1]) && is_number(columns[2]) && !is_number(columns[3])) {
    return "this seems to be BED";
  }
  return "found " + quote(line);
}

std::optional<std::string_view> foreign_kind(std::string_view start) {
  for (const auto& [bytes, what, offset] : kSignatures) {
    if (offset < start.size() && start.substr(offset).starts_with(bytes)) return what;
  }
  return std::nullopt;
}

}  // namespace gbio::io
