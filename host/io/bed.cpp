#include "host/io/bed.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "host/io/kinds.hpp"
#include "host/io/lines.hpp"
#include "host/runtime/message.hpp"

namespace gbio::io {
namespace {

// Without the spaces around it, or a spreadsheet's quotes.
std::string_view bare(std::string_view column) {
  column.remove_prefix(std::min(column.find_first_not_of(' '), column.size()));
  column = column.substr(0, column.find_last_not_of(' ') + 1);
  const bool is_quoted = column.size() > 1 && column.front() == '"' && column.back() == '"';
  return is_quoted ? column.substr(1, column.size() - 2) : column;
}

std::vector<std::string_view> bed_columns(std::string_view line) {
  const char separator = line.find('\t') != line.npos ? '\t' : ' ';
  std::vector<std::string_view> columns;
  for (std::size_t begin = 0; begin < line.size();) {
    const std::size_t end = std::min(line.find(separator, begin), line.size());
    const std::string_view column = bare(line.substr(begin, end - begin));
    // An empty name keeps its place.
    if (!column.empty() || (separator == '\t' && columns.size() >= 3)) columns.push_back(column);
    begin = end + 1;
  }
  return columns;
}

// It takes 20.0, as pandas writes, and 1e+05, as R does. A spreadsheet's 1.2E+08 may be rounded,
// and its 20.000 may mean twenty thousand.
std::optional<std::int64_t> bed_position(std::string_view text) {
  constexpr double kLargestExact = 1e15;
  double position = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), position);
  const bool is_whole =
      position >= 0 && position <= kLargestExact && position == std::floor(position);
  const bool is_ambiguous = text.find('E') != text.npos || text.ends_with(".000");
  if (error != std::errc{} || end != text.end() || !is_whole || is_ambiguous) return std::nullopt;
  return static_cast<std::int64_t>(position);
}

bool is_bed_header(std::string_view line, const std::vector<std::string_view>& columns,
                   bool is_first) {
  const auto has_digit = [](std::string_view text) {
    return text.find_first_of("0123456789") != text.npos;
  };
  if (columns.empty() || columns[0].starts_with('#')) return true;
  if (columns.size() >= 3 && bed_position(columns[1])) return false;
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  return word == "track" || word == "browser" ||
         (is_first && columns.size() >= 3 && !has_digit(columns[1]) && !has_digit(columns[2]) &&
          !has_digit(columns[0]));
}

BedRegion parse_region(std::string_view line, const std::vector<std::string_view>& columns) {
  if (columns.size() < 3) {
    throw ReadError("expected a contig, a start and an end, separated by tabs, but " +
                    describe_line(line));
  }
  const auto position = [&](const char* what, std::string_view text) {
    if (const auto value = bed_position(text)) return *value;
    throw ReadError(detail::concat("the ", what, " is ", quote(text),
                                   ", not a whole number from 0 on in plain digits"));
  };
  const std::int64_t begin = position("start", columns[1]), end = position("end", columns[2]);
  if (end <= begin) {
    throw ReadError(detail::concat("the end, ", end, ", is not after the start, ", begin,
                                   "; BED counts from 0, and leaves the end out"));
  }
  const bool has_name = columns.size() > 3 && columns[3] != ".";
  return {std::string{columns[0]}, begin, end, has_name ? std::string{columns[3]} : "", 0};
}

}  // namespace

std::vector<BedRegion> read_bed(const std::string& path) {
  LineReader lines{Input{path}, 1 << 20};
  std::vector<BedRegion> regions;
  try {
    while (const auto line = lines.next()) {
      const std::vector<std::string_view> columns = bed_columns(*line);
      if (is_bed_header(*line, columns, regions.empty())) continue;
      regions.push_back(parse_region(*line, columns));
      regions.back().line = lines.number();
    }
    lines.require_whole();
  } catch (const ReadError& error) {
    throw FileError(detail::concat(lines.input().name(), ": line ",
                                   std::max<std::int64_t>(lines.number(), 1), ": ", error.what()));
  }
  if (regions.empty()) throw FileError(lines.input().name() + " has no regions");
  return regions;
}

}  // namespace gbio::io
