// Polishing one part after another on one stream: fetch, align, cut, consensus.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gbio/align.hpp"
#include "gbio/buffer.hpp"
#include "host/polish/order.hpp"
#include "host/polish/parts.hpp"

namespace gbio::detail::polish {

// The joined results of consecutive windows of one target.
struct Piece {
  std::int64_t target = 0;
  std::int64_t windows = 0;
  std::int64_t polished_windows = 0;
  std::string bases;
};

class Worker {
 public:
  // `budget` is the device memory for its kernels, or on the CPU as for `poa_consensus`. Of the
  // job, the worker changes only the fates.
  Worker(Job& job, Context ctx, std::size_t budget)
      : job_(job), ctx_(std::move(ctx)), budget_(budget) {}

  std::vector<Piece> polish(Part part);

  // Sums over its parts.
  PolishSummary::Seconds seconds;
  PolishSummary::Layers layer_counts;
  PoaCounts routes;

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
    std::int64_t path = 0;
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
  EditPair pair_of(const Placed& placed) const;
  void align();
  void align_on_gpu(Span<const char> bases, Span<const EditPair> pairs);
  void cut_layers(const Placed& placed, std::vector<Segment>& segments);
  std::vector<PoaWindow> cut(const Part& part);
  PoaSequence sequence_at(std::int64_t text, std::int64_t length, bool has_qualities) const;
  std::vector<PoaResult> solve(const std::vector<PoaWindow>& windows);
  std::vector<Piece> consensus(const std::vector<PoaWindow>& windows);

  const Stretch& stretch_of(const Overlap& overlap) const {
    return stretches_[overlap.target - stretches_.front().target];
  }
  bool on_gpu() const { return ctx_.backend() == Backend::gpu; }
  int threads() const { return ctx_.device().threads(); }

  Job& job_;
  Context ctx_;
  std::size_t budget_;
  std::vector<Stretch> stretches_;
  std::vector<Placed> placed_;
  std::vector<Layer> layers_;
  std::int64_t text_size_ = 0;
  Bytes bases_, qualities_;  // The text. Both have a sequence at the same offset.
  std::vector<std::uint32_t> paths_;
  Buffer<char> device_bases_{ctx_, 0};
  Buffer<EditPair> device_pairs_{ctx_, 0};
  Buffer<std::int32_t> distances_{ctx_, 0};
  Buffer<std::uint32_t> device_paths_{ctx_, 0};
};

}  // namespace gbio::detail::polish
