#include "host/rescore/differences.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "gbio/align.hpp"

namespace gbio::detail::rescore {
namespace {

// Bases are compared so many at a time. That is more than noisy reads have between two gaps, so the
// loop over them has few branches to guess.
constexpr int kStep = 32;

std::uint64_t low_bits(int count) { return (std::uint64_t{1} << count) - 1; }

// One bit for each base of a sequence. Zeros follow this copy, so that it is read without a test.
class GapMask {
 public:
  GapMask(const std::uint32_t* words, int length) : bytes_(4 * edit_mask_words(length) + 8) {
    std::copy_n(reinterpret_cast<const unsigned char*>(words), bytes_.size() - 8, bytes_.data());
  }

  // At least kLeastBits bits, from a base on.
  static constexpr int kLeastBits = 57;
  std::uint64_t from(int base) const {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[base >> 3], sizeof(bits));
    return bits >> (base & 7);
  }
  int run_from(int base) const {
    int end = base;
    for (int ones = kStep; ones == kStep; end += ones)
      ones = std::min(std::countr_one(from(end)), kStep);
    return end - base;
  }

 private:
  std::vector<unsigned char> bytes_;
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
  const auto read_length = static_cast<int>(read.size()),
             target_length = static_cast<int>(target.size());
  const GapMask inserted{path, read_length};
  const GapMask deleted{path + edit_mask_words(read_length), target_length};
  // A step writes its first mismatches and its gap whether or not it has them, and then counts
  // those that it has. No branch could guess them.
  constexpr int kUsualMismatches = 2;
  std::array<Difference, 8 * kStep> found;
  std::size_t count = 0;
  for (int r = 0, t = 0; r < read_length || t < target_length;) {
    const int left = std::min(read_length - r, target_length - t);
    const std::uint64_t insertions = inserted.from(r), deletions = deleted.from(t);
    const int paired =
        std::min(std::countr_zero(insertions | deletions | std::uint64_t{1} << kStep), left);
    std::uint64_t bits = mismatches(read.data() + r, target.data() + t, paired, left >= kStep);
    for (int taken = 0; taken < kUsualMismatches || bits != 0; ++taken, bits &= bits - 1) {
      const int at = std::countr_zero(bits | std::uint64_t{1} << kStep);
      found[count] = {r + at, origin + t + at, 1, 1};
      count += bits != 0 ? 1 : 0;
    }
    r += paired;
    t += paired;
    int added = std::countr_one(insertions >> paired);
    int removed = std::countr_one(deletions >> paired) & -static_cast<int>(added == 0);
    if (added + removed >= GapMask::kLeastBits - kStep) {
      added = inserted.run_from(r);
      removed = added > 0 ? 0 : deleted.run_from(t);
    }
    found[count] = {r, origin + t, added, removed};
    count += added + removed > 0 ? 1 : 0;
    r += added;
    t += removed;
    if (count + kStep + 1 >= found.size()) {
      differences.insert(differences.end(), found.begin(), found.begin() + std::exchange(count, 0));
    }
  }
  differences.insert(differences.end(), found.begin(), found.begin() + count);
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
