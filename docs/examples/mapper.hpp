// A small seed-and-extend mapper. The host looks up seeds in a suffix array and checks candidates
// against the reference; gbio decides which candidates each read tries next. mapper.cpp runs it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <gbio/buffer.hpp>
#include <gbio/select.hpp>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace mapper {

using Row = std::uint32_t;

constexpr std::int64_t kSeedLength = 22;
constexpr std::int64_t kSeedStep = 15;
constexpr int kMaxEdits = 8;
constexpr int kHitsPerRound = 8;
constexpr std::int32_t kTries = 100;  // New places in a row that may fail to improve a read.

struct Sequence {
  std::string name;
  std::string bases;  // In upper case.
};

// The read, or its reverse complement, aligns to [begin, end) of one reference sequence.
struct Mapping {
  int edits = kMaxEdits + 1;
  bool reverse = false;
  std::size_t sequence = 0;
  std::int64_t begin = -1;
  std::int64_t end = -1;

  bool found() const { return edits <= kMaxEdits; }
};

inline std::string reverse_complement(std::string bases) {
  std::reverse(bases.begin(), bases.end());
  for (char& b : bases) b = b == 'A' ? 'T' : b == 'C' ? 'G' : b == 'G' ? 'C' : b == 'T' ? 'A' : 'N';
  return bases;
}

// Aligns all of `read` within kMaxEdits diagonals of `start`; either end in `text` is free.
inline Mapping extend(std::string_view read, std::string_view text, std::int64_t start) {
  struct Cell {
    int edits;
    std::int64_t begin;
  };
  constexpr int kBand = 2 * kMaxEdits + 1;
  constexpr Cell kHopeless{kMaxEdits + 1, 0};
  const auto size = static_cast<std::int64_t>(text.size());
  const auto inside = [&](std::int64_t at) { return at >= 0 && at <= size; };

  // After each base of the read, cells[d] is its best alignment that ends at `first + d`.
  std::int64_t first = start - kMaxEdits;
  std::array<Cell, kBand> cells{};
  for (int d = 0; d < kBand; ++d) cells[d] = inside(first + d) ? Cell{0, first + d} : kHopeless;
  for (const char base : read) {
    ++first;
    for (int d = 0; d < kBand; ++d) {
      Cell best = kHopeless;
      const auto offer = [&](const Cell& from, int cost) {
        if (from.edits + cost < best.edits) best = {from.edits + cost, from.begin};
      };
      if (const std::int64_t end = first + d; inside(end)) {
        if (end > 0) offer(cells[d], text[end - 1] == base && base != 'N' ? 0 : 1);
        if (d + 1 < kBand) offer(cells[d + 1], 1);
        if (d > 0) offer(cells[d - 1], 1);
      }
      cells[d] = best;
    }
  }
  Mapping mapping;
  for (int d = 0; d < kBand; ++d) {
    if (cells[d].edits >= mapping.edits) continue;
    mapping = {cells[d].edits, false, 0, cells[d].begin, first + d};
  }
  return mapping;
}

// A suffix array of the reference sequences, laid end to end. Suffixes are ordered by their first
// kSeedLength bases, which is all that a seed can tell apart.
class Index {
 public:
  explicit Index(const std::vector<Sequence>& reference) {
    for (const Sequence& sequence : reference) {
      text_ += sequence.bases + '$';
      starts_.push_back(static_cast<std::int64_t>(text_.size()));
    }
    if (text_.size() > std::numeric_limits<Row>::max()) {
      throw std::length_error("the reference is too long for 32-bit rows");
    }
    suffixes_.resize(text_.size());
    std::iota(suffixes_.begin(), suffixes_.end(), 0);
    std::stable_sort(suffixes_.begin(), suffixes_.end(),
                     [&](Row a, Row b) { return prefix(a) < prefix(b); });
  }

  // The rows that begin with the seed at `position` of `read`. gbio drops the range if it is empty.
  gbio::SeedRange<Row> find(std::string_view read, std::int64_t position, bool reverse) const {
    const std::string_view seed = read.substr(position, kSeedLength);
    if (seed.find_first_not_of("ACGT") != std::string_view::npos) return {};
    const auto begin = std::partition_point(suffixes_.begin(), suffixes_.end(),
                                            [&](Row at) { return prefix(at) < seed; });
    const auto end =
        std::partition_point(begin, suffixes_.end(), [&](Row at) { return prefix(at) == seed; });
    return {static_cast<Row>(begin - suffixes_.begin()), static_cast<Row>(end - suffixes_.begin()),
            static_cast<std::uint32_t>(position), reverse};
  }

  // The sequence that a hit lies in, and where in that sequence it says that the read starts.
  std::pair<std::size_t, std::int64_t> locate(const gbio::Hit<Row>& hit) const {
    const std::int64_t at = suffixes_[hit.row];
    const auto start = std::upper_bound(starts_.begin(), starts_.end(), at) - 1;
    return {start - starts_.begin(), at - *start - hit.position};
  }

  std::string_view sequence(std::size_t i) const {
    return std::string_view{text_}.substr(starts_[i], starts_[i + 1] - starts_[i] - 1);
  }

 private:
  std::string_view prefix(Row at) const { return std::string_view{text_}.substr(at, kSeedLength); }

  std::string text_;
  std::vector<std::int64_t> starts_{0};
  std::vector<Row> suffixes_;
};

// One read's search so far.
struct Search {
  std::array<std::string, 2> strands;
  std::vector<std::tuple<bool, std::size_t, std::int64_t>> tried;
  Mapping best;

  // Checks a candidate, and spends or restores tries. A place that was tried before is free.
  void score(const Index& index, const gbio::Hit<Row>& hit, std::int32_t& tries) {
    const bool reverse = hit.reverse_complement != 0;
    const auto [sequence, start] = index.locate(hit);
    const std::tuple place{reverse, sequence, start};
    if (best.edits == 0 || std::count(tried.begin(), tried.end(), place) > 0) return;
    tried.push_back(place);
    const Mapping mapping =
        extend(strands[hit.reverse_complement], index.sequence(sequence), start);
    if (mapping.edits < best.edits) {
      best = {mapping.edits, reverse, sequence, mapping.begin, mapping.end};
      tries = best.edits == 0 ? 0 : kTries;  // Nothing beats an exact match.
    } else {
      --tries;
    }
  }
};

inline std::vector<Mapping> map_reads(const gbio::Context& ctx, const Index& index,
                                      const std::vector<Sequence>& reads) {
  // Seed: the ranges of all reads in one array, and likewise their names.
  std::vector<Search> searches;
  std::vector<gbio::SeedRange<Row>> ranges;
  std::vector<std::int64_t> offsets{0};
  std::string names;
  std::vector<std::int64_t> name_offsets{0};
  for (const Sequence& read : reads) {
    searches.push_back({{read.bases, reverse_complement(read.bases)}, {}, {}});
    const auto& [forward, reverse] = searches.back().strands;
    const std::int64_t last = static_cast<std::int64_t>(forward.size()) - kSeedLength;
    for (std::int64_t position = 0; position <= last; position += kSeedStep) {
      ranges.push_back(index.find(forward, position, false));
      ranges.push_back(index.find(reverse, last - position, true));
    }
    offsets.push_back(static_cast<std::int64_t>(ranges.size()));
    names += read.name;
    name_offsets.push_back(static_cast<std::int64_t>(names.size()));
  }

  gbio::SeedHits<Row> seeds{ctx, offsets, ranges};
  gbio::ReadQueue queue{ctx, seeds.reads()};
  const gbio::Buffer<char> device_names{ctx, names};
  const gbio::Buffer<std::int64_t> device_name_offsets{ctx, name_offsets};
  gbio::select_init(ctx, seeds, {device_names, device_name_offsets}, queue, {kTries});

  // Select and extend, until every read has run out of rows or of tries.
  gbio::Buffer<gbio::Hit<Row>> device_hits{ctx, seeds.reads() * kHitsPerRound};
  std::vector<std::int32_t> tries(reads.size(), kTries);
  while (queue.counts().reads > 0) {
    gbio::select(ctx, seeds, queue, kHitsPerRound, device_hits);
    std::vector<gbio::Hit<Row>> hits(queue.counts().hits);
    ctx.copy_bytes(hits.data(), device_hits.data(), hits.size() * sizeof(hits[0]));
    ctx.synchronize();
    for (const gbio::Hit<Row>& hit : hits) searches[hit.read].score(index, hit, tries[hit.read]);
    ctx.copy_bytes(seeds.tries().data(), tries.data(), tries.size() * sizeof(tries[0]));
  }

  std::vector<Mapping> mappings(reads.size());
  std::transform(searches.begin(), searches.end(), mappings.begin(),
                 [](const Search& search) { return search.best; });
  return mappings;
}

}  // namespace mapper
