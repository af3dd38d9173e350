#include "host/rescore/candidates.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gbio::detail::rescore {
namespace {

constexpr int kLeastPercent = 15;
// The pair HMM's band holds no longer one. Those are the POA's work.
constexpr int kLongestCandidate = 8;
// In a longer repeat, most reads may be wrong.
constexpr std::int32_t kLongestSimpleRepeat = 4;
// Edits within so many bases may be two ways to write one.
constexpr std::int32_t kNear = 2;

// An edit of A, C, G and T as one number, which sorts by position. Its inserted bases have two bits
// each, after a leading 1.
struct Key {
  static constexpr std::string_view kBases = "ACTG";
  static constexpr std::uint64_t kNone = 0;

  // A gap moves as far left as it can. Reads that miss a homopolymer's length by different amounts
  // agree on the direction, so that changes by one base at a time.
  static std::uint64_t of(std::string_view sequence, std::string_view read, const Difference& d) {
    const auto one_of_a_run = [](std::string_view bases) {
      const bool is_run = bases.size() > 1 && bases.find_first_not_of(bases.front()) == bases.npos;
      return is_run ? bases.substr(0, 1) : bases;
    };
    const std::string_view added = one_of_a_run({read.data() + d.read, read.data() + d.read_end()});
    const std::size_t removed =
        one_of_a_run({sequence.data() + d.target, sequence.data() + d.target_end()}).size();
    std::uint64_t bases = 0;
    for (const char base : added) {
      if (kBases[base >> 1 & 3] != base) return kNone;
      bases = bases << 2 | (base >> 1 & 3);
    }
    const std::size_t bits = 2 * added.size();
    std::uint64_t at = d.target;
    if (added.empty()) {
      while (at > 0 && sequence[at - 1] == sequence[at + removed - 1]) --at;
    } else if (removed == 0) {
      for (; at > 0 && sequence[at - 1] == kBases[bases & 3]; --at) {
        bases = bases >> 2 | (bases & 3) << (bits - 2);
      }
    }
    return at << 32 | removed << 24 | std::uint64_t{1} << bits | bases;
  }
  // The same for a difference of one base, which most are, and without a branch to guess.
  // `run_starts` has the start of each base's homopolymer.
  static std::uint64_t of_one_base(std::string_view sequence, const std::int32_t* run_starts,
                                   std::string_view read, const Difference& d) {
    const char base = read[std::min<std::size_t>(d.read, read.size() - 1)];
    const std::uint64_t adds = d.read_length, removes = d.target_length, code = base >> 1 & 3;
    const std::int32_t in_run = std::max(d.target + d.target_length - 1, 0);
    const bool slides = (adds == 0) | ((removes == 0) & (sequence[in_run] == base));
    const std::uint64_t at = d.target - (d.target - run_starts[in_run]) * static_cast<int>(slides);
    const bool is_plain = (adds == 0) | (kBases[code] == base);
    return is_plain ? at << 32 | removes << 24 | (1 + adds * (3 + code)) : kNone;
  }
  static std::int32_t position(std::uint64_t key) { return static_cast<std::int32_t>(key >> 32); }
  static std::int32_t removed(std::uint64_t key) {
    return static_cast<std::int32_t>(key >> 24 & 0xFF);
  }
  static Edit edit(std::uint64_t key) {
    Edit edit{position(key), removed(key)};
    for (auto bases = key & 0xFFFFFF; bases > 1; bases >>= 2) {
      edit.inserted.insert(edit.inserted.begin(), kBases[bases & 3]);
    }
    return edit;
  }
};

// Whether the reads without any difference near an edit far outnumber those that have it.
// `edits_at` counts the reads' edits at each position.
bool is_outvoted(const Locus& locus, const Edit& edit, std::int64_t reads, std::int64_t depth,
                 const std::vector<std::int32_t>& edits_at) {
  const Interval repeat = repeat_around(locus.sequence, edit);
  if (repeat.size() > kLongestSimpleRepeat) return false;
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
  const std::string_view sequence = locus.sequence;
  std::vector<std::int32_t> run_starts(sequence.size());
  for (std::int32_t at = 1; at < std::ssize(sequence); ++at) {
    run_starts[at] = sequence[at] == sequence[at - 1] ? run_starts[at - 1] : at;
  }
  for (const Layer& layer : locus.layers) {
    const std::string_view read(text.bases.data() + layer.text.offset, layer.text.length);
    for (const Difference& difference : locus.alignment(layer).differences) {
      const int length = std::max(difference.read_length, difference.target_length);
      if (length > kLongestCandidate) continue;
      const std::uint64_t key =
          length == 1 && !read.empty() && !sequence.empty()
              ? Key::of_one_base(sequence, run_starts.data(), read, difference)
              : Key::of(sequence, read, difference);
      const std::int32_t position = Key::position(key);
      if (key == Key::kNone || position < locus.core.begin || position >= locus.core.end ||
          position + Key::removed(key) > locus.core.end) {
        continue;
      }
      keys.push_back(key);
      ++keys_at[position];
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

bool is_unsuggested(const Locus& locus, Span<const Edit> candidates, const Edit& edit) {
  const Interval repeat = repeat_around(locus.sequence, edit);
  const Interval near{repeat.begin - kNear, repeat.end + kNear};
  const auto touches = [&](const Edit& candidate) {
    const Interval other = repeat_around(locus.sequence, candidate);
    return other.begin <= near.end && near.begin <= other.end;
  };
  return std::max<std::int64_t>(repeat.size(), std::ssize(edit.inserted)) <= kLongestSimpleRepeat &&
         near.begin >= locus.core.begin && near.end <= locus.core.end &&
         std::ranges::none_of(candidates, touches);
}

}  // namespace gbio::detail::rescore
