// The bases of one part at a time, and what either method does with them on a device.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "gbio/align.hpp"
#include "gbio/buffer.hpp"
#include "host/polish/parts.hpp"

namespace gbio::detail::polish {

// Sums over a worker's parts.
struct Work {
  PolishSummary::Seconds seconds;
  PolishSummary::Layers layers;
  PoaCounts routes;
  std::int64_t alignments_left_to_cpu = 0;
};

// The bases of a target that the part's windows and overlaps cover.
struct Stretch {
  std::int64_t target;
  WindowRange windows;
  std::int64_t begin, end;
  std::int64_t text = 0;

  std::int64_t text_at(std::int64_t position) const { return text + position - begin; }
};

// An overlap in the part. Its read's interval is in the text, on the target's strand.
struct Placed {
  const Overlap* overlap;
  std::int64_t text;
  Evidence* evidence;

  const Sequence& read() const { return evidence->reads[overlap->read]; }
  // Any thread may call this.
  void add_fate(std::uint8_t fate) const {
    std::atomic_ref{evidence->fates[overlap->read]}.fetch_or(fate, std::memory_order_relaxed);
  }
};

// Where a window begins, for messages.
struct WindowPlace {
  std::int64_t target, position;
};

class PartText {
 public:
  // `budget` is its device memory, or on the CPU as for `poa_consensus`. Windows that exceed it on
  // a GPU go to `cpu_threads` threads. Of the job, a part changes only the fates.
  PartText(Job& job, Context ctx, std::size_t budget, int cpu_threads)
      : job_(job), ctx_(std::move(ctx)), budget_(budget), cpu_threads_(cpu_threads) {}

  // Fetches a part's bases in place of the last one's, and uploads them.
  void load(Part part);
  // Each placed overlap's path.
  EditAlignments align();
  // The paths of stretches of the text against sequences of about the size of its draft.
  EditAlignments align_to(Span<const TextRange> reads, const SequenceBatch& targets);
  // The consensus of windows that lie in the text. One that fits nowhere is an OutOfMemory.
  std::vector<PoaResult> solve(const std::vector<PoaWindow>& windows,
                               const std::function<WindowPlace(std::size_t)>& place_of);

  Job& job() const { return job_; }
  const Context& context() const { return ctx_; }
  int threads() const { return ctx_.device().threads(); }
  // A third of a GPU's budget is for the text.
  std::size_t kernel_budget() const { return on_gpu() ? budget_ - budget_ / 3 : budget_; }

  WindowRange windows() const {
    return {stretches_.front().windows.begin, stretches_.back().windows.end};
  }
  const std::vector<Stretch>& stretches() const { return stretches_; }
  const std::vector<Placed>& placed() const { return placed_; }
  const Stretch& stretch_of(const Overlap& overlap) const {
    return stretches_[overlap.target - stretches_.front().target];
  }
  // Both have a sequence at the same offset. One without qualities has those of racon's weights.
  Span<const char> bases() const { return {bases_.data(), text_size_}; }
  Span<const char> qualities() const { return {qualities_.data(), text_size_}; }
  PoaSequence sequence_at(std::int64_t text, std::int64_t length) const {
    return {std::string_view(bases_.data() + text, length),
            std::string_view(qualities_.data() + text, length)};
  }
  // Whether a layer is below the quality threshold.
  bool is_poor(const Placed& placed, std::int64_t text, std::int64_t length) const;

  Work work;

 private:
  void lay_out();
  void fetch();
  void upload();
  void solve_on_cpu(const std::vector<PoaWindow>& windows, const PoaOptions& options,
                    std::vector<PoaResult>& results);
  bool on_gpu() const { return ctx_.backend() == Backend::gpu; }

  Job& job_;
  Context ctx_;
  std::size_t budget_;
  int cpu_threads_;
  Part part_;
  std::vector<Stretch> stretches_;
  std::vector<Placed> placed_;
  std::int64_t text_size_ = 0;
  std::int64_t room_for_targets_ = 0;  // After the bases, here and on the GPU.
  Bytes bases_, qualities_;
  Buffer<char> device_text_{ctx_, 0};
  UploadedText uploaded_bases_, uploaded_qualities_;  // Empty if the GPU has no room for them.
};

}  // namespace gbio::detail::polish
