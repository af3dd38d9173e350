// The accurate method: windows that meet where the reads agree, their consensus rescored with a
// pair HMM, and only the changes that the reads clearly support.
//
// A block learns its reads' error rates and its draft's quality by itself. Its result therefore
// does not depend on how the job is divided among parts, devices and processes.
#include <algorithm>
#include <cstdlib>

#include "host/polish/changes.hpp"
#include "host/polish/cutting.hpp"
#include "host/polish/methods.hpp"
#include "host/rescore/rescorer.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/sequence_list.hpp"

namespace gbio::detail::polish {
namespace {

using rescore::Layer;
using rescore::Locus;

PoaWindow poa_window(const PartText& part, const Block& block, const CutWindow& window) {
  const Interval outer = window.place.outer;
  PoaWindow sequences{part.sequence_at(block.stretch->text_at(outer.begin), outer.size())};
  sequences.reserve(window.layers.size() + 1);
  for (const Layer& layer : window.layers) {
    sequences.push_back(part.sequence_at(layer.text.offset, layer.text.length));
    sequences.back().span = {layer.begin, layer.end};
  }
  return sequences;
}

// The place in `consensus`, near `expected`, whose surroundings are most like those of an edge.
std::int32_t find_edge(std::string_view consensus, std::int32_t expected, std::string_view anchor) {
  const auto length = static_cast<std::int32_t>(consensus.size());
  std::int32_t best = std::clamp(expected, 0, length);
  int most = 0;
  for (std::int32_t distance = 0; distance <= kMargin && most < 2 * kAnchor; ++distance) {
    for (const std::int32_t place : {expected - distance, expected + distance}) {
      if (place < kAnchor || place > length - kAnchor) continue;
      int matches = 0;
      for (int i = 0; i < 2 * kAnchor; ++i)
        matches += consensus[place - kAnchor + i] == anchor[i] ? 1 : 0;
      if (matches <= most) continue;
      most = matches;
      best = place;
    }
  }
  return best;
}

// The consensus between the window's edges, with the draft's margins around it.
Locus locus_of(const CutWindow& window, const DraftText& draft, std::string_view consensus,
               std::int32_t model) {
  const auto [core, outer, is_gap] = window.place;
  const auto length = static_cast<std::int32_t>(consensus.size());
  const auto locate = [&](std::int32_t edge, std::int32_t expected) {
    if (edge - kAnchor < window.place.outer.begin || edge + kAnchor > window.place.outer.end) {
      return std::clamp(expected, 0, length);
    }
    return find_edge(consensus, expected, draft[{edge - kAnchor, edge + kAnchor}]);
  };
  const std::int32_t begin = locate(core.begin, core.begin - outer.begin);
  const std::int32_t end = locate(core.end, length - (outer.end - core.end));
  const std::string_view middle = begin < end ? consensus.substr(begin, end - begin) : draft[core];
  Locus locus{.sequence = std::string{draft[{outer.begin, core.begin}]}, .model = model};
  locus.core.begin = static_cast<std::int32_t>(locus.sequence.size());
  locus.core.end = static_cast<std::int32_t>(locus.sequence.append(middle).size());
  locus.sequence += draft[{core.end, outer.end}];
  locus.layers = window.layers;
  return locus;
}

// Moves the layers' spans from the draft to the consensus.
void move_spans(const Comparison& comparison, Locus& locus) {
  const rescore::Alignment alignment{comparison.differences, 0, comparison.core.size()};
  const std::int32_t margin = locus.core.begin;
  for (Layer& layer : locus.layers) {
    if (layer.begin > margin) layer.begin = margin + alignment.read_begin_at(layer.begin - margin);
    if (layer.end > margin) layer.end = margin + alignment.read_begin_at(layer.end - margin);
  }
}

// Aligns the core of each locus to its draft, and calls then(comparison, locus).
void compare(PartText& part, std::vector<Comparison>& comparisons, std::vector<Locus>& loci,
             const auto& then) {
  const Context& ctx = part.context();
  SequenceList cores, drafts;
  for (std::size_t index = 0; index < loci.size(); ++index) {
    const Locus& locus = loci[index];
    cores.add(std::string_view{locus.sequence}.substr(locus.core.begin, locus.core.size()));
    drafts.add(comparisons[index].draft);
  }
  const EditAlignments paths = edit_align(ctx, cores.batch(), drafts.batch(), part.kernel_budget());
  if (ctx.backend() == Backend::gpu) part.work.alignments_left_to_cpu += paths.on_cpu;
  parallel_for(ctx.device().threads(), std::ssize(loci), [&](int, std::int64_t index) {
    Comparison& comparison = comparisons[index];
    comparison.differences.clear();
    rescore::append_differences(cores[index], drafts[index], paths.path(index).data(), 0,
                                comparison.differences);
    then(comparison, loci[index]);
  });
}

// The summary counts windows of the job's even grid, so these are as many as hold the polished
// bases.
std::int64_t count_polished(const Block& block, int window_length) {
  std::int64_t bases = 0;
  for (const CutWindow& window : block.windows)
    bases += window.is_polished() ? window.place.core.size() : 0;
  const bool is_whole = std::ranges::all_of(block.windows, &CutWindow::is_polished);
  return is_whole ? block.grid.size()
                  : std::min((bases + window_length - 1) / window_length, block.grid.size());
}

Piece assemble(const Block& block, Span<const Comparison> comparisons, Span<Locus> loci,
               const PolishOptions& options) {
  Piece piece{
      {block.stretch->target, block.grid.size(), count_polished(block, options.window_length)}};
  const Judge judge{comparisons, loci};
  for (std::int64_t next = 0; const CutWindow& window : block.windows) {
    const Interval core = window.place.core;
    if (!window.is_polished()) {
      piece.bases += block.draft[core];
      if (options.qualities) piece.qualities.append(core.size(), '!');
      continue;
    }
    Locus& locus = loci[next];
    piece.counts.changed_bases +=
        judge.settle(comparisons[next++], block.draft, locus, piece.changes);
    piece.bases.append(locus.sequence, locus.core.begin, locus.core.size());
    for (auto at = locus.core.begin; options.qualities && at < locus.core.end; ++at) {
      piece.qualities += rescore::quality_of(locus.doubts[at]);
    }
  }
  if (!options.changes) piece.changes = {};
  return piece;
}

}  // namespace

std::vector<Piece> polish_accurately(PartText& part) {
  const std::vector<Block> blocks = cut_blocks(part);
  std::vector<std::pair<const Block*, const CutWindow*>> polished;
  std::vector<std::int64_t> first_loci{0};  // Of each block.
  for (const Block& block : blocks) {
    for (const CutWindow& window : block.windows) {
      if (window.is_polished()) polished.emplace_back(&block, &window);
    }
    first_loci.push_back(std::ssize(polished));
  }
  const auto for_each_polished = [&](const auto& body) {
    parallel_for(part.threads(), std::ssize(polished), [&](int, std::int64_t index) {
      body(index, *polished[index].first, *polished[index].second);
    });
  };

  std::vector<PoaWindow> windows(polished.size());
  for_each_polished([&](std::int64_t index, const Block& block, const CutWindow& window) {
    windows[index] = poa_window(part, block, window);
  });
  const std::vector<PoaResult> consensus = part.solve(windows, [&](std::size_t index) {
    return WindowPlace{polished[index].first->stretch->target,
                       polished[index].second->place.core.begin};
  });

  const Timed timed{part.work.seconds.rescore};
  std::vector<Locus> loci(polished.size());
  std::vector<Comparison> comparisons(polished.size());
  for_each_polished([&](std::int64_t index, const Block& block, const CutWindow& window) {
    loci[index] = locus_of(window, block.draft, consensus[index].consensus,
                           static_cast<std::int32_t>(&block - blocks.data()));
    comparisons[index] = {window.place.core, block.draft[window.place.core]};
  });
  compare(part, comparisons, loci, move_spans);
  rescore::Rescorer rescorer{part.context(),
                             {part.bases(), part.qualities()},
                             std::bind_front(&PartText::align_to, &part),
                             loci,
                             part.kernel_budget()};
  rescorer.refine();
  compare(part, comparisons, loci, list_reversions);
  rescorer.score_own_edits();
  part.work.alignments_left_to_cpu += rescorer.left_to_cpu();

  std::vector<Piece> pieces(blocks.size());
  parallel_for(part.threads(), std::ssize(blocks), [&](int, std::int64_t index) {
    const std::int64_t first = first_loci[index], count = first_loci[index + 1] - first;
    pieces[index] = assemble(blocks[index], {comparisons.data() + first, count},
                             {loci.data() + first, count}, part.job().options);
  });
  return pieces;
}

}  // namespace gbio::detail::polish
