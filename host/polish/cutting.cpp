#include "host/polish/cutting.hpp"

#include <algorithm>

#include "host/runtime/parallel.hpp"

namespace gbio::detail::polish {
namespace {

// No edit could have its flanks in a shorter layer.
constexpr int kShortestLayerBases = 24;
// More reads add time and no accuracy.
constexpr std::int64_t kGreatestDepth = 100;

// The overlaps within reach of a block.
struct BlockReads {
  std::vector<const Placed*> placed;
  std::vector<rescore::Alignment> alignments;
};

std::vector<Block> list_blocks(const PartText& part) {
  const Job& job = part.job();
  std::vector<Block> blocks;
  for (const Stretch& stretch : part.stretches()) {
    const DraftText draft{part.sequence_at(stretch.text, stretch.end - stretch.begin).bases,
                          static_cast<std::int32_t>(stretch.begin),
                          job.targets[stretch.target].sequence.length};
    for (std::int64_t window = stretch.windows.begin; window < stretch.windows.end;
         window = blocks.back().grid.end) {
      blocks.push_back({&stretch, job.block_of(window), draft});
    }
  }
  return blocks;
}

std::vector<std::vector<rescore::Difference>> find_differences(const PartText& part,
                                                               const EditAlignments& paths) {
  std::vector<std::vector<rescore::Difference>> differences(part.placed().size());
  parallel_for(part.threads(), std::ssize(differences), [&](int, std::int64_t index) {
    const auto [overlap, text, evidence] = part.placed()[index];
    const std::int64_t target = part.stretch_of(*overlap).text_at(overlap->target_begin);
    std::vector<rescore::Difference> mine;
    mine.reserve(paths.distances[index]);
    rescore::append_differences(part.sequence_at(text, overlap->read_span()).bases,
                                part.sequence_at(target, overlap->target_span()).bases,
                                paths.path(index).data(), overlap->target_begin, mine);
    differences[index] = std::move(mine);
  });
  return differences;
}

void add_layers(const PartText& part, const Placed& placed, const rescore::Alignment& alignment,
                std::vector<CutWindow>& windows, PolishSummary::Layers& counts) {
  std::uint8_t fate = 0;
  auto window = std::ranges::partition_point(
      windows, [&](const CutWindow& w) { return w.place.core.end <= alignment.begin; });
  for (; window != windows.end() && window->place.core.begin < alignment.end; ++window) {
    if (window->place.is_gap) continue;
    const Interval outer = window->place.outer;
    const Interval span{std::max(outer.begin, alignment.begin), std::min(outer.end, alignment.end)};
    const std::int32_t first = alignment.read_begin_at(span.begin);
    const TextRange range{placed.text + first, alignment.read_end_at(span.end) - first};
    ++counts.total;
    if (std::min<std::int64_t>(range.length, span.size()) < kShortestLayerBases) {
      ++counts.too_short;
    } else if (part.is_poor(placed, range.offset, range.length)) {
      ++counts.low_quality;
      fate |= kLowQuality;
    } else {
      ++counts.used;
      fate |= kLayerUsed;
      window->layers.push_back(
          {range, span.begin - outer.begin, span.end - outer.begin, placed.overlap->reverse});
    }
  }
  placed.add_fate(fate);
}

// Keeps the longest layers up to the greatest depth, and orders them by their start. The graph is
// then built from whole layers first.
void order_layers(CutWindow& window) {
  using rescore::Layer;
  std::vector<Layer>& layers = window.layers;
  std::ranges::stable_sort(layers, {}, [](const Layer& layer) { return layer.begin - layer.end; });
  std::size_t kept = 0;
  for (std::int64_t room = kGreatestDepth * window.place.outer.size();
       kept < layers.size() && room > 0; ++kept) {
    room -= layers[kept].end - layers[kept].begin;
  }
  layers.resize(kept);
  std::ranges::stable_sort(layers, {}, &Layer::begin);
}

void cut_block(const PartText& part, const BlockReads& reads, Block& block,
               PolishSummary::Layers& counts) {
  const Job& job = part.job();
  const int length = job.options.window_length;
  const auto position_of = [&](std::int64_t window) {
    const std::int64_t position =
        (window - job.targets[block.stretch->target].first_window) * length;
    return static_cast<std::int32_t>(std::min<std::int64_t>(position, block.draft.target_length));
  };
  const Interval interval{position_of(block.grid.begin), position_of(block.grid.end)};
  for (const EdgedWindow& place : choose_windows(block.draft, interval, reads.alignments, length)) {
    block.windows.push_back({place});
  }
  for (std::size_t index = 0; index < reads.placed.size(); ++index) {
    add_layers(part, *reads.placed[index], reads.alignments[index], block.windows, counts);
  }
  for (CutWindow& window : block.windows) order_layers(window);
}

}  // namespace

std::vector<Block> cut_blocks(PartText& part) {
  const EditAlignments paths = part.align();
  const Timed timed{part.work.seconds.cut};
  const auto differences = find_differences(part, paths);
  std::vector<Block> blocks = list_blocks(part);
  std::vector<BlockReads> reads(blocks.size());
  for (std::size_t index = 0; index < differences.size(); ++index) {
    const Placed& placed = part.placed()[index];
    const WindowRange needing = part.job().windows_needing(*placed.overlap);
    auto block = std::ranges::partition_point(
        blocks, [&](const Block& b) { return b.grid.end <= needing.begin; });
    for (; block != blocks.end() && block->grid.begin < needing.end; ++block) {
      BlockReads& its = reads[block - blocks.begin()];
      its.placed.push_back(&placed);
      its.alignments.push_back(
          {differences[index], placed.overlap->target_begin, placed.overlap->target_end});
    }
  }
  std::vector<PolishSummary::Layers> counts(blocks.size());
  parallel_for(part.threads(), std::ssize(blocks), [&](int, std::int64_t index) {
    PolishSummary::Layers mine;
    cut_block(part, reads[index], blocks[index], mine);
    counts[index] = mine;
  });
  for (const PolishSummary::Layers& more : counts) part.work.layers += more;
  return blocks;
}

}  // namespace gbio::detail::polish
