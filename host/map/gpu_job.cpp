// A chunk of reads is sketched and seeded whole. Only then is the number of its anchors known, by
// which it is cut into the parts that are chained. The host makes mappings of one part's chains
// while the GPU works on the next.

#include "host/map/gpu_job.hpp"

#include <atomic>
#include <future>
#include <numeric>

#include "host/map/cpu/read_mapper.hpp"
#include "host/map/steps.hpp"
#include "host/runtime/batch.hpp"
#include "host/runtime/policy.hpp"

namespace gbio::detail::map {
namespace {

constexpr std::int64_t kStagingBytes = 4 << 20;
// The other reads of a part end long before one with more anchors than this, so it is worth the
// largest blocks, although they waste threads on smaller reads.
constexpr std::int64_t kHugeRead = 1 << 20;

// Its arguments come from the other routines, so there is nothing to check.
class SummarizeChains final : public Routine {
 public:
  explicit SummarizeChains(const SummaryArgs& args) : args_(args) {}

  void validate() const override {}
  TuningKey classify() const override { return {"summarize_chains", 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {}; }
  void plan(const Params&, Plan& plan) const override {
    plan.launch(summarize_kernel(), thread_for_each(args_.chains.size() + 1, 64), args_);
  }
  void run_cpu(const Context&) const override {
    for (std::int64_t index = 0; index < args_.chains.size(); ++index) args_.summarize_one(index);
  }

 private:
  SummaryArgs args_;
};

// Copies an array to ordinary memory. The lane has finished.
template <class T>
std::vector<std::remove_const_t<T>> fetch(const Lane& lane, Span<T> device) {
  std::vector<std::remove_const_t<T>> host(device.size());
  lane.context().copy_bytes(host.data(), device.data(), host.size() * sizeof(T));
  lane.context().synchronize();
  return host;
}

// What the host needs to finish a read. Its seeds and anchors come only if the GPU met a tie.
struct ChainedRead {
  std::int64_t index;
  ReadSeeds summary;
  Span<const ChainSummary> chains;
  const Anchor* kept_anchors;
  std::vector<Seed> seeds;
  std::vector<Anchor> anchors;
};

struct ChainedPart {
  std::vector<ChainSummary> summaries;
  std::vector<Anchor> kept_anchors;
  std::vector<ChainedRead> reads;
};

// Reads that are chained together, by their places in a chunk.
struct Part {
  std::vector<std::int64_t> places;
  std::int64_t anchors = 0;
};

class GpuJob final : public BatchJob {
 public:
  GpuJob(GpuSeat& seat, const Reference& reference, Span<const NamedSequence> reads,
         Span<MappedRead> results, std::size_t budget)
      : ctx_(seat.ctx),
        threads_(seat.ctx.device().threads()),
        staging_(seat.staging),
        budget_(budget),
        reference_(reference),
        options_(reference.options()),
        reads_(reads),
        results_(results),
        is_put_off_(reads.size()) {}

  // The staged bytes grow with the bases too, so that they differ little between batches: freeing
  // pinned memory waits for all kernels.
  EntrySize measure(std::int64_t index) override {
    const std::size_t bases = reads_[index].bases.size();
    const std::size_t minimizers = 2 * bases / options_.sketch.w;
    const std::size_t seeding = bases + minimizers * (sizeof(Minimizer) + sizeof(Seed));
    return {.work = static_cast<std::int64_t>(bases),
            .staged_bytes = 96 + bases / 32,
            .scratch_bytes = is_put_off_[index] ? budget_ : seeding};
  }
  ClassNeeds prepare(const Context&, int, Entries entries, std::size_t) override {
    return {.in_flight = entries.size(), .most_lanes = 1};
  }
  bool keeps_order() const override { return true; }

  void run(Chunk& chunk) override {
    const Seeded seeded = seed(chunk);
    const std::vector<Part> parts = cut_parts(chunk, seeded.anchor_offsets);
    if (parts.empty()) return;
    const std::int64_t most = std::ranges::max_element(parts, {}, &Part::anchors)->anchors;
    const auto anchors = chunk.lane.temporary<Anchor>(most);
    const auto chains = chunk.lane.temporary<Chain>(most / options_.chain.min_anchors);
    std::future<void> finishing;
    MapCounts done;
    for (const Part& part : parts) {
      ChainedPart chained = chain(chunk, seeded, part, anchors.subspan(0, part.anchors), chains);
      done.anchors += part.anchors;
      for (const ChainedRead& read : chained.reads) done.tied_reads += read.anchors.empty() ? 0 : 1;
      if (finishing.valid()) finishing.get();
      const auto policy = &part == &parts.back() ? std::launch::deferred
                                                 : std::launch::async | std::launch::deferred;
      finishing =
          std::async(policy, [this, own = std::move(chained)]() mutable { finish(own.reads); });
    }
    finishing.get();
    anchors_ += done.anchors;
    tied_ += done.tied_reads;
  }

  void run_on_cpu(const Context&, Entries entries) override {
    std::vector<std::optional<ReadMapper>> mappers(threads_);
    parallel_for(threads_, entries.size(), [&](int worker, std::int64_t place) {
      if (!mappers[worker]) mappers[worker].emplace(reference_);
      std::int64_t anchors = 0;
      results_[entries[place]] = mappers[worker]->map(reads_[entries[place]], anchors);
      anchors_ += anchors;
    });
  }

  std::int64_t anchors() const { return anchors_; }
  std::int64_t tied() const { return tied_; }

 private:
  struct Seeded {
    SeededReads device;
    Span<const std::int64_t> seed_offsets, anchor_offsets;
    Span<const ReadSeeds> summaries;
  };

  void upload_bases(const Chunk& chunk, char* device) const {
    std::int64_t staged = 0;
    const auto send = [&] {
      chunk.lane.context().copy_bytes(device, staging_.data(), staged);
      chunk.lane.context().synchronize();
      device += std::exchange(staged, 0);
    };
    for (const std::int64_t index : chunk.entries) {
      for (std::string_view left = reads_[index].bases; !left.empty();) {
        const std::size_t copied = left.copy(staging_.data() + staged, staging_.size() - staged);
        left.remove_prefix(copied);
        staged += static_cast<std::int64_t>(copied);
        if (staged == staging_.size()) send();
      }
    }
    send();
  }

  Seeded seed(Chunk& chunk) const {
    Lane& lane = chunk.lane;
    const std::int64_t count = chunk.entries.size();
    const auto ranges = lane.input<TextRange>(count);
    const auto infos = lane.input<SequenceInfo>(count);
    std::int64_t bases = 0;
    for (std::int64_t place = 0; place < count; ++place) {
      infos.host[place] = reference_.describe(reads_[chunk.entries[place]]);
      ranges.host[place] = {bases, infos.host[place].length};
      bases += infos.host[place].length;
    }
    const auto text = lane.temporary<char>(bases);
    upload_bases(chunk, text.data());

    const auto offsets = lane.temporary<std::int64_t>(count + 1);
    const auto status = lane.temporary<std::int32_t>(count);
    Span<const std::int64_t> seed_offsets;
    Span<Minimizer> minimizers;
    std::int64_t found = likely_minimizers(bases, count, options_.sketch.w);
    do {
      minimizers = lane.temporary<Minimizer>(found);
      lane.enqueue(
          FindMinimizers{{text, ranges.device}, options_.sketch, offsets, minimizers, status});
      seed_offsets = lane.download(offsets);
      found = seed_offsets[count];
    } while (found > minimizers.size());

    const auto seeds = lane.temporary<Seed>(found);
    const auto summaries = lane.output<ReadSeeds>(count);
    const auto anchor_offsets = lane.output<std::int64_t>(count + 1);
    lane.enqueue(FindSeeds{reference_.index(), infos.device, offsets, minimizers.subspan(0, found),
                           reference_.seed_options(), seeds, summaries.device, status});
    const SeededReads device{infos.device, offsets, seeds, summaries.device};
    lane.run(MakeAnchors{
        reference_.index(), device, reference_.pairs(), anchor_offsets.device, {}, status});
    return {device, seed_offsets, anchor_offsets.host, summaries.host};
  }

  // A part lasts as long as its largest read, so the largest go together, and first. A read that
  // does not fit alone is put off.
  std::vector<Part> cut_parts(Chunk& chunk, Span<const std::int64_t> offsets) {
    const int bytes_per_anchor = 70 + 54 / options_.chain.min_anchors;
    const std::int64_t most =
        std::min<std::int64_t>(kChainMaxAnchors, chunk.lane.scratch_limit() / bytes_per_anchor);
    const auto anchors_of = [&](std::int64_t place) { return offsets[place + 1] - offsets[place]; };
    std::vector<std::int64_t> places(chunk.entries.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::sort(places, std::greater{}, anchors_of);
    std::vector<Part> parts;
    for (const std::int64_t place : places) {
      const std::int64_t anchors = anchors_of(place);
      if (anchors > most) {
        (chunk.entries.size() == 1 ? chunk.for_cpu : chunk.again).push_back(chunk.entries[place]);
        is_put_off_[chunk.entries[place]] = true;
        continue;
      }
      if (parts.empty() || parts.back().anchors + anchors > most) parts.emplace_back();
      parts.back().places.push_back(place);
      parts.back().anchors += anchors;
    }
    return parts;
  }

  // The routines see all reads of the chunk, but those of other parts without their seeds.
  ChainedPart chain(Chunk& chunk, const Seeded& seeded, const Part& part, Span<Anchor> anchors,
                    Span<Chain> chains) const {
    Lane& lane = chunk.lane;
    const Lane::Scope scope{lane};
    const std::int64_t count = chunk.entries.size();
    const auto own_seeds = lane.input<ReadSeeds>(count);
    std::ranges::fill(own_seeds.host, ReadSeeds{});
    for (const std::int64_t place : part.places) own_seeds.host[place] = seeded.summaries[place];
    SeededReads own = seeded.device;
    own.summaries = own_seeds.device;

    const auto chain_offsets = lane.output<std::int64_t>(count + 1);
    const auto status = lane.output<std::int32_t>(count);
    const auto offsets = lane.temporary<std::int64_t>(count + 1);
    lane.enqueue(
        MakeAnchors{reference_.index(), own, reference_.pairs(), offsets, anchors, status.device});
    const ChainAnchors chaining{options_.sketch.k, options_.chain,       own.reads, offsets,
                                anchors,           chain_offsets.device, chains,    status.device};
    auto policy = from_params<ChainPolicy>(chaining.choose(ctx_).params);
    const std::int64_t largest = part.places.front();
    if (seeded.anchor_offsets[largest + 1] - seeded.anchor_offsets[largest] > kHugeRead) {
      policy.rescore_warps = kMostCrewWarps;
    }
    lane.enqueue(chaining, to_params(policy));
    lane.finish();
    const auto summaries = lane.temporary<ChainSummary>(chain_offsets.host[count]);
    lane.run(SummarizeChains{
        {own, anchors.data(), chains.subspan(0, summaries.size()), summaries.data()}});

    ChainedPart chained{fetch(lane, summaries),
                        fetch(lane, options_.keep_anchors ? anchors : Span<Anchor>{})};
    chained.reads.reserve(part.places.size());
    for (const std::int64_t place : part.places) {
      const std::int64_t begin = chain_offsets.host[place];
      ChainedRead& read = chained.reads.emplace_back();
      read = {chunk.entries[place],
              seeded.summaries[place],
              {chained.summaries.data() + begin, chain_offsets.host[place + 1] - begin},
              chained.kept_anchors.data()};
      if (status.host[place] != kChainTie) continue;
      read.seeds = fetch(lane, own.seeds.subspan(seeded.seed_offsets[place], read.summary.count));
      read.anchors = fetch(lane, anchors.subspan(read.chains[0].first, read.chains[0].count));
    }
    return chained;
  }

  // The reads with a tie take longest, so they start first.
  void finish(std::vector<ChainedRead>& chained) const {
    std::stable_sort(chained.begin(), chained.end(), [](const auto& a, const auto& b) {
      return a.anchors.size() > b.anchors.size();
    });
    std::vector<std::optional<ReadMapper>> mappers(threads_);
    parallel_for(threads_, std::ssize(chained), [&](int worker, std::int64_t place) {
      ReadMapper& mapper = mappers[worker] ? *mappers[worker] : mappers[worker].emplace(reference_);
      ChainedRead& own = chained[place];
      const NamedSequence& read = reads_[own.index];
      results_[own.index] =
          own.anchors.empty() ? mapper.maker().make(read, own.summary, own.chains, own.kept_anchors)
                              : mapper.finish(read, own.summary, own.seeds, own.anchors);
    });
  }

  const Context& ctx_;
  int threads_;
  Span<char> staging_;
  std::size_t budget_;
  const Reference& reference_;
  const MapOptions& options_;
  Span<const NamedSequence> reads_;
  Span<MappedRead> results_;
  std::vector<bool> is_put_off_;  // For each read: it has too many anchors to share a lane.
  std::atomic<std::int64_t> anchors_ = 0, tied_ = 0;
};

}  // namespace

GpuSeat::GpuSeat(const Context& context)
    : ctx(context), staging(ctx, kStagingBytes, Memory::pinned) {}

void load_chaining(const Context& ctx, const MapOptions& options) {
  const ChainOptions rounds{.long_join = has_second_round(options.chain)};
  const Buffer<SequenceInfo> reads{ctx, std::vector<SequenceInfo>(1)};
  const Buffer<std::int64_t> offsets{ctx, std::vector<std::int64_t>(2)};
  Buffer<Anchor> anchors{ctx, rounds.min_anchors};
  Buffer<std::int64_t> chain_offsets{ctx, 2};
  Buffer<Chain> chains{ctx, 1};
  Buffer<std::int32_t> status{ctx, 1};
  ChainAnchors{options.sketch.k, rounds, reads, offsets, anchors, chain_offsets, chains, status}
      .run(ctx);
  SummarizeChains{SummaryArgs{}}.run(ctx);
  ctx.synchronize();
}

MapCounts map_on_gpu(GpuSeat& seat, const Reference& reference, Span<const NamedSequence> reads,
                     Span<MappedRead> results, std::size_t budget) {
  GpuJob job{seat, reference, reads, results, budget};
  const BatchCounts routes = run_batch("map", seat.ctx, job, reads.size(), budget);
  return {reads.size(), job.anchors(), job.tied(), routes.cpu};
}

}  // namespace gbio::detail::map
