#include <utility>

#include "host/runtime/message.hpp"
#include "kernels/pairwise/rules.hpp"

namespace gbio {

std::string cigar_text(Span<const std::uint32_t> cigar, bool merge) {
  const std::string_view letters = merge ? "MIDNSHPMM" : "MIDNSHP=X";
  const auto letter_of = [&](std::uint32_t element) {
    if (element % 16 >= letters.size()) {
      detail::refuse("cigar_text", "cigar holds the unknown operation ", element % 16);
    }
    return letters[element % 16];
  };
  std::string text;
  for (const std::uint32_t* element = cigar.begin(); element != cigar.end();) {
    const char letter = letter_of(*element);
    std::int64_t length = 0;
    while (element != cigar.end() && letter_of(*element) == letter) length += *element++ >> 4;
    text.append(std::to_string(length)).push_back(letter);
  }
  return text;
}

AlignedRows aligned_rows(std::string_view query, std::string_view target,
                         const AlignIntervals& intervals, Span<const std::uint32_t> cigar) {
  const auto take = [](std::string_view bases, std::int64_t& at, std::int64_t length) {
    if (at < 0 || at + length > std::ssize(bases)) {
      detail::refuse("aligned_rows", "the CIGAR reaches outside a sequence of ", bases.size(),
                     " bases");
    }
    return bases.substr(std::exchange(at, at + length), length);
  };
  AlignedRows rows;
  std::int64_t row = intervals.query_begin;
  std::int64_t column = intervals.target_begin;
  for (const std::uint32_t element : cigar) {
    const auto op = static_cast<CigarOp>(element % 16);
    const std::uint32_t length = element >> 4;
    const bool paired = op == CigarOp::equal || op == CigarOp::different;
    if (!paired && op != CigarOp::insertion && op != CigarOp::deletion) {
      detail::refuse("aligned_rows", "cigar holds the operation ", element % 16,
                     ", which is no CigarOp");
    }
    if (op != CigarOp::deletion) rows.query += take(query, row, length);
    if (op != CigarOp::insertion) rows.target += take(target, column, length);
    rows.marks.append(length, !paired ? ' ' : op == CigarOp::equal ? '|' : '.');
    rows.query.resize(rows.marks.size(), '-');
    rows.target.resize(rows.marks.size(), '-');
  }
  return rows;
}

ParasailCigar parasail_cigar(AlignMode mode, const AlignIntervals& intervals,
                             Span<const std::uint32_t> cigar, std::int64_t query_length,
                             std::int64_t target_length) {
  if (mode == AlignMode::local && cigar.empty()) return {"", 1, 1, 0, 0};
  ParasailCigar result{"", intervals.query_begin, intervals.target_begin, intervals.query_end - 1,
                       intervals.target_end - 1};
  std::vector<std::uint32_t> padded;
  const auto pad = [&](std::int64_t query, std::int64_t target) {
    using detail::pairwise::cigar_element;
    if (query > 0) padded.push_back(cigar_element(CigarOp::insertion, static_cast<int>(query)));
    if (target > 0) padded.push_back(cigar_element(CigarOp::deletion, static_cast<int>(target)));
  };
  if (intervals.query_begin == 0 || intervals.target_begin == 0) {
    pad(intervals.query_begin, intervals.target_begin);
    result.query_begin = result.target_begin = 0;
  }
  padded.insert(padded.end(), cigar.begin(), cigar.end());
  if (mode == AlignMode::global) {
    pad(query_length - intervals.query_end, target_length - intervals.target_end);
  }
  result.text = cigar_text(padded);
  return result;
}

}  // namespace gbio
