#include "host/io/cigar.hpp"

#include <htslib/sam.h>

#include <charconv>
#include <limits>

#include "host/io/overlaps.hpp"
#include "host/runtime/message.hpp"

namespace gbio::io {

void Cigar::parse(std::string_view text) {
  operations_.clear();
  if (text == "*") return;
  for (const char *at = text.data(), *last = at + text.size(); at != last;) {
    std::uint32_t length = 0;
    const auto [end, error] = std::from_chars(at, last, length);
    if (error != std::errc{} || end == last) {
      throw ReadError("the CIGAR " + quote(text) + " is malformed");
    }
    operations_.push_back({length, *end});
    at = end + 1;
  }
}

void Cigar::add_packed(std::uint32_t operation) {
  operations_.push_back({bam_cigar_oplen(operation), bam_cigar_opchr(operation)});
}

void Cigar::assign(std::span<const std::uint32_t> packed) {
  operations_.clear();
  for (const std::uint32_t operation : packed) add_packed(operation);
}

// Each number follows a comma.
void Cigar::parse_packed(std::string_view numbers) {
  operations_.clear();
  for (const char *at = numbers.data(), *last = at + numbers.size(); at != last;) {
    std::uint32_t operation = 0;
    const auto [end, error] = std::from_chars(at + 1, last, operation);
    if (*at != ',' || error != std::errc{}) throw ReadError("the CG tag is malformed");
    add_packed(operation);
    at = end;
  }
}

void Cigar::place(std::int64_t position, bool counts_both_clips, OverlapRecord& record) const {
  constexpr std::int64_t kLastBase = std::numeric_limits<std::int32_t>::max();
  if (operations_.empty()) throw ReadError("the record is mapped but has no CIGAR");
  if (position < 0) throw ReadError("the record is mapped but has no position");
  record.runs.clear();
  std::int64_t read = 0;
  std::int64_t target = 0;
  std::int64_t clipped = 0;
  for (const auto [length, kind] : operations_) {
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
      throw ReadError("the CIGAR has the unknown operation " + quote({&kind, 1}));
    }
    if (read + clipped > kLastBase || position + target > kLastBase) {
      throw ReadError(detail::concat("the CIGAR reaches past base ", kLastBase));
    }
  }
  const auto [first_length, first_kind] = operations_.front();
  std::int64_t skipped = first_kind == 'S' || first_kind == 'H' ? first_length : 0;
  if (first_kind == 'H' && leading_bases() > 0) {
    skipped += counts_both_clips ? leading_bases() : 0;
    record.traits |= counts_both_clips ? 0 : kTwoClips;
  }
  record.read.length = read + clipped;
  record.read.begin = record.reverse ? clipped - skipped : skipped;
  record.read.end = record.read.begin + read;
  record.target.length = 0;
  record.target.begin = position;
  record.target.end = position + target;
}

std::int64_t Cigar::leading_bases() const {
  const std::size_t first = !operations_.empty() && operations_[0].kind == 'H' ? 1 : 0;
  return first < operations_.size() && operations_[first].kind == 'S' ? operations_[first].length
                                                                      : 0;
}

std::int64_t Cigar::sum_of(std::string_view kinds) const {
  std::int64_t sum = 0;
  for (const char counted : kinds) {
    for (const auto [length, kind] : operations_) sum += kind == counted ? length : 0;
  }
  return sum;
}

}  // namespace gbio::io
