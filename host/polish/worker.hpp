// Polishing one part after another: fetch, upload, align, cut, consensus.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gbio/align.hpp"
#include "gbio/buffer.hpp"
#include "host/polish/harm.hpp"
#include "host/polish/order.hpp"
#include "host/polish/parts.hpp"

namespace gbio::detail::polish {

// The joined results of consecutive windows of one target.
struct Piece {
  std::int64_t target = 0;
  std::int64_t windows = 0;
  std::int64_t polished_windows = 0;
  std::string bases;
  Harm harm;
};

class Worker {
 public:
  // `budget` is its device memory, or on the CPU as for `poa_consensus`. Windows that exceed it on
  // a GPU go to `cpu_threads` threads. Of the job, the worker changes only the fates.
  Worker(Job& job, Context ctx, std::size_t budget, int cpu_threads = 1)
      : job_(job), ctx_(std::move(ctx)), budget_(budget), cpu_threads_(cpu_threads) {}

  std::vector<Piece> polish(Part part);

  // Sums over its parts.
  PolishSummary::Seconds seconds;
  PolishSummary::Layers layer_counts;
  PoaCounts routes;
  std::int64_t alignments_left_to_cpu = 0;

 private:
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
    WindowRange windows;
    std::int64_t text;
    std::int64_t first_layer;  // It has a slot for each of its windows.
  };

  struct Layer {
    enum State : std::uint8_t { absent, too_short, low_quality, used } state = absent;
    bool has_qualities = false;
    std::int32_t length = 0;
    std::int64_t text = 0;
    PoaSpan span;
  };

  void lay_out(const Part& part);
  void fetch();
  void upload();
  void align();
  void cut_layers(std::int64_t index, std::vector<Segment>& segments);
  std::vector<PoaWindow> cut(const Part& part);
  PoaSequence sequence_at(std::int64_t text, std::int64_t length, bool has_qualities) const;
  std::vector<PoaResult> solve(const std::vector<PoaWindow>& windows);
  std::vector<Piece> consensus(const std::vector<PoaWindow>& windows);

  const Stretch& stretch_of(const Overlap& overlap) const {
    return stretches_[overlap.target - stretches_.front().target];
  }
  // A third of a GPU's budget is for the text.
  std::size_t kernel_budget() const { return on_gpu() ? budget_ - budget_ / 3 : budget_; }
  bool on_gpu() const { return ctx_.backend() == Backend::gpu; }
  int threads() const { return ctx_.device().threads(); }

  Job& job_;
  Context ctx_;
  std::size_t budget_;
  int cpu_threads_;
  std::vector<Stretch> stretches_;
  std::vector<Placed> placed_;
  std::vector<Layer> layers_;
  std::int64_t text_size_ = 0;
  Bytes bases_, qualities_;  // The text. Both have a sequence at the same offset.
  Buffer<char> device_text_{ctx_, 0};
  UploadedText uploaded_bases_, uploaded_qualities_;  // Empty if the GPU has no room for them.
  EditAlignments alignments_;                         // Of each placed overlap.
};

}  // namespace gbio::detail::polish
