#include "host/groups/alleles.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gbio::detail::groups {
namespace {

// Of the logarithm of a ratio of likelihoods. A further site must have as much to count.
constexpr double kLeastEvidence = 6;
// A division is tried from each of so many sites.
constexpr std::size_t kMostLeaders = 8;
// Errors come in bursts, so nearer sites say the same thing twice.
constexpr std::int32_t kSitesApart = 10;

double log_likelihood(const Site& site, std::int64_t right, std::int64_t wrong) {
  return static_cast<double>(std::max(right, wrong)) * std::log1p(-site.error) +
         static_cast<double>(std::min(right, wrong)) * std::log(site.error);
}

// Two alleles in equal parts against one.
double evidence_of(const Site& site) {
  const std::int64_t first = std::ranges::count(site.votes, 1);
  const std::int64_t second = std::ranges::count(site.votes, -1);
  return -static_cast<double>(first + second) * std::numbers::ln2 -
         log_likelihood(site, first, second);
}

// Whether a site divides the reads as another does.
struct Linkage {
  double evidence;  // That it does, against its having one allele.
  int phase;        // 1 if their kinds have the same signs, else -1.
};

Linkage linkage_of(const Site& site, const Site& leader) {
  std::int64_t first = 0, second = 0, same = 0;
  for (std::size_t read = 0; read < site.votes.size(); ++read) {
    if (site.votes[read] == 0 || leader.votes[read] == 0) continue;
    ++(site.votes[read] > 0 ? first : second);
    same += site.votes[read] == leader.votes[read] ? 1 : 0;
  }
  const std::int64_t opposite = first + second - same;
  return {log_likelihood(site, same, opposite) - log_likelihood(site, first, second),
          same >= opposite ? 1 : -1};
}

// `sites` are in order of evidence.
Division division_by(const Site& leader, const std::vector<const Site*>& sites) {
  Division division{evidence_of(leader)};
  std::vector<double> leanings(leader.votes.size());
  std::vector<rescore::Interval> counted;
  const auto count = [&](const Site& site, int phase) {
    const double weight = phase * std::log(1 / site.error - 1);
    for (std::size_t read = 0; read < leanings.size(); ++read) {
      leanings[read] += weight * site.votes[read];
    }
    counted.push_back(site.place);
  };
  count(leader, 1);
  for (const Site* site : sites) {
    const auto is_near = [&](rescore::Interval other) {
      return site->place.begin < other.end + kSitesApart &&
             other.begin < site->place.end + kSitesApart;
    };
    if (std::ranges::any_of(counted, is_near)) continue;
    const Linkage linkage = linkage_of(*site, leader);
    if (linkage.evidence < kLeastEvidence) continue;
    division.evidence += linkage.evidence - kLeastEvidence;
    count(*site, linkage.phase);
  }
  for (const double leaning : leanings) {
    division.sides.push_back(static_cast<std::int8_t>(leaning > 0.5 ? 1 : leaning < -0.5 ? -1 : 0));
  }
  return division;
}

}  // namespace

std::optional<Division> best_division(const std::vector<Site>& sites) {
  std::vector<std::pair<double, const Site*>> ranked;
  ranked.reserve(sites.size());
  for (const Site& site : sites) ranked.emplace_back(-evidence_of(site), &site);
  std::ranges::sort(ranked);
  std::vector<const Site*> in_order;
  in_order.reserve(sites.size());
  for (const auto& [doubt, site] : ranked) in_order.push_back(site);

  Division best;
  for (std::size_t i = 0; i < std::min(kMostLeaders, in_order.size()); ++i) {
    Division division = division_by(*in_order[i], in_order);
    if (division.evidence > best.evidence) best = std::move(division);
  }
  if (best.evidence < kLeastEvidence) return std::nullopt;
  return best;
}

}  // namespace gbio::detail::groups
