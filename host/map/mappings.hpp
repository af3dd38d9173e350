// From a read's chains to its mappings: their order, which are primary, which stay, and their
// qualities. It always runs on the host, since it needs the C library's logarithm and power.
#pragma once

#include <vector>

#include "gbio/map.hpp"
#include "kernels/map/summary.hpp"

namespace gbio::detail::map {

// It keeps its memory for the next read.
class MappingMaker {
 public:
  MappingMaker(const MapOptions& options, Span<const std::int32_t> target_lengths)
      : options_(options), target_lengths_(target_lengths) {}

  // `anchors` is what the chains' `first` counts in. It is only read if the options keep them.
  MappedRead make(const NamedSequence& read, const ReadSeeds& seeds,
                  Span<const ChainSummary> chains, const Anchor* anchors);

 private:
  struct Hit {
    const ChainSummary* chain;
    int parent = -1;  // A place in the list, or -1 for a primary.
    int secondary_score = 0;
    int rivals = 0;
    float divergence = 0;
    bool on_trial = false;
  };

  void rank(const NamedSequence& read, Span<const ChainSummary> chains);
  int uncovered_bases(const ChainSummary& chain);
  void find_parents();
  template <class Stays>
  void keep(Stays stays);
  void select_secondaries();
  float divergence(const ChainSummary& chain, int length, const ReadSeeds& seeds) const;
  int quality(const Hit& hit, float unique_share) const;

  const MapOptions& options_;
  Span<const std::int32_t> target_lengths_;
  std::vector<Anchor> order_;
  std::vector<Hit> hits_;
  std::vector<int> primaries_, places_;
  std::vector<std::pair<int, int>> covers_;
};

}  // namespace gbio::detail::map
