#include "host/rescore/differences.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "gbio/align.hpp"

namespace gbio::detail::rescore {
namespace {

// Bases are compared so many at a time. That is more than noisy reads have between two gaps, so the
// loop over them has few branches to guess.
constexpr int kStep = 32;

std::uint64_t low_bits(int count) { return (std::uint64_t{1} << count) - 1; }

// One bit for each base of a sequence, in whole words.
struct GapMask {
  const std::uint32_t* words;
  int length;

  // At least kStep + 1 bits, from a base on.
  std::uint64_t from(int base) const {
    const auto word = [&](int index) { return index * 32 < length ? words[index] : 0; };
    return (word(base / 32) | std::uint64_t{word(base / 32 + 1)} << 32) >> base % 32;
  }
  int run_from(int base) const {
    int end = base;
    for (int ones = kStep; ones == kStep; end += ones)
      ones = std::min(std::countr_one(from(end)), kStep);
    return end - base;
  }
};

// A bit for each of the first `count` places at which the two differ.
std::uint64_t mismatches(const char* a, const char* b, int count, bool has_a_whole_step) {
  constexpr std::uint64_t kLow7 = 0x7F7F7F7F7F7F7F7F;
  constexpr std::uint64_t kGatherTopBits = 0x0002040810204081;
  std::uint64_t bits = 0;
  if (!has_a_whole_step) {
    for (int at = 0; at < count; ++at) bits |= std::uint64_t{a[at] != b[at] ? 1U : 0U} << at;
    return bits;
  }
  for (int at = 0; at < kStep; at += 8) {
    std::uint64_t x = 0, y = 0;
    std::memcpy(&x, a + at, 8);
    std::memcpy(&y, b + at, 8);
    const std::uint64_t top_bit_if_unequal = ((((x ^ y) & kLow7) + kLow7) | (x ^ y)) & ~kLow7;
    bits |= top_bit_if_unequal * kGatherTopBits >> 56 << at;
  }
  return bits & low_bits(count);
}

}  // namespace

void append_differences(std::string_view read, std::string_view target, const std::uint32_t* path,
                        std::int32_t origin, std::vector<Difference>& differences) {
  const GapMask inserted{path, static_cast<int>(read.size())};
  const GapMask deleted{path + edit_mask_words(inserted.length), static_cast<int>(target.size())};
  for (int r = 0, t = 0; r < inserted.length || t < deleted.length;) {
    const int left = std::min(inserted.length - r, deleted.length - t);
    const std::uint64_t insertions = inserted.from(r), gaps = insertions | deleted.from(t);
    const int paired = std::min({std::countr_zero(gaps), kStep, left});
    for (auto bits = mismatches(read.data() + r, target.data() + t, paired, left >= kStep);
         bits != 0; bits &= bits - 1) {
      const int at = std::countr_zero(bits);
      differences.push_back({r + at, origin + t + at, 1, 1});
    }
    r += paired;
    t += paired;
    if ((gaps >> paired & 1) == 0) continue;
    const int is_insertion = static_cast<int>(insertions >> paired & 1);
    const int run =
        std::array{deleted, inserted}[is_insertion].run_from(t + (r - t) * is_insertion);
    const Difference& gap = differences.emplace_back(
        Difference{r, origin + t, run * is_insertion, run * (1 - is_insertion)});
    r += gap.read_length;
    t += gap.target_length;
  }
}

std::int32_t Alignment::read_at(std::int32_t position, bool with_insertion) const {
  const Difference* after =
      std::partition_point(differences.begin(), differences.end(), [&](const Difference& d) {
        return d.target < position || (with_insertion && d.target_end() == position);
      });
  if (after == differences.begin()) return position - begin;
  return after[-1].read_end() + std::max(position - after[-1].target_end(), 0);
}

}  // namespace gbio::detail::rescore
