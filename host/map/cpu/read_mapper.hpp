// All steps of mapping on one host thread, read by read, so that a read's data stay in the cache.
#pragma once

#include "host/map/cpu/chainer.hpp"
#include "host/map/mappings.hpp"
#include "host/map/reference.hpp"

namespace gbio::detail::map {

class ReadMapper {
 public:
  explicit ReadMapper(const Reference& reference);

  // Adds the read's anchors to `anchor_count`.
  MappedRead map(const NamedSequence& read, std::int64_t& anchor_count);
  // For a read that the GPU has left with a tie.
  MappedRead finish(const NamedSequence& read, const ReadSeeds& summary, Span<const Seed> seeds,
                    Span<Anchor> anchors);
  MappingMaker& maker() { return maker_; }

 private:
  MappedRead make(const NamedSequence& read, const ReadSeeds& summary, Span<const Seed> seeds,
                  const Anchor* anchors, const std::vector<Chain>& chains);

  const Reference& reference_;
  Chainer chainer_;
  MappingMaker maker_;
  std::vector<Minimizer> minimizers_;
  std::vector<Seed> seeds_;
  std::vector<Anchor> anchors_;
  std::vector<ChainSummary> summaries_;
};

}  // namespace gbio::detail::map
