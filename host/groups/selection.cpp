#include "host/groups/selection.hpp"

#include <bit>

namespace gbio::detail::groups {
namespace {

// More reads hardly improve the graph, and rescoring uses all of them.
constexpr std::size_t kMostInGraph = 32;
constexpr double kLeastOfUsualShare = 0.25;
// Unrelated sequences stay below this.
constexpr double kLeastShare = 0.015;
// With fewer seeds, a read may share none by chance.
constexpr std::int64_t kSeedsToJudge = 40;

Members evenly_spaced(const Members& members, std::size_t most) {
  Members sample(std::min(most, members.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = members[i * members.size() / sample.size()];
  }
  return sample;
}

// The read that shares most seeds with the others. One that is longer than most is likely to be a
// chimera, and counts for less.
Read* most_typical(const Members& members) {
  struct Tally {
    std::uint8_t reads = 0, last_read = UINT8_MAX;
  };
  std::vector<std::int64_t> lengths;
  std::size_t seeds = 0;
  for (const Read* read : members) {
    lengths.push_back(read->text.length);
    seeds += read->seeds.size();
  }
  std::vector<Tally> tallies(std::bit_ceil(2 * seeds + 1));
  const std::size_t mask = tallies.size() - 1;
  for (std::uint8_t number = 0; const Read* read : members) {
    for (const Seed& seed : read->seeds) {
      Tally& tally = tallies[seed.hash & mask];
      tally = {static_cast<std::uint8_t>(tally.reads + (tally.last_read != number)), number};
    }
    ++number;
  }
  const auto usual = static_cast<double>(quantile(std::move(lengths), 0.49) + 1);
  std::vector<double> scores;
  for (const Read* read : members) {
    std::int64_t shared = 0;
    for (const Seed& seed : read->seeds) shared += tallies[seed.hash & mask].reads - 1;
    const double excess = std::max(static_cast<double>(read->text.length) / usual, 1.0);
    scores.push_back(static_cast<double>(shared) / (excess * excess));
  }
  return members[std::ranges::max_element(scores) - scores.begin()];
}

}  // namespace

std::vector<Kin> kin_of(const SeedIndex& target, const Members& members) {
  struct Compared {
    Kin kin;
    std::int32_t shared;
    std::int64_t of_shorter, of_longer;  // The seeds of the read and of the target.

    double share() const { return shared / std::max(static_cast<double>(of_shorter), 1.0); }
    // A read that has the target twice comes last.
    double rank() const { return shared / static_cast<double>(of_longer * of_longer + 1); }
  };
  std::vector<Compared> all;
  std::vector<double> shares;
  for (Read* read : members) {
    const Likeness likeness = target.likeness(read->seeds);
    const auto [fewer, more] = std::minmax<std::int64_t>({target.size(), std::ssize(read->seeds)});
    all.push_back({{read, likeness.is_reversed()}, likeness.shared(), fewer, more});
    shares.push_back(all.back().share());
  }
  // The best share may be that of the target itself. Half of the others may be of another sequence.
  if (shares.size() > 1) shares.erase(std::ranges::max_element(shares));
  const double least = std::max(kLeastOfUsualShare * quantile(std::move(shares), 0.6), kLeastShare);
  std::erase_if(all, [&](const Compared& read) {
    return read.of_shorter >= kSeedsToJudge && read.share() < least;
  });
  std::ranges::stable_sort(all, std::greater{}, &Compared::rank);
  std::vector<Kin> kin(all.size());
  std::ranges::transform(all, kin.begin(), &Compared::kin);
  return kin;
}

Members choose_for_graph(Reads& reads, Sampling sampling, const Members& members,
                         bool are_oriented) {
  const Members sample = evenly_spaced(members, kMostInGraph);
  const std::vector<Kin> kin = kin_of(SeedIndex{most_typical(sample)->seeds}, sample);
  // The first read breaks a tie.
  const std::int64_t lead = 2 * std::ranges::count_if(kin, &Kin::is_reversed) - std::ssize(kin);
  const bool most_are_reversed =
      lead == 0 ? std::ranges::min(kin, {}, &Kin::read).is_reversed : lead > 0;
  Members chosen;
  for (const auto [read, is_reversed] : kin) {
    if (!are_oriented && is_reversed != most_are_reversed) reads.turn(*read, sampling);
    chosen.push_back(read);
  }
  return chosen;
}

}  // namespace gbio::detail::groups
