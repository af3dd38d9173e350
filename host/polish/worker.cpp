#include "host/polish/worker.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "gbio/poa_routine.hpp"
#include "host/io/bases.hpp"
#include "host/io/error.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::polish {
namespace {

// A layer must have this share of the window length.
constexpr double kShortestLayer = 0.02;

// The qualities that stand for racon's weights of a draft and of a read that have none.
constexpr char kBareDraft = '!';
constexpr char kBareRead = '"';

double mean_quality(std::string_view qualities) {
  std::int64_t sum = 0;
  // Sums of 16 bits vectorise four times as wide.
  for (std::size_t begin = 0; begin < qualities.size(); begin += 256) {
    std::uint16_t partial = 0;
    for (const unsigned char quality : qualities.substr(begin, 256)) partial += quality;
    sum += partial;
  }
  return static_cast<double>(sum - '!' * std::ssize(qualities)) / std::ssize(qualities);
}

}  // namespace

std::vector<Piece> Worker::polish(Part part) {
  {
    const Timed timed{seconds.fetch};
    std::sort(part.overlaps.begin(), part.overlaps.end());
    lay_out(part);
    fetch();
    if (on_gpu()) upload();
  }
  if (!job_.has_alignments) align();
  return consensus(cut(part));
}

void Worker::lay_out(const Part& part) {
  const std::int64_t window_length = job_.options.window_length;
  stretches_.clear();
  auto target = std::partition_point(
      job_.targets.begin(), job_.targets.end(),
      [&](const Target& t) { return t.first_window + t.windows <= part.windows.begin; });
  for (; target != job_.targets.end() && target->first_window < part.windows.end; ++target) {
    const std::int64_t first = target->first_window;
    const WindowRange windows = part.windows.within({first, first + target->windows});
    stretches_.push_back(
        {target - job_.targets.begin(), windows, (windows.begin - first) * window_length,
         std::min<std::int64_t>((windows.end - first) * window_length, target->sequence.length)});
  }

  placed_.clear();
  text_size_ = 0;
  std::int64_t layers = 0;
  for (const std::int64_t index : part.overlaps) {
    const Overlap& overlap = job_.overlaps[index];
    placed_.push_back(
        {&overlap, job_.windows_of(overlap).within(part.windows), text_size_, layers});
    text_size_ += overlap.read_span();
    layers += placed_.back().windows.size();
    Stretch& stretch = stretches_[overlap.target - stretches_.front().target];
    stretch.begin = std::min<std::int64_t>(stretch.begin, overlap.target_begin);
    stretch.end = std::max<std::int64_t>(stretch.end, overlap.target_end);
  }
  for (Stretch& stretch : stretches_) {
    stretch.text = text_size_;
    text_size_ += stretch.end - stretch.begin;
  }
  layers_.assign(layers, {});
}

void Worker::fetch() {
  bases_.resize(text_size_);
  qualities_.resize(text_size_);
  const auto copy = [&](const Sequence& from, std::int64_t begin, std::size_t size,
                        std::int64_t text, bool reverse, char bare_quality) {
    const std::span bases{bases_.data() + text, size};
    from.read_bases(begin, bases);
    if (reverse) io::reverse_complement(bases);
    const std::span qualities{qualities_.data() + text, size};
    if (!from.has_qualities) {
      if (on_gpu()) std::ranges::fill(qualities, bare_quality);
      return;
    }
    from.qualities.read(begin, qualities);
    if (reverse) io::reverse(qualities);
  };
  const auto count = std::ssize(stretches_);
  parallel_for(threads(), count + std::ssize(placed_), [&](int, std::int64_t index) {
    if (index < count) {
      const Stretch& stretch = stretches_[index];
      return copy(job_.targets[stretch.target].sequence, stretch.begin, stretch.end - stretch.begin,
                  stretch.text, false, kBareDraft);
    }
    const Placed& placed = placed_[index - count];
    const Overlap& overlap = *placed.overlap;
    copy(job_.reads[overlap.read], overlap.read_begin, overlap.read_span(), placed.text,
         overlap.reverse, kBareRead);
  });
}

// Alignment and consensus both read this copy. Without it, each uploads what it needs in pieces.
void Worker::upload() {
  uploaded_bases_ = uploaded_qualities_ = {};
  const std::int64_t bytes = 2 * text_size_;
  if (device_text_.size() < bytes) {
    const std::int64_t room = bytes + bytes / 4;
    device_text_ = {ctx_, 0};
    if (static_cast<std::size_t>(room) > budget_ / 3) return;
    try {
      device_text_ = {ctx_, room};
    } catch (const OutOfMemory&) {
      return;  // Other processes on the GPU, such as the job's other ranks, have taken the memory.
    }
  }
  const auto copy = [&](const Bytes& text, char* to) {
    ctx_.copy_bytes(to, text.data(), text_size_);
    return UploadedText{{text.data(), text_size_}, to};
  };
  uploaded_bases_ = copy(bases_, device_text_.data());
  uploaded_qualities_ = copy(qualities_, device_text_.data() + text_size_);
  ctx_.synchronize();
}

void Worker::align() {
  const Timed timed{seconds.align};
  std::vector<TextRange> reads, targets;
  for (const Placed& placed : placed_) {
    const Overlap& overlap = *placed.overlap;
    reads.push_back({placed.text, overlap.read_span()});
    targets.push_back({stretch_of(overlap).text_at(overlap.target_begin), overlap.target_span()});
  }
  const Span<const char> text{bases_.data(), text_size_};
  alignments_ = {};
  alignments_ = edit_align(ctx_, {text, reads}, {text, targets}, kernel_budget(), uploaded_bases_);
  if (on_gpu()) alignments_left_to_cpu += alignments_.on_cpu;
}

void Worker::cut_layers(std::int64_t index, std::vector<Segment>& segments) {
  const Placed& placed = placed_[index];
  const Overlap& overlap = *placed.overlap;
  const PolishOptions& options = job_.options;
  if (job_.has_alignments) {
    const auto first = job_.segments.begin() + overlap.first_segment;
    segments.assign(first, first + overlap.segments);
  } else {
    SegmentCutter{overlap.target_begin, options.window_length, segments}.add(
        overlap.read_span(), overlap.target_span(), alignments_.path(index).data());
  }

  std::uint8_t fate = 0;
  for (const Segment& segment : segments) {
    const std::int32_t in_target = segment.target_begin / options.window_length;
    const std::int64_t window = job_.targets[overlap.target].first_window + in_target;
    if (window < placed.windows.begin || window >= placed.windows.end) continue;
    const std::int32_t origin = in_target * options.window_length;
    Layer& layer = layers_[placed.first_layer + window - placed.windows.begin];
    layer = {.has_qualities = job_.reads[overlap.read].has_qualities,
             .length = segment.read_end - segment.read_begin,
             .text = placed.text + segment.read_begin,
             .span = {segment.target_begin - origin, segment.target_end - origin}};
    if (layer.length < kShortestLayer * options.window_length ||
        layer.span.end - layer.span.begin == 1) {
      layer.state = Layer::too_short;
    } else if (layer.has_qualities &&
               mean_quality(sequence_at(layer.text, layer.length, true).qualities) <
                   options.quality_threshold) {
      layer.state = Layer::low_quality;
      fate |= kLowQuality;
    } else {
      layer.state = Layer::used;
      fate |= kLayerUsed;
    }
  }
  std::atomic_ref{job_.fates[overlap.read]}.fetch_or(fate, std::memory_order_relaxed);
}

PoaSequence Worker::sequence_at(std::int64_t text, std::int64_t length, bool has_qualities) const {
  return {std::string_view(bases_.data() + text, length),
          std::string_view(qualities_.data() + text, has_qualities || on_gpu() ? length : 0)};
}

std::vector<PoaWindow> Worker::cut(const Part& part) {
  const Timed timed{seconds.cut};
  std::vector<std::vector<Segment>> segments(threads());
  parallel_for(threads(), std::ssize(placed_), [&](int thread, std::int64_t index) {
    // The vectors lie side by side, so each is moved out while it grows.
    std::vector<Segment> mine = std::move(segments[thread]);
    cut_layers(index, mine);
    segments[thread] = std::move(mine);
  });

  std::vector<std::vector<LayerKey>> keys(part.windows.size());
  for (const Placed& placed : placed_) {
    for (std::int64_t slot = 0; slot < placed.windows.size(); ++slot) {
      const Layer& layer = layers_[placed.first_layer + slot];
      layer_counts.total += layer.state != Layer::absent ? 1 : 0;
      layer_counts.too_short += layer.state == Layer::too_short ? 1 : 0;
      layer_counts.low_quality += layer.state == Layer::low_quality ? 1 : 0;
      if (layer.state != Layer::used) continue;
      ++layer_counts.used;
      keys[placed.windows.begin + slot - part.windows.begin].push_back(
          {layer.span.begin, placed.first_layer + slot});
    }
  }

  const std::int64_t window_length = job_.options.window_length;
  std::vector<PoaWindow> windows(keys.size());
  for (const Stretch& stretch : stretches_) {
    const Target& target = job_.targets[stretch.target];
    for (std::int64_t window = stretch.windows.begin; window < stretch.windows.end; ++window) {
      const std::int64_t begin = (window - target.first_window) * window_length;
      PoaSequence backbone = sequence_at(stretch.text_at(begin),
                                         std::min(window_length, target.sequence.length - begin),
                                         target.sequence.has_qualities);
      backbone.weight = 0;
      const std::int64_t index = window - part.windows.begin;
      windows[index].reserve(keys[index].size() + 1);
      windows[index].push_back(backbone);
    }
  }
  parallel_for(threads(), std::ssize(windows), [&](int, std::int64_t index) {
    sort_like_racon(keys[index]);
    for (const LayerKey& key : keys[index]) {
      const Layer& layer = layers_[key.layer];
      windows[index].push_back(sequence_at(layer.text, layer.length, layer.has_qualities));
      windows[index].back().span = layer.span;
    }
  });
  return windows;
}

std::vector<PoaResult> Worker::solve(const std::vector<PoaWindow>& windows) {
  const PoaOptions options{.scores = job_.options.scores, .trim = job_.trim};
  std::vector<PoaResult> results = poa_consensus_uploaded(
      ctx_, windows, uploaded_bases_, uploaded_qualities_, options, kernel_budget());
  std::vector<PoaWindow> too_large;
  for (std::size_t index = 0; index < results.size() && on_gpu(); ++index) {
    if (results[index].status == PoaStatus::out_of_memory) too_large.push_back(windows[index]);
  }
  if (too_large.empty()) return results;

  // One worker at a time has the host memory that the scan has left.
  const std::lock_guard lock{job_.spare_memory};
  const std::size_t budget = job_.budget.capped() ? job_.budget.for_scanning() : 0;
  auto solved = poa_consensus(Context{Device::cpu(cpu_threads_)}, too_large, options, budget);
  for (auto next = solved.begin(); PoaResult & result : results) {
    if (result.status == PoaStatus::out_of_memory) result = std::move(*next++);
  }
  return results;
}

std::vector<Piece> Worker::consensus(const std::vector<PoaWindow>& windows) {
  const Timed timed{seconds.consensus};
  const std::vector<PoaResult> results = solve(windows);
  routes.add(results);

  std::vector<Piece> pieces;
  std::size_t index = 0;
  for (const Stretch& stretch : stretches_) {
    Piece& piece = pieces.emplace_back(Piece{stretch.target, stretch.windows.size()});
    for (auto window = stretch.windows.begin; window < stretch.windows.end; ++window, ++index) {
      const PoaResult& result = results[index];
      const Target& target = job_.targets[stretch.target];
      if (result.status != PoaStatus::ok) {
        throw OutOfMemory(
            concat("window ", window - target.first_window, " of ", io::quote(target.name),
                   ", with ", windows[index].size() - 1,
                   " layers, failed: ", to_string(result.status),
                   result.bytes_needed > 0
                       ? concat(" for matrices of ", (result.bytes_needed >> 20) + 1, " MiB")
                       : "",
                   "; allow more memory, or choose shorter windows"),
            result.bytes_needed);
      }
      piece.bases += result.consensus;
      piece.harm.add(windows[index], result.consensus, job_.trim,
                     (window - target.first_window) * job_.options.window_length,
                     target.sequence.length);
      piece.polished_windows += windows[index].size() > 2 ? 1 : 0;
    }
  }
  return pieces;
}

}  // namespace gbio::detail::polish
