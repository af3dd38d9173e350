#include "host/rescore/differences.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "gbio/align.hpp"

namespace gbio::detail::rescore {
namespace {

std::uint32_t rest_of_word(const std::uint32_t* mask, int at, int length) {
  return at < length ? mask[at / 32] >> at % 32 : 0;
}

int run_of_ones(const std::uint32_t* mask, int at, int length) {
  int end = at;
  while ((rest_of_word(mask, end, length) & 1) != 0) ++end;
  return end - at;
}

// The first place below `length` at which the two differ, else `length`.
int first_mismatch(std::string_view a, std::string_view b, int length) {
  int at = 0;
  for (const auto whole = static_cast<int>(std::min(a.size(), b.size()));
       at < length && at + 8 <= whole; at += 8) {
    std::uint64_t x = 0, y = 0;
    std::memcpy(&x, a.data() + at, 8);
    std::memcpy(&y, b.data() + at, 8);
    if (x != y) return std::min(at + std::countr_zero(x ^ y) / 8, length);
  }
  while (at < length && a[at] == b[at]) ++at;
  return std::min(at, length);
}

}  // namespace

void append_differences(std::string_view read, std::string_view target, const std::uint32_t* path,
                        std::int32_t origin, std::vector<Difference>& differences) {
  const auto read_length = static_cast<int>(read.size());
  const auto target_length = static_cast<int>(target.size());
  const std::uint32_t* const deleted = path + edit_mask_words(read_length);
  for (int r = 0, t = 0; r < read_length || t < target_length;) {
    const auto differ = [&](int in_read, int in_target) {
      differences.push_back({r, origin + t, in_read, in_target});
      r += in_read;
      t += in_target;
    };
    const std::uint32_t insertions = rest_of_word(path, r, read_length);
    const std::uint32_t deletions = rest_of_word(deleted, t, target_length);
    if ((insertions & 1) != 0) {
      differ(run_of_ones(path, r, read_length), 0);
    } else if ((deletions & 1) != 0) {
      differ(0, run_of_ones(deleted, t, target_length));
    } else {
      const int paired = std::min(
          {std::countr_zero(insertions | deletions), 32 - r % 32, 32 - t % 32, read_length - r});
      const int equal = first_mismatch(read.substr(r), target.substr(t), paired);
      r += equal;
      t += equal;
      if (equal < paired) differ(1, 1);
    }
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
