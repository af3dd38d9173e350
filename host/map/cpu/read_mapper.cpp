#include "host/map/cpu/read_mapper.hpp"

#include "host/map/cpu/sketch.hpp"
#include "host/runtime/message.hpp"
#include "kernels/map/seeds.hpp"

namespace gbio::detail::map {

ReadMapper::ReadMapper(const Reference& reference)
    : reference_(reference),
      chainer_(reference.options().sketch.k, reference.options().chain),
      maker_(reference.options(), reference.lengths()) {}

MappedRead ReadMapper::map(const NamedSequence& read, std::int64_t& anchor_count) {
  const MinimizerIndex& index = reference_.index_on_host();
  const SequenceInfo info = reference_.describe(read);
  minimizers_.clear();
  append_minimizers(read.bases.data(), 0, {0, info.length, info.length},
                    reference_.options().sketch, minimizers_);
  seeds_.resize(std::max(seeds_.size(), minimizers_.size()));
  const ReadSeeds summary =
      seed_read(index, minimizers_, info.length, reference_.seed_options(), seeds_.data());

  const AnchorSource source{
      index.places, reference_.pairs_on_host(), info, {seeds_.data(), summary.count}};
  const std::int64_t rows = count_rows<OneLane>(source);
  if (rows > kChainMaxAnchors) {
    refuse("Mapper", "the read ", read.name, " has ", rows, " anchors, but the limit is ",
           kChainMaxAnchors, "; lower the cutoff for frequent seeds");
  }
  anchors_.resize(std::max<std::size_t>(anchors_.size(), rows));
  const std::int64_t count = expand_seeds<OneLane>(source, anchors_.data());
  anchor_count += count;
  return make(read, summary, source.seeds, anchors_.data(),
              chainer_.chain({anchors_.data(), count}, info.length));
}

MappedRead ReadMapper::finish(const NamedSequence& read, const ReadSeeds& summary,
                              Span<const Seed> seeds, Span<Anchor> anchors) {
  return make(read, summary, seeds, anchors.data(), chainer_.join(anchors));
}

MappedRead ReadMapper::make(const NamedSequence& read, const ReadSeeds& summary,
                            Span<const Seed> seeds, const Anchor* anchors,
                            const std::vector<Chain>& chains) {
  summaries_.clear();
  for (const Chain& chain : chains) {
    summaries_.push_back(
        summarize(chain, anchors + chain.first, seeds, static_cast<int>(read.bases.size())));
  }
  return maker_.make(read, summary, summaries_, anchors);
}

}  // namespace gbio::detail::map
