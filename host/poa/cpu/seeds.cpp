// Shift-and on a graph. A row has a bit for each base of the seeds, which says that some walk that
// ends in the row spells the seed up to that base. No seed straddles two words. Highway compiles
// this file once for each instruction set.
#include "host/poa/cpu/seeds.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "host/runtime/vector_dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/poa/cpu/seeds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gbio::detail::poa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A row's bits for the seeds that are scanned together.
constexpr int kScanWords = 8;
struct alignas(64) SeedBits {
  std::uint64_t words[kScanWords];
};

class ShiftAnd {
  static constexpr hn::CappedTag<std::uint64_t, kScanWords> kTag{};
  static constexpr int kLanes = hn::MaxLanes(kTag);
  static constexpr int kVectors = kScanWords / kLanes;
  using Vector = hn::Vec<decltype(kTag)>;
  static constexpr std::string_view kLetters = "ACGT";

 public:
  static int capacity(int seed_length) { return kScanWords * (64 / seed_length); }

  // `bases` are those of up to `capacity` seeds.
  ShiftAnd(std::string_view bases, int seed_length)
      : seed_length_(seed_length), per_word_(64 / seed_length) {
    for (int seed = 0; seed < per_word_; ++seed) firsts_ |= std::uint64_t{1} << seed * seed_length;
    const std::size_t word_bases = std::size_t{1} * per_word_ * seed_length;
    std::size_t known = 0;
    for (std::size_t word = 0; word * word_bases < bases.size(); ++word) {
      alignas(64) std::uint8_t text[64] = {};
      std::ranges::copy(bases.substr(word * word_bases, word_bases), text);
      for (const char letter : kLetters) {
        const std::uint64_t places = places_of(letter, text);
        equal_[index_of(letter)].words[word] = places;
        known += std::popcount(places);
      }
    }
    has_other_letters_ = known != bases.size();
  }

  bool has_other_letters() const { return has_other_letters_; }

  // `bits` and `ends` have room for each row.
  void scan(const Rows& rows, SeedBits* bits, std::int32_t* ends, std::int32_t* hits) const {
    const std::uint64_t lasts = firsts_ << (seed_length_ - 1);
    const std::int32_t count = follow_rows(rows, hn::Set(kTag, lasts), bits, ends);
    for (const std::int32_t row : Span<std::int32_t>{ends, count}) {
      note_hits(bits[row], lasts, row, hits);
    }
  }

 private:
  // Any other byte has the last entry, which is empty.
  static HWY_INLINE std::size_t index_of(std::uint8_t byte) {
    static constexpr auto kIndices = [] {
      std::array<std::uint8_t, 256> indices{};
      indices.fill(kLetters.size());
      for (std::size_t at = 0; at < kLetters.size(); ++at) indices[kLetters[at]] = at;
      return indices;
    }();
    return kIndices[byte];
  }

  static HWY_INLINE std::uint64_t places_of(char letter, const std::uint8_t* text) {
    constexpr hn::CappedTag<std::uint8_t, 64> kBytes;
    std::uint64_t places = 0;
    for (std::size_t at = 0; at < 64; at += hn::MaxLanes(kBytes)) {
      std::uint64_t mask = 0;
      hn::StoreMaskBits(kBytes, hn::Eq(hn::Load(kBytes, text + at), hn::Set(kBytes, letter)),
                        reinterpret_cast<std::uint8_t*>(&mask));
      places |= mask << at;
    }
    return places;
  }

  // Lists the rows in which a seed ends, without a branch, and returns their number.
  HWY_INLINE std::int32_t follow_rows(const Rows& rows, Vector lasts, SeedBits* bits,
                                      std::int32_t* ends) const {
    const Vector firsts = hn::Set(kTag, firsts_);
    const std::int32_t size = rows.size();
    const Row* const all = rows.rows.data();
    const std::int32_t* const predecessors = rows.predecessor_rows.data();
    std::int32_t count = 0;
    bits[0] = {};
    for (std::int32_t row = 1; row < size; ++row) {
      const Row& own = all[row];
      const std::int32_t* const first = predecessors + own.first_predecessor;
      const std::int32_t last = own.predecessor_count - 1;
      const SeedBits& equal = equal_[index_of(own.base)];
      Vector any = hn::Zero(kTag);
      for (int at = 0; at < kVectors * kLanes; at += kLanes) {
        Vector before = hn::Or(hn::Load(kTag, bits[first[0]].words + at),
                               hn::Load(kTag, bits[first[last]].words + at));
        for (std::int32_t other = 1; other < last; ++other) {
          before = hn::Or(before, hn::Load(kTag, bits[first[other]].words + at));
        }
        const Vector ending =
            hn::And(hn::Or(hn::Add(before, before), firsts), hn::Load(kTag, equal.words + at));
        hn::Store(ending, kTag, bits[row].words + at);
        any = hn::Or(any, ending);
      }
      ends[count] = row;
      count += hn::AllTrue(kTag, hn::Eq(hn::And(any, lasts), hn::Zero(kTag))) ? 0 : 1;
    }
    return count;
  }

  HWY_INLINE void note_hits(const SeedBits& bits, std::uint64_t lasts, std::int32_t row,
                            std::int32_t* hits) const {
    // A test for each word would be mispredicted.
    unsigned words = 0;
    for (int word = 0; word < kScanWords; ++word) {
      words |= ((bits.words[word] & lasts) != 0 ? 1U : 0U) << word;
    }
    for (; words != 0; words &= words - 1) {
      const int word = std::countr_zero(words);
      for (std::uint64_t ends = bits.words[word] & lasts; ends != 0; ends &= ends - 1) {
        const int seed = word * per_word_ + std::popcount(lasts & ~ends & (ends - 1));
        hits[seed] = hits[seed] == kNoHit ? row : kManyHits;
      }
    }
  }

  std::array<SeedBits, kLetters.size() + 1> equal_{};
  std::uint64_t firsts_ = 0;
  int seed_length_;
  int per_word_;
  bool has_other_letters_ = false;
};

}  // namespace

bool scan_seeds(const Rows& rows, std::string_view bases, const Seeds& seeds, Workspace& workspace,
                std::vector<std::int32_t>& hits) {
  const std::size_t bytes = rows.size() * (sizeof(SeedBits) + sizeof(std::int32_t));
  if (bytes > workspace.limit()) return false;
  auto* const bits = static_cast<SeedBits*>(workspace.reserve(bytes));
  auto* const ends = reinterpret_cast<std::int32_t*>(bits + rows.size());
  hits.assign(seeds.count, kNoHit);
  const int at_once = ShiftAnd::capacity(seeds.length);
  std::int64_t without = 0;
  for (int first = 0; first < seeds.count; first += at_once) {
    const int end = std::min(first + at_once, seeds.count);
    const int first_base = seeds.end_column(first - 1);
    const ShiftAnd matcher(bases.substr(first_base, seeds.end_column(end - 1) - first_base),
                           seeds.length);
    if (matcher.has_other_letters()) return false;
    matcher.scan(rows, bits, ends, &hits[first]);
    without += std::count(hits.begin() + first, hits.begin() + end, kNoHit);
    if (seeds.are_too_noisy(without, end)) return false;
  }
  return true;
}

}  // namespace gbio::detail::poa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gbio::detail::poa {

bool find_hits(const Rows& rows, std::string_view bases, const Seeds& seeds, Workspace& workspace,
               std::vector<std::int32_t>& hits) {
  return GBIO_DISPATCH(scan_seeds)(rows, bases, seeds, workspace, hits);
}

}  // namespace gbio::detail::poa
#endif
