// racon's method: windows of a fixed length, each replaced by its consensus.

#include "host/polish/methods.hpp"
#include "host/polish/order.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/sequence_list.hpp"

namespace gbio::detail::polish {
namespace {

// A layer must have this share of the window length.
constexpr double kShortestLayerShare = 0.02;

class WindowCutter {
 public:
  explicit WindowCutter(PartText& part) : part_(part), job_(part.job()) {
    if (!job_.has_alignments) alignments_ = part.align();
  }

  std::vector<PoaWindow> cut() {
    const Timed timed{part_.work.seconds.cut};
    first_slots_ = {0};
    for (const Placed& placed : part_.placed()) {
      first_slots_.push_back(first_slots_.back() + windows_of(placed).size());
    }
    slots_.assign(first_slots_.back(), {});
    std::vector<std::vector<Segment>> segments(part_.threads());
    parallel_for(part_.threads(), std::ssize(part_.placed()), [&](int thread, std::int64_t index) {
      // The vectors lie side by side, so each is moved out while it grows.
      std::vector<Segment> mine = std::move(segments[thread]);
      cut_layers(index, mine);
      segments[thread] = std::move(mine);
    });

    std::vector<std::vector<LayerKey>> keys = list_layers();
    std::vector<PoaWindow> windows = start_windows(keys);
    parallel_for(part_.threads(), std::ssize(windows), [&](int, std::int64_t index) {
      sort_like_racon(keys[index]);
      for (const LayerKey& key : keys[index]) {
        const Slot& layer = slots_[key.layer];
        windows[index].push_back(part_.sequence_at(layer.text, layer.length));
        windows[index].back().span = layer.span;
      }
    });
    return windows;
  }

 private:
  // An overlap's layer in one of its windows.
  struct Slot {
    enum State : std::uint8_t { absent, too_short, low_quality, used } state = absent;
    std::int32_t length = 0;
    std::int64_t text = 0;
    PoaSpan span;
  };

  WindowRange windows_of(const Placed& placed) const {
    return job_.windows_of(*placed.overlap).within(part_.windows());
  }

  void cut_layers(std::int64_t index, std::vector<Segment>& segments) {
    const Placed& placed = part_.placed()[index];
    const Overlap& overlap = *placed.overlap;
    const int window_length = job_.options.window_length;
    if (job_.has_alignments) {
      const auto first = placed.evidence->segments.begin() + overlap.first_segment;
      segments.assign(first, first + overlap.segments);
    } else {
      SegmentCutter{overlap.target_begin, window_length, segments}.add(
          overlap.read_span(), overlap.target_span(), alignments_.path(index).data());
    }

    const WindowRange windows = windows_of(placed);
    std::uint8_t fate = 0;
    for (const Segment& segment : segments) {
      const std::int32_t in_target = segment.target_begin / window_length;
      const std::int64_t window = job_.targets[overlap.target].first_window + in_target;
      if (window < windows.begin || window >= windows.end) continue;
      const std::int32_t origin = in_target * window_length;
      Slot& layer = slots_[first_slots_[index] + window - windows.begin];
      layer = {.length = segment.read_end - segment.read_begin,
               .text = placed.text + segment.read_begin,
               .span = {segment.target_begin - origin, segment.target_end - origin}};
      if (layer.length < kShortestLayerShare * window_length ||
          layer.span.end - layer.span.begin == 1) {
        layer.state = Slot::too_short;
      } else if (part_.is_poor(placed, layer.text, layer.length)) {
        layer.state = Slot::low_quality;
        fate |= kLowQuality;
      } else {
        layer.state = Slot::used;
        fate |= kLayerUsed;
      }
    }
    placed.add_fate(fate);
  }

  // The layers in use of each window. It counts the others too.
  std::vector<std::vector<LayerKey>> list_layers() {
    PolishSummary::Layers& counts = part_.work.layers;
    std::vector<std::vector<LayerKey>> keys(part_.windows().size());
    for (std::size_t index = 0; index < part_.placed().size(); ++index) {
      std::int64_t window = windows_of(part_.placed()[index]).begin - part_.windows().begin;
      for (std::int64_t slot = first_slots_[index]; slot < first_slots_[index + 1];
           ++slot, ++window) {
        const Slot& layer = slots_[slot];
        counts.total += layer.state != Slot::absent ? 1 : 0;
        counts.too_short += layer.state == Slot::too_short ? 1 : 0;
        counts.low_quality += layer.state == Slot::low_quality ? 1 : 0;
        if (layer.state != Slot::used) continue;
        ++counts.used;
        keys[window].push_back({layer.span.begin, slot});
      }
    }
    return keys;
  }

  // Each window with its backbone, and room for its layers.
  std::vector<PoaWindow> start_windows(const std::vector<std::vector<LayerKey>>& keys) const {
    const std::int64_t window_length = job_.options.window_length;
    std::vector<PoaWindow> windows(keys.size());
    for (std::size_t index = 0; const Stretch& stretch : part_.stretches()) {
      const Target& target = job_.targets[stretch.target];
      for (auto window = stretch.windows.begin; window < stretch.windows.end; ++window, ++index) {
        const std::int64_t begin = (window - target.first_window) * window_length;
        windows[index].reserve(keys[index].size() + 1);
        windows[index].push_back(part_.sequence_at(
            stretch.text_at(begin), std::min(window_length, target.sequence.length - begin)));
      }
    }
    return windows;
  }

  PartText& part_;
  Job& job_;
  EditAlignments alignments_;
  std::vector<std::int64_t> first_slots_;  // Of each placed overlap.
  std::vector<Slot> slots_;
};

// The edit distance of each window's consensus from its backbone.
std::vector<std::int32_t> count_changes(const PartText& part, const std::vector<PoaWindow>& windows,
                                        const std::vector<PoaResult>& results) {
  SequenceList before, after;
  for (std::size_t index = 0; index < windows.size(); ++index) {
    before.add(windows[index].front().bases);
    after.add(results[index].consensus);
  }
  return edit_align(part.context(), after.batch(), before.batch(), part.kernel_budget()).distances;
}

}  // namespace

std::vector<Piece> polish_as_racon(PartText& part) {
  const Job& job = part.job();
  const std::vector<PoaWindow> windows = WindowCutter{part}.cut();
  const auto place_of = [&](std::size_t index) {
    const std::int64_t window = part.windows().begin + static_cast<std::int64_t>(index);
    const std::int64_t target = job.target_of(window);
    return WindowPlace{target,
                       (window - job.targets[target].first_window) * job.options.window_length};
  };
  const std::vector<PoaResult> results = part.solve(windows, place_of);
  const std::vector<std::int32_t> changes = job.counts_changes
                                                ? count_changes(part, windows, results)
                                                : std::vector<std::int32_t>(windows.size());

  std::vector<Piece> pieces;
  for (std::size_t index = 0; const Stretch& stretch : part.stretches()) {
    const Target& target = job.targets[stretch.target];
    Piece& piece = pieces.emplace_back(Piece{{stretch.target, stretch.windows.size()}});
    for (auto window = stretch.windows.begin; window < stretch.windows.end; ++window, ++index) {
      piece.bases += results[index].consensus;
      piece.counts.changed_bases += changes[index];
      piece.counts.harm.add(windows[index], results[index].consensus, job.trim,
                            (window - target.first_window) * job.options.window_length,
                            target.sequence.length);
      piece.counts.polished_windows += windows[index].size() > 2 ? 1 : 0;
    }
  }
  return pieces;
}

}  // namespace gbio::detail::polish
