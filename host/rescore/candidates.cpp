#include "host/rescore/candidates.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gbio::detail::rescore {
namespace {

constexpr int kLeastPercent = 15;
// The pair HMM's band holds no longer one. Those are the POA's work.
constexpr int kLongestCandidate = 8;

bool is_homopolymer(std::string_view bases) {
  return bases.find_first_not_of(bases.front()) == bases.npos;
}

// A difference as an edit. Reads that miss a homopolymer's length by different amounts agree on the
// direction, so that changes by one base at a time.
Edit edit_of(std::string_view sequence, std::string_view read, const Difference& difference) {
  Edit edit{difference.target, difference.target_length,
            std::string{read.substr(difference.read, difference.read_length)}};
  if (edit.removed > 1 && is_homopolymer(sequence.substr(edit.position, edit.removed))) {
    edit.removed = 1;
  } else if (edit.inserted.size() > 1 && is_homopolymer(edit.inserted)) {
    edit.inserted.resize(1);
  }
  shift_left(sequence, 0, edit);
  return edit;
}

// An edit of A, C, G and T as one number, which sorts by position.
struct Key {
  static constexpr std::string_view kBases = "ACTG";

  static std::uint64_t of(const Edit& edit) {
    std::uint64_t bases = 1;
    for (const char base : edit.inserted) bases = bases << 2 | (base >> 1 & 3);
    return std::uint64_t{static_cast<std::uint32_t>(edit.position)} << 32 | edit.removed << 24 |
           bases;
  }
  static std::int32_t position(std::uint64_t key) { return static_cast<std::int32_t>(key >> 32); }
  static Edit edit(std::uint64_t key) {
    Edit edit{position(key), static_cast<std::int32_t>(key >> 24 & 0xFF)};
    for (auto bases = key & 0xFFFFFF; bases > 1; bases >>= 2) {
      edit.inserted.insert(edit.inserted.begin(), kBases[bases & 3]);
    }
    return edit;
  }
};

// Whether the reads without any difference near an edit far outnumber those that have it. In a long
// repeat, most reads may be wrong. `edits_at` counts the reads' edits at each position.
bool is_outvoted(const Locus& locus, const Edit& edit, std::int64_t reads, std::int64_t depth,
                 const std::vector<std::int32_t>& edits_at) {
  constexpr std::int32_t kLongestRepeat = 4;
  constexpr std::int32_t kNear = 2;
  const Interval repeat = repeat_around(locus.sequence, edit);
  if (repeat.size() > kLongestRepeat) return false;
  const auto end = std::min<std::int64_t>(repeat.end + kNear + 1, std::ssize(edits_at));
  const std::int64_t differing = std::accumulate(
      edits_at.begin() + std::max(repeat.begin - kNear, 0), edits_at.begin() + end, 0);
  return depth - differing >= 2 * reads + 2;
}

}  // namespace

std::vector<Edit> find_candidates(const Locus& locus, const ReadText& text, Effort effort) {
  std::vector<std::uint64_t> keys;
  keys.reserve(locus.differences.size());
  std::vector<std::int32_t> keys_at(locus.sequence.size() + 1);
  for (const Layer& layer : locus.layers) {
    const std::string_view read(text.bases.data() + layer.text.offset, layer.text.length);
    for (const Difference& difference : locus.alignment(layer).differences) {
      if (std::max(difference.read_length, difference.target_length) > kLongestCandidate) continue;
      const Edit edit = edit_of(locus.sequence, read, difference);
      const bool is_plain = std::ranges::all_of(
          edit.inserted, [](char base) { return Key::kBases[base >> 1 & 3] == base; });
      if (!is_plain || edit.position < locus.core.begin || edit.position >= locus.core.end ||
          edit.end() > locus.core.end) {
        continue;
      }
      keys.push_back(Key::of(edit));
      ++keys_at[edit.position];
    }
  }

  const std::vector<std::int32_t> depths = locus.depths();
  const auto is_enough = [&](std::int64_t reads, std::uint64_t key) {
    return 100 * reads >= kLeastPercent * std::int64_t{depths[Key::position(key)]};
  };
  // Most keys are lone errors, which need not be sorted.
  std::erase_if(keys,
                [&](std::uint64_t key) { return !is_enough(keys_at[Key::position(key)], key); });
  std::ranges::sort(keys);
  std::vector<Edit> candidates;
  for (auto first = keys.begin(); first != keys.end();) {
    const auto last = std::upper_bound(first, keys.end(), *first);
    const std::int64_t reads = last - first;
    const std::uint64_t key = *std::exchange(first, last);
    if (!is_enough(reads, key)) continue;
    Edit edit = Key::edit(key);
    if (effort == Effort::quick && is_outvoted(locus, edit, reads, depths[edit.position], keys_at))
      continue;
    candidates.push_back(std::move(edit));
  }
  return candidates;
}

}  // namespace gbio::detail::rescore
