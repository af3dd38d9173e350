#include "host/cli/align_report.hpp"

#include <algorithm>
#include <unordered_map>

#include "host/io/error.hpp"
#include "host/runtime/message.hpp"

namespace gbio::cli {
namespace {

TextRange append_to(std::string& text, std::string_view more) {
  text += more;
  return {std::ssize(text) - std::ssize(more), std::ssize(more)};
}

bool is_visible(char byte) { return byte > ' ' && byte <= '~'; }
bool is_letter(char byte) { return (byte | ' ') >= 'a' && (byte | ' ') <= 'z'; }

std::string_view or_star(std::string_view field) { return field.empty() ? "*" : field; }

// Appends each field after a tab.
template <class... Fields>
void append_fields(std::string& text, const Fields&... fields) {
  const auto append = [&]<class Field>(const Field& field) {
    text += '\t';
    if constexpr (std::is_integral_v<Field>) {
      text += std::to_string(field);
    } else {
      text += field;
    }
  };
  (append(fields), ...);
}

void append_table_line(const ReportStyle& style, const ReportedPair& pair, std::string& text) {
  text += pair.queries.name(pair.query);
  append_fields(text, pair.results.scores[pair.index]);
  if (style.output >= AlignOutput::intervals) {
    const AlignIntervals& at = pair.results.intervals[pair.index];
    append_fields(text, at.query_begin, at.query_end, at.target_begin, at.target_end);
  }
  if (style.output >= AlignOutput::cigars) {
    append_fields(text, or_star(cigar_text(pair.results.cigar(pair.index), style.merges)));
  }
  if (style.names_target) append_fields(text, pair.targets.name(pair.target));
  text += '\n';
}

void append_sam_line(const ReportStyle& style, const ReportedPair& pair, std::string& text) {
  constexpr int kUnmapped = 4, kSecondary = 256, kUnknownQuality = 255;
  const AlignIntervals& at = pair.results.intervals[pair.index];
  const Span<const std::uint32_t> cigar = pair.results.cigar(pair.index);
  const std::string_view bases = pair.queries.bases(pair.query);
  const bool mapped = at.query_begin < at.query_end && at.target_begin < at.target_end;
  if (!mapped && pair.secondary) return;
  text += or_star(pair.queries.name(pair.query));
  if (mapped) {
    const auto clip = [](std::int64_t length) {
      return length > 0 ? std::to_string(length) + 'S' : "";
    };
    append_fields(text, pair.secondary ? kSecondary : 0, pair.targets.name(pair.target),
                  at.target_begin + 1, kUnknownQuality,
                  clip(at.query_begin) + cigar_text(cigar, style.merges) +
                      clip(std::ssize(bases) - at.query_end));
  } else {
    append_fields(text, kUnmapped, "*", 0, 0, "*");
  }
  // SAM has no place for other bytes, such as the * of a stop codon.
  const bool shows_bases = !pair.secondary && std::ranges::all_of(bases, is_letter);
  append_fields(text, "*", 0, 0, or_star(shows_bases ? bases : ""),
                or_star(shows_bases ? pair.queries.qualities(pair.query) : ""));
  if (mapped) {
    std::int64_t edits = 0;
    for (const std::uint32_t element : cigar) {
      if (static_cast<CigarOp>(element % 16) != CigarOp::equal) edits += element >> 4;
    }
    append_fields(text, "AS:i:" + std::to_string(pair.results.scores[pair.index]),
                  "NM:i:" + std::to_string(edits));
  }
  text += '\n';
}

// Positions count from 1, as people do.
void append_view(const ReportedPair& pair, std::string& text) {
  constexpr std::size_t kWidth = 60, kMargin = 15;
  const AlignIntervals& at = pair.results.intervals[pair.index];
  const AlignedRows rows =
      aligned_rows(pair.queries.bases(pair.query), pair.targets.bases(pair.target), at,
                   pair.results.cigar(pair.index));
  text += detail::concat(pair.queries.name(pair.query), " against ", pair.targets.name(pair.target),
                         ": score ", pair.results.scores[pair.index], ", ",
                         std::ranges::count(rows.marks, '|'), " of ", rows.marks.size(), " equal",
                         pair.results.status[pair.index] == kAlignStopped ? ", stopped early" : "",
                         "\n\n");
  std::int64_t query = at.query_begin, target = at.target_begin;
  for (std::size_t column = 0; column < rows.marks.size(); column += kWidth) {
    const std::string marks = rows.marks.substr(column, kWidth);
    const auto append_row = [&](std::string_view label, const std::string& row,
                                std::int64_t& done) {
      const std::string part = row.substr(column, kWidth);
      std::int64_t bases = 0;
      for (std::size_t place = 0; place < part.size(); ++place) {
        bases += part[place] != '-' || marks[place] != ' ' ? 1 : 0;
      }
      const std::string first = std::to_string(done + std::min<std::int64_t>(bases, 1));
      done += bases;
      text.append(label).append(kMargin - 1 - label.size() - first.size(), ' ');
      text.append(first).append(" ").append(part).append(" ").append(std::to_string(done)) += '\n';
    };
    append_row("query", rows.query, query);
    text.append(kMargin, ' ').append(marks) += '\n';
    append_row("target", rows.target, target);
    text += '\n';
  }
}

bool is_sam_reference_name(std::string_view name) {
  return !name.empty() && name[0] != '*' && name[0] != '=' &&
         std::ranges::all_of(name, is_visible) &&
         name.find_first_of("\\,\"'`()[]{}<>") == std::string_view::npos;
}

}  // namespace

void RecordSet::add(const io::Record& record) {
  ranges_.push_back(append_to(text_, record.bases));
  names_.push_back(append_to(labels_, record.name));
  qualities_.push_back(append_to(labels_, record.qualities));
}

void append_report(const ReportStyle& style, const ReportedPair& pair, std::string& text) {
  if (style.format == AlignFormat::table) append_table_line(style, pair, text);
  if (style.format == AlignFormat::sam) append_sam_line(style, pair, text);
  if (style.format == AlignFormat::view) append_view(pair, text);
}

std::string sam_header(const RecordSet& targets, const std::string& path) {
  std::string header = "@HD\tVN:1.6\tSO:unsorted\tGO:query\n";
  std::unordered_map<std::string_view, std::string_view> seen;
  for (std::int64_t index = 0; index < targets.size(); ++index) {
    const std::string_view name = targets.name(index), bases = targets.bases(index);
    const auto fail = [&](std::string_view problem) {
      throw FileError(
          detail::concat(path, ": record ", index + 1, " (", io::quote(name), "): ", problem));
    };
    if (!is_sam_reference_name(name)) fail("SAM does not allow this name for a reference");
    const auto [earlier, is_new] = seen.emplace(name, bases);
    if (earlier->second != bases)
      fail("an earlier target with other bases has this name, which SAM does not allow");
    if (is_new && !bases.empty())
      header += detail::concat("@SQ\tSN:", name, "\tLN:", bases.size(), "\n");
  }
  return header + "@PG\tID:gbio\tPN:gbio\tVN:" GBIO_VERSION "\n";
}

bool is_sam_query_name(std::string_view name) {
  return name.size() <= 254 && name.find('@') == std::string_view::npos &&
         std::ranges::all_of(name, is_visible);
}

}  // namespace gbio::cli
