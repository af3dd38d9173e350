// Choosing the seeds of one read and making their anchors, by a team of lanes.
#pragma once

#include "gbio/anchors.hpp"
#include "kernels/map/team.hpp"

namespace gbio::detail::map {

// The counters with which a team finds the minimizers that fill a read.
constexpr int kSeedCounters = 512;
// No frequent seed with more rows is kept, and no streak of them keeps more seeds.
constexpr std::uint32_t kMostRescuedRows = 4095;
constexpr int kMostRescuedSeeds = 128;

// Marks that a seed carries in its `tandem` field until it is final.
constexpr std::uint16_t kCounted = 2, kOverused = 4, kRescued = 8;

GBIO_HOST_DEVICE constexpr std::uint32_t rows_of(const Seed& seed) {
  return seed.rows.end - seed.rows.begin;
}

GBIO_HOST_DEVICE constexpr Seed look_up(const MinimizerIndex& index, const Minimizer& minimizer) {
  return {index.find(minimizer.hash()), minimizer.place.strand, minimizer.place.position,
          static_cast<std::uint16_t>(minimizer.span()), 0};
}

// Removes the minimizers that occur in the read more often than the cutoff and than 1% of all. Few
// counters can exceed that, and only their values are counted exactly.
template <class Team>
GBIO_TEAM_STEP int drop_overused(const Minimizer* minimizers, Seed* seeds, int count, int cutoff,
                                 int* counters) {
  const float share = static_cast<float>(count) * 0.01F;
  const auto is_too_many = [&](int uses) {
    return uses > cutoff && static_cast<float>(uses) > share;
  };
  const auto counter_of = [&](int index) {
    return counters + (minimizers[index].hash() & (kSeedCounters - 1));
  };
  for (int index = Team::lane(); index < kSeedCounters; index += Team::kLanes) counters[index] = 0;
  Team::sync();
  for (std::int64_t index = Team::lane(); index < count; index += Team::kLanes) {
    Team::add(counter_of(index), 1);
  }
  Team::sync();
  const auto is_suspect = [&](int index) {
    return is_too_many(*counter_of(index)) && seeds[index].tandem == 0;
  };
  bool found = false;
  for (int first = 0; (first = find_first<Team>(first, count, is_suspect)) < count;) {
    const std::uint64_t value = minimizers[first].value;
    int uses = 0;
    for (std::int64_t index = first + Team::lane(); index < count; index += Team::kLanes) {
      uses += minimizers[index].value == value ? 1 : 0;
    }
    uses = Team::sum(uses);
    found |= is_too_many(uses);
    Team::sync();
    for (std::int64_t index = first + Team::lane(); index < count; index += Team::kLanes) {
      if (minimizers[index].value != value) continue;
      seeds[index].tandem = is_too_many(uses) ? kOverused : kCounted;
    }
    if (Team::lane() == 0) *counter_of(first) -= uses;
    Team::sync();
  }
  if (!found) return count;
  return compact<Team>(count, seeds, [&](int index, Seed& seed) {
    seed = seeds[index];
    return seed.tandem != kOverused;
  });
}

// Marks the `quota` rarest seeds of a streak, the earlier of equals.
template <class Team>
GBIO_TEAM_STEP void rescue_rarest(Seed* streak, int count, int quota) {
  const auto count_up_to = [&](std::uint32_t rows) {
    int found = 0;
    for (std::int64_t index = Team::lane(); index < count; index += Team::kLanes) {
      found += rows_of(streak[index]) <= rows ? 1 : 0;
    }
    return Team::sum(found);
  };
  std::uint32_t limit = 0;  // The greatest for which fewer rows leave part of the quota open.
  for (std::uint32_t bit = (kMostRescuedRows + 1) / 2; bit > 0; bit /= 2) {
    if (count_up_to(limit + bit - 1) < quota) limit += bit;
  }
  int open = quota - count_up_to(limit - 1);
  for (std::int64_t base = 0; base < count; base += Team::kLanes) {
    const std::int64_t index = base + Team::lane();
    const std::uint32_t rows = index < count ? rows_of(streak[index]) : UINT32_MAX;
    const unsigned at_limit = Team::ballot(rows == limit);
    if (rows < limit || (rows == limit && Team::count_below(at_limit) < open)) {
      streak[index].tandem |= kRescued;
    }
    open -= Team::count(at_limit);
  }
}

template <class Team>
GBIO_TEAM_STEP void thin_streaks(Seed* seeds, int count, int length, const SeedOptions& options) {
  const auto cutoff = static_cast<std::uint32_t>(options.cutoff);
  const auto is_frequent = [&](int index) { return rows_of(seeds[index]) > cutoff; };
  for (int begin = 0; (begin = find_first<Team>(begin, count, is_frequent)) < count;) {
    const int end = find_first<Team>(begin, count, [&](int index) { return !is_frequent(index); });
    const int from = begin > 0 ? static_cast<int>(seeds[begin - 1].position) : 0;
    const int to = end < count ? static_cast<int>(seeds[end].position) : length;
    const double quota = static_cast<double>(to - from) / options.spacing + 0.499;
    if (quota >= 1) {
      rescue_rarest<Team>(seeds + begin, end - begin,
                          quota < kMostRescuedSeeds ? static_cast<int>(quota) : kMostRescuedSeeds);
    }
    begin = end;
  }
  Team::sync();
}

// `seeds` holds the `look_up` of each minimizer, and then starts with the seeds that are kept.
template <class Team>
GBIO_TEAM_STEP ReadSeeds choose_seeds(const Minimizer* minimizers, Seed* seeds, int count,
                                      int length, const SeedOptions& options, int* counters) {
  if (count > options.cutoff) {
    count = drop_overused<Team>(minimizers, seeds, count, options.cutoff, counters);
  }
  const int remaining = count;
  count = compact<Team>(remaining, seeds, [&](int index, Seed& seed) {
    seed = seeds[index];
    const auto is_same = [&](int other) {
      return other >= 0 && other < remaining && seeds[other].rows.begin == seed.rows.begin &&
             seeds[other].rows.end == seed.rows.end;
    };
    seed.tandem = is_same(index - 1) || is_same(index + 1) ? 1 : 0;
    return rows_of(seed) > 0;
  });

  const bool rescues = options.spacing > 0 && options.cutoff < static_cast<int>(kMostRescuedRows);
  if (rescues && count > 1) thin_streaks<Team>(seeds, count, length, options);
  const auto is_kept = [&](const Seed& seed) {
    return rows_of(seed) <= static_cast<std::uint32_t>(options.cutoff) ||
           (seed.tandem & kRescued) != 0 || (rescues && count == 1);
  };

  ReadSeeds summary;
  int last_dropped = -1;
  for (std::int64_t base = 0; base < count; base += Team::kLanes) {
    const bool present = base + Team::lane() < count;
    const Seed seed = present ? seeds[base + Team::lane()] : Seed{};
    const bool dropped = present && !is_kept(seed);
    const auto position = static_cast<int>(seed.position);
    const unsigned dropping = Team::ballot(dropped);
    if (!dropped) summary.span_sum += seed.span;
    if (dropping == 0) continue;
    const unsigned earlier = dropping & ((1U << Team::lane()) - 1);
    const int before = Team::from(position, Team::last_lane(earlier | 1));
    const int fresh = position - (earlier != 0 ? before : last_dropped);
    if (dropped) summary.repeat_length += fresh < seed.span ? fresh : seed.span;
    last_dropped = Team::from(position, Team::last_lane(dropping));
  }
  summary.repeat_length = Team::sum(summary.repeat_length);
  summary.span_sum = Team::sum(summary.span_sum);
  summary.count = compact<Team>(count, seeds, [&](int index, Seed& seed) {
    seed = seeds[index];
    const bool kept = is_kept(seed);
    seed.tandem &= 1;
    return kept;
  });
  return summary;
}

// One read's seeds, and what turns them into anchors.
struct AnchorSource {
  Span<const KmerPlace> places;
  AllPairs pairs;
  SequenceInfo read;
  Span<const Seed> seeds;

  // Returns false if a filter refuses the anchor.
  GBIO_HOST_DEVICE bool make(const Seed& seed, const KmerPlace& place, Anchor& anchor) const {
    const bool reverse = seed.strand != place.strand;
    bool self = false;
    if (place.sequence >= 0 && place.sequence < pairs.targets.size()) {
      const SequenceInfo target = pairs.targets[place.sequence];
      if (!pairs.both_ways && read.name_order > target.name_order) return false;
      if (read.name_order == target.name_order && read.length == target.length) {
        if (place.position == seed.position) return false;
        self = !reverse;
      }
    }
    const std::uint32_t position = seed.position;
    const std::uint32_t y = reverse ? read.length - position + seed.span - 2 : position;
    const std::uint32_t target = (reverse ? 1U << 31 : 0) | place.sequence;
    const std::uint32_t flags = (self ? 1U << 11 : 0) | seed.tandem << 10 | seed.span;
    anchor = {std::uint64_t{target} << 32 | place.position, std::uint64_t{flags} << 32 | y};
    return true;
  }
};

// The rows of all seeds, or -1 if one has rows that the index does not.
template <class Team>
GBIO_TEAM_STEP std::int64_t count_rows(const AnchorSource& source) {
  std::int64_t rows = 0;
  bool bad = false;
  for (std::int64_t index = Team::lane(); index < source.seeds.size(); index += Team::kLanes) {
    const Seed seed = source.seeds[index];
    bad |= seed.rows.begin > seed.rows.end || seed.rows.end > source.places.size();
    rows += rows_of(seed);
  }
  return Team::ballot(bad) != 0 ? -1 : Team::sum(rows);
}

// Returns the number of anchors, and writes them unless `anchors` is null.
template <class Team>
GBIO_TEAM_STEP std::int64_t expand_seeds(const AnchorSource& source, Anchor* anchors) {
  std::int64_t made = 0;
  for (std::int64_t base = 0; base < source.seeds.size(); base += Team::kLanes) {
    const std::int64_t own = base + Team::lane();
    const std::int64_t rows = own < source.seeds.size() ? rows_of(source.seeds[own]) : 0;
    spread_lists<Team>(rows, [&](bool present, int owner, std::int64_t row) {
      Anchor anchor{};
      if (present) {
        const Seed seed = source.seeds[base + owner];
        present = source.make(seed, source.places[seed.rows.begin + row], anchor);
      }
      const unsigned making = Team::ballot(present);
      if (present && anchors != nullptr) anchors[made + Team::count_below(making)] = anchor;
      made += Team::count(making);
    });
  }
  return made;
}

// The number of anchors, or -1 as for `count_rows`.
template <class Team>
GBIO_TEAM_STEP std::int64_t count_anchors(const AnchorSource& source) {
  const std::int64_t rows = count_rows<Team>(source);
  return rows < 0 || source.pairs.targets.empty() ? rows : expand_seeds<Team>(source, nullptr);
}

}  // namespace gbio::detail::map
