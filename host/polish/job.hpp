// A polishing job once it is loaded: an index of the sequences, and the overlaps that count.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "gbio/polish.hpp"
#include "host/polish/budget.hpp"
#include "host/polish/segments.hpp"
#include "host/polish/store.hpp"

namespace gbio::detail::polish {

// The accurate method learns from blocks of about so many bases. A block's windows depend on the
// draft and the reads up to its reach beyond it.
constexpr int kBlockBases = 1 << 16;
constexpr std::int32_t kBlockReach = 2560;

struct Target {
  std::string name;
  Sequence sequence;
  std::int64_t first_window = 0;  // Windows are numbered through the whole draft.
  std::int64_t windows = 0;
  std::int64_t overlaps = 0;
};

struct Overlap {
  std::int32_t read, target;  // -1 for a target that the draft lacks.
  std::int32_t read_length, read_begin, read_end;
  std::int32_t target_length, target_begin, target_end;
  std::int64_t position;       // In its file.
  std::int64_t first_segment;  // If the file has alignments.
  std::int32_t segments;
  bool reverse;
  std::uint8_t traits;  // Bits of io::OverlapTrait.

  std::int32_t read_span() const { return read_end - read_begin; }
  std::int32_t target_span() const { return target_end - target_begin; }
  std::int32_t length() const { return std::max(read_span(), target_span()); }
  // The share by which its two lengths differ.
  double unevenness() const {
    return 1 - static_cast<double>(std::min(read_span(), target_span())) / length();
  }
};

// With its place in a part's list, and in the list from which parts are made.
constexpr std::int64_t kBytesPerOverlapEntry = sizeof(Overlap) + 56;

struct WindowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return std::max<std::int64_t>(end - begin, 0); }
  WindowRange within(WindowRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
};

// Which of several processes this is. Each takes an equal run of the windows.
struct Share {
  int index = 0;
  int count = 1;
};

// What has happened to a read, as bits.
enum ReadFate : std::uint8_t {
  kHasOverlap = 1,
  kOverlapUsed = 2,
  kLowQuality = 4,
  kLayerUsed = 8,
  kFurtherPiece = 16,  // The summary counts the read by another of its alignments.
};

// What messages call the three inputs.
struct InputNames {
  std::string reads, overlaps, draft;
  bool are_files = true;

  // Throws FileError, or InvalidArgument for data in memory.
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    if (are_files) throw FileError(concat(parts...));
    refuse("polish", parts...);
  }
};

// Overlaps with their reads. A job has all of its own, unless they stream.
struct Evidence {
  std::deque<Sequence>
      reads;  // Those that overlaps name. Only those that the share needs have text.
  std::vector<std::uint8_t> fates;  // Of each of them.
  std::deque<Overlap> overlaps;
  std::deque<Segment> segments;
};

// What a method takes of the machine.
struct Demands {
  int workers_per_gpu;
  int memory_factor;  // Of an overlap, against racon's method.
};

constexpr Demands kRaconDemands{3, 1};
// It waits for the GPU many times in a part, and holds differences and trials for each overlap.
constexpr Demands kAccurateDemands{8, 3};

struct Job : Evidence {
  Job(const PolishOptions& options, const Budget& budget)
      : options(options), budget(budget), store(budget.for_text()) {}

  WindowRange windows_of(const Overlap& overlap) const {
    if (overlap.target_span() <= 0) return {};
    const std::int64_t first = targets[overlap.target].first_window;
    return {first + overlap.target_begin / options.window_length,
            first + (overlap.target_end - 1) / options.window_length + 1};
  }

  bool is_accurate() const { return options.method == PolishMethod::accurate; }
  Demands demands() const { return is_accurate() ? kAccurateDemands : kRaconDemands; }
  // How far beyond a block its reads and its draft matter.
  std::int32_t reach() const { return is_accurate() ? kBlockReach : 0; }

  // racon takes reads of up to a mean length of 1,000 for accurate ones, and does not trim.
  bool trims_reads(std::int64_t count, std::int64_t bases) const {
    return !is_accurate() && options.trim && bases > 1000 * count;
  }

  std::int64_t target_of(std::int64_t window) const {
    const auto is_before = [&](const Target& t) { return t.first_window + t.windows <= window; };
    return std::ranges::partition_point(targets, is_before) - targets.begin();
  }

  // The windows that are polished together with this one, and so are in one part and one share. A
  // target's last block also takes what is left over. racon's method has a block for each window.
  WindowRange block_of(std::int64_t window) const {
    if (!is_accurate() || window >= summary.windows.total) return {window, window + 1};
    const Target& target = targets[target_of(window)];
    const std::int64_t size = std::max(kBlockBases / options.window_length, 1);
    const std::int64_t last = std::max<std::int64_t>(target.windows / size, 1) - 1;
    const std::int64_t block = std::min((window - target.first_window) / size, last);
    return {target.first_window + block * size,
            target.first_window + (block == last ? target.windows : (block + 1) * size)};
  }

  // The windows of all blocks that need an overlap.
  WindowRange windows_needing(const Overlap& overlap) const {
    if (!is_accurate() || overlap.target_span() <= 0) return windows_of(overlap);
    const Target& target = targets[overlap.target];
    const auto block_at = [&](std::int64_t position) {
      return block_of(target.first_window +
                      std::clamp<std::int64_t>(position / options.window_length, 0,
                                               std::max<std::int64_t>(target.windows - 1, 0)));
    };
    return {block_at(std::int64_t{overlap.target_begin} - reach()).begin,
            block_at(std::int64_t{overlap.target_end} + reach()).end};
  }

  const PolishOptions& options;
  InputNames names;
  Budget budget;
  std::mutex spare_memory;  // Guards the budget's part for scanning, once the job is loaded.
  Store store;
  std::deque<Target> targets;
  std::int64_t longest_target = 0;
  bool has_alignments = false;
  bool has_oriented_reads = false;  // They are stored on their target's strand.
  bool counts_changes = is_accurate();
  bool trim = false;
  WindowRange share;
  PolishSummary summary;
  // How many of the reads that streamed by met each fate.
  std::array<std::atomic<std::int64_t>, kFurtherPiece> streamed_fates{};

  // For the forecast of memory.
  std::int64_t overlapped_bases = 0;
  std::int64_t unstored_bytes = 0;  // What overlaps beyond the budget add to the deepest window.
  // For warnings.
  std::int64_t masked_bases = 0;
  std::int64_t cigars_in_tags = 0;
  bool mixes_uracil = false;
};

inline void operator+=(PolishSummary::Layers& sum, const PolishSummary::Layers& more) {
  sum.total += more.total;
  sum.used += more.used;
  sum.too_short += more.too_short;
  sum.low_quality += more.low_quality;
}

inline void operator+=(PoaCounts& sum, const PoaCounts& more) {
  sum.gpu += more.gpu;
  sum.gpu_retry += more.gpu_retry;
  sum.cpu += more.cpu;
}

// Adds the time from its construction to its destruction.
class Timed {
 public:
  explicit Timed(double& seconds) : seconds_(seconds) {}
  ~Timed() { seconds_ += std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  double& seconds_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace gbio::detail::polish
