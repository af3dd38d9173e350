#include <charconv>
#include <condition_variable>
#include <deque>

#include "gbio/memory.hpp"
#include "host/map/cpu/read_mapper.hpp"
#include "host/map/gpu_job.hpp"
#include "host/map/steps.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio {

using namespace detail;
using namespace detail::map;

namespace {

constexpr std::string_view kMapper = "Mapper";
// A batch's kernels end with a few warps on its longest reads, so several batches must share a GPU.
constexpr int kGpuSeats = 8;
constexpr std::int64_t kGpuBatchBases = 100'000'000;
constexpr std::int64_t kCpuBatchBases = 1 << 16;

Span<const NamedSequence> checked(const char* name, Span<const NamedSequence> sequences) {
  Check{kMapper}.array(name, sequences);
  for (const NamedSequence& sequence : sequences) {
    if (std::ssize(sequence.bases) <= kMapMaxLength) continue;
    check_range(kMapper, "the length of " + std::string{sequence.name}, std::ssize(sequence.bases),
                0);
  }
  return sequences;
}

// The right to map one batch, with the memory that is kept for it.
struct Seat {
  std::optional<GpuSeat> gpu;
  std::optional<ReadMapper> cpu;
};

// The seats that all calls of a mapper share.
class Seats {
 public:
  explicit Seats(int count) : all_(count) {
    for (Seat& seat : all_) free_.push_back(&seat);
  }

  int count() const { return static_cast<int>(all_.size()); }

  // Waits for the seat that was used last.
  auto take() {
    std::unique_lock lock{mutex_};
    freed_.wait(lock, [&] { return !free_.empty(); });
    const auto give_back = [this](Seat* seat) {
      const std::lock_guard guard{mutex_};
      free_.push_back(seat);
      freed_.notify_one();
    };
    std::unique_ptr<Seat, decltype(give_back)> seat{free_.back(), give_back};
    free_.pop_back();
    return seat;
  }

 private:
  std::deque<Seat> all_;
  std::vector<Seat*> free_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

// Where batches of about equal size begin, and the end.
std::vector<std::int64_t> cut_batches(Span<const NamedSequence> reads, std::int64_t most_bases) {
  std::int64_t left = 0;
  for (const NamedSequence& read : reads) left += std::ssize(read.bases);
  const std::int64_t size = left / (left / most_bases + 1) + 1;
  std::vector<std::int64_t> cuts;
  for (std::int64_t index = 0, bases = size; index < reads.size(); ++index) {
    if (bases >= size) {
      cuts.push_back(index);
      bases = 0;
    }
    bases += std::ssize(reads[index].bases);
  }
  cuts.push_back(reads.size());
  return cuts;
}

class PafLine {
 public:
  explicit PafLine(std::string& text) : text_(text) {}

  template <class Number, class... Format>
  PafLine& add(std::string_view prefix, Number number, Format... format) {
    std::array<char, 64> digits;
    text_ += prefix;
    text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, format...).ptr);
    return *this;
  }
  PafLine& columns(std::initializer_list<std::int64_t> numbers) {
    for (const std::int64_t number : numbers) add("\t", number);
    return *this;
  }

 private:
  std::string& text_;
};

}  // namespace

struct Mapper::State {
  State(const Context& context, Span<const NamedSequence> targets, const MapOptions& options)
      : ctx(context),
        reference(new_context(), targets, options),
        seats(on_gpu() ? kGpuSeats : ctx.device().threads()),
        budget(options.device_budget) {
    if (!on_gpu()) return;
    load_chaining(new_context(), options);
    if (budget == 0) budget = free_gpu_bytes(ctx.device()) / 8 * 7;
  }

  bool on_gpu() const { return ctx.backend() == Backend::gpu; }

  // Like the caller's, but with a stream and scratch memory of its own.
  Context new_context() const {
    ContextState& callers = ContextState::of(ctx);
    const Context own{ctx.device(), {.allocator = callers.queue->allocator}};
    const std::lock_guard lock{callers.mutex};
    for (const auto& [selector, params] : callers.overrides) own.set_override(selector, params);
    return own;
  }

  MapCounts map_batch(Span<const NamedSequence> reads, Span<MappedRead> results) {
    const auto seat = seats.take();
    if (on_gpu()) {
      if (!seat->gpu) seat->gpu.emplace(new_context());
      return map_on_gpu(*seat->gpu, reference, reads, results, budget / seats.count() + 1);
    }
    if (!seat->cpu) seat->cpu.emplace(reference);
    MapCounts done{.reads = reads.size()};
    for (std::int64_t index = 0; index < reads.size(); ++index) {
      results[index] = seat->cpu->map(reads[index], done.anchors);
    }
    return done;
  }

  const Context ctx;
  const Reference reference;
  Seats seats;
  std::size_t budget;
  std::mutex mutex;  // Guards the counts.
  MapCounts counts;
};

Mapper::Mapper(const Context& ctx, Span<const NamedSequence> targets, const MapOptions& options) {
  check_options(kMapper, options);
  check_range(kMapper, "the number of targets", targets.size(), 0, INT32_MAX / 2);
  state_ = std::make_shared<State>(ctx, checked("targets", targets), options);
}

std::vector<MappedRead> Mapper::map(Span<const NamedSequence> reads) const {
  State& state = *state_;
  const std::vector<std::int64_t> cuts =
      cut_batches(checked("reads", reads), state.on_gpu() ? kGpuBatchBases : kCpuBatchBases);
  std::vector<MappedRead> results(reads.size());
  parallel_for(state.seats.count(), std::ssize(cuts) - 1, [&](int, std::int64_t batch) {
    const std::int64_t count = cuts[batch + 1] - cuts[batch];
    const MapCounts done =
        state.map_batch(reads.subspan(cuts[batch], count), {results.data() + cuts[batch], count});
    const std::lock_guard lock{state.mutex};
    state.counts += done;
  });
  return results;
}

void Mapper::append_paf(const NamedSequence& read, const MappedRead& result, std::string& text,
                        bool print_unmapped) const {
  for (const Mapping& mapping : result.mappings) {
    check_range("Mapper::append_paf", "a mapping's target", mapping.target, 0,
                std::ssize(target_names()) - 1);
  }
  PafLine line{text};
  if (result.mappings.empty() && print_unmapped) {
    text += read.name;
    line.add("\t", read.bases.size())
        .add("\t0\t0\t*\t*\t0\t0\t0\t0\t0\t0\trl:i:", result.repeat_length);
    text += '\n';
  }
  for (const Mapping& mapping : result.mappings) {
    text += read.name;
    line.columns({std::ssize(read.bases), mapping.read_begin, mapping.read_end});
    text.append(mapping.reverse ? "\t-\t" : "\t+\t").append(target_names()[mapping.target]);
    line.columns({target_lengths()[mapping.target], mapping.target_begin, mapping.target_end,
                  mapping.matches, mapping.block_length, mapping.quality});
    line.add(mapping.primary ? "\ttp:A:P\tcm:i:" : "\ttp:A:S\tcm:i:", mapping.anchor_count);
    line.add("\ts1:i:", mapping.score);
    if (mapping.primary) line.add("\ts2:i:", mapping.secondary_score);
    line.add("\tdv:f:", mapping.divergence, std::chars_format::fixed,
             mapping.divergence == 0 ? 0 : 4);
    line.add("\trl:i:", result.repeat_length);
    text += '\n';
  }
}

const MapOptions& Mapper::options() const { return state_->reference.options(); }
const std::vector<std::string>& Mapper::target_names() const { return state_->reference.names(); }
const std::vector<std::int32_t>& Mapper::target_lengths() const {
  return state_->reference.lengths();
}
bool Mapper::index_is_on_host() const { return state_->reference.is_spilled(); }

MapCounts Mapper::counts() const {
  const std::lock_guard lock{state_->mutex};
  return state_->counts;
}

}  // namespace gbio
