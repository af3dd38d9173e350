// A small seed-and-extend mapper. The host looks up seeds in a suffix array. gbio decides which
// candidates each read tries next, and aligns them on the device. mapper.cpp runs it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <gbio/buffer.hpp>
#include <gbio/pairwise.hpp>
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

  const std::string& text() const { return text_; }
  gbio::TextRange sequence(std::size_t i) const {
    return {starts_[i], starts_[i + 1] - starts_[i] - 1};
  }

 private:
  std::string_view prefix(Row at) const { return std::string_view{text_}.substr(at, kSeedLength); }

  std::string text_;
  std::vector<std::int64_t> starts_{0};
  std::vector<Row> suffixes_;
};

// A strand of a read, and the stretch of the reference that a hit places it in.
struct Candidate {
  gbio::Hit<Row> hit;
  std::size_t sequence;
  gbio::TextRange read, stretch;
};

// Aligns all of each read within its stretch, with a cost of 1 for each edit. The reads and the
// reference are on the device already, so only their ranges are copied.
inline std::vector<Mapping> extend(const gbio::Context& ctx, const Index& index,
                                   gbio::Span<const char> reads, gbio::Span<const char> reference,
                                   const std::vector<Candidate>& candidates) {
  gbio::AlignOptions options;
  options.free_ends.target_begin = options.free_ends.target_end = true;
  options.matrix = gbio::ScoreMatrix::dna(0, -1, -1);
  options.gap = options.extend = -1;

  std::vector<gbio::TextRange> read_ranges, stretches;
  for (const Candidate& candidate : candidates) {
    read_ranges.push_back(candidate.read);
    stretches.push_back(candidate.stretch);
  }
  const gbio::Buffer<gbio::TextRange> queries{ctx, read_ranges}, targets{ctx, stretches};
  gbio::Buffer<std::int32_t> scores{ctx, queries.size()}, status{ctx, queries.size()};
  gbio::Buffer<gbio::AlignIntervals> intervals{ctx, queries.size()};
  gbio::align_pairs(ctx, {reads, queries}, {reference, targets}, options,
                    {scores, status, intervals});

  const auto score = scores.to_host(), outcome = status.to_host();
  const auto aligned = intervals.to_host();
  std::vector<Mapping> mappings;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (outcome[i] != gbio::kEntryOk) throw std::length_error("a read is too long to align");
    const Candidate& candidate = candidates[i];
    const std::int64_t first = candidate.stretch.offset - index.sequence(candidate.sequence).offset;
    mappings.push_back({-score[i], candidate.hit.reverse_complement != 0, candidate.sequence,
                        first + aligned[i].target_begin, first + aligned[i].target_end});
  }
  return mappings;
}

// One read's search so far.
struct Search {
  std::array<gbio::TextRange, 2> strands;
  std::vector<std::tuple<bool, std::size_t, std::int64_t>> tried;
  Mapping best;

  // Adds the place of a hit, unless it was tried before.
  void propose(const Index& index, const gbio::Hit<Row>& hit, std::vector<Candidate>& candidates) {
    const auto [sequence, start] = index.locate(hit);
    const std::tuple place{hit.reverse_complement != 0, sequence, start};
    if (std::count(tried.begin(), tried.end(), place) > 0) return;
    tried.push_back(place);
    const gbio::TextRange read = strands[hit.reverse_complement], whole = index.sequence(sequence);
    const std::int64_t begin = std::max<std::int64_t>(start - kMaxEdits, 0);
    const std::int64_t end = std::min(start + read.length + kMaxEdits, whole.length);
    candidates.push_back({hit, sequence, read, {whole.offset + begin, end - begin}});
  }

  // Spends or restores tries.
  void score(const Mapping& mapping, std::int32_t& tries) {
    if (mapping.edits < best.edits) {
      best = mapping;
      tries = best.edits == 0 ? 0 : kTries;  // Nothing beats an exact match.
    } else if (best.edits > 0) {
      --tries;
    }
  }
};

inline std::vector<Mapping> map_reads(const gbio::Context& ctx, const Index& index,
                                      const std::vector<Sequence>& reads) {
  // Seed: the ranges of all reads in one array, and likewise their names and both their strands.
  std::vector<Search> searches;
  std::vector<gbio::SeedRange<Row>> ranges;
  std::vector<std::int64_t> offsets{0};
  std::string names, strands;
  std::vector<std::int64_t> name_offsets{0};
  for (const Sequence& read : reads) {
    const std::string reverse = reverse_complement(read.bases);
    const auto at = static_cast<std::int64_t>(strands.size());
    const auto length = static_cast<std::int64_t>(reverse.size());
    searches.push_back({{{{at, length}, {at + length, length}}}, {}, {}});
    strands.append(read.bases).append(reverse);
    const std::int64_t last = length - kSeedLength;
    for (std::int64_t position = 0; position <= last; position += kSeedStep) {
      ranges.push_back(index.find(read.bases, position, false));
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
  const gbio::Buffer<char> device_strands{ctx, strands}, device_reference{ctx, index.text()};
  gbio::Buffer<gbio::Hit<Row>> device_hits{ctx, seeds.reads() * kHitsPerRound};
  std::vector<std::int32_t> tries(reads.size(), kTries);
  while (queue.counts().reads > 0) {
    gbio::select(ctx, seeds, queue, kHitsPerRound, device_hits);
    std::vector<gbio::Hit<Row>> hits(queue.counts().hits);
    ctx.copy_bytes(hits.data(), device_hits.data(), hits.size() * sizeof(hits[0]));
    ctx.synchronize();
    std::vector<Candidate> candidates;
    for (const gbio::Hit<Row>& hit : hits) searches[hit.read].propose(index, hit, candidates);
    const auto mappings = extend(ctx, index, device_strands, device_reference, candidates);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      const auto read = candidates[i].hit.read;
      searches[read].score(mappings[i], tries[read]);
    }
    ctx.copy_bytes(seeds.tries().data(), tries.data(), tries.size() * sizeof(tries[0]));
  }

  std::vector<Mapping> mappings(reads.size());
  std::transform(searches.begin(), searches.end(), mappings.begin(),
                 [](const Search& search) { return search.best; });
  return mappings;
}

}  // namespace mapper
