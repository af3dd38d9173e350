#include <algorithm>

#include "gbio/groups.hpp"

namespace gbio {
namespace {

// Calls visit(key) for the sampled k-mers. The lowest bit of a key is its strand.
void for_each_key(std::string_view bases, int k, int sampling, const auto& visit) {
  const std::uint64_t limit = UINT64_MAX / sampling;
  const std::uint64_t mask = (std::uint64_t{1} << 2 * k) - 1;
  std::uint64_t forward = 0, backward = 0;
  std::int64_t known = 0;  // The bases since the last N.
  for (const char base : bases) {
    const std::uint64_t code = base >> 1 & 3;
    forward = (forward << 2 | code) & mask;
    backward = backward >> 2 | (code ^ 2) << 2 * (k - 1);
    known = base == 'N' || base == 'n' ? 0 : known + 1;
    const std::uint64_t hash = (std::min(forward, backward) + 1) * 0x9E3779B97F4A7C15;
    if (known >= k && hash <= limit) visit(hash << 1 | (backward < forward ? 1 : 0));
  }
}

}  // namespace

StrandReference::StrandReference(Span<const std::string_view> sequences) {
  constexpr std::int64_t kKmersToKeep = 8 << 20;
  constexpr std::int64_t kSparsestSampling = 32;
  std::int64_t bases = 0;
  for (const std::string_view sequence : sequences) bases += std::ssize(sequence);
  k_ = bases < 100'000 ? 15 : 21;
  sampling_ = static_cast<int>(std::min(1 + bases / kKmersToKeep, kSparsestSampling));
  kmers_.reserve(bases / sampling_ + bases / sampling_ / 8);
  for (const std::string_view sequence : sequences) {
    for_each_key(sequence, k_, sampling_, [&](std::uint64_t key) { kmers_.push_back(key); });
  }
  std::ranges::sort(kmers_);
}

std::optional<bool> StrandReference::is_reverse(std::string_view bases) const {
  // One match may be chance, and takes a few neighbouring k-mers with it.
  const int least_lead = sampling_ > 4 ? 2 : 6;
  std::int64_t lead = 0;
  for_each_key(bases, k_, sampling_, [&](std::uint64_t key) {
    lead += std::ranges::binary_search(kmers_, key) ? 1 : 0;
    lead -= std::ranges::binary_search(kmers_, key ^ 1) ? 1 : 0;
  });
  if (std::abs(lead) < least_lead) return std::nullopt;
  return lead < 0;
}

}  // namespace gbio
