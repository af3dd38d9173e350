// A chunk of reads is sketched and seeded whole. Only then is the number of its anchors known, by
// which it is cut into the parts that are chained. The host makes mappings of the chains'
// summaries.

#include "host/map/gpu_job.hpp"

#include <atomic>
#include <cstring>

#include "host/map/cpu/read_mapper.hpp"
#include "host/map/steps.hpp"
#include "host/runtime/batch.hpp"

namespace gbio::detail::map {
namespace {

// Its arguments come from the other routines, so there is nothing to check.
class SummarizeChains final : public Routine {
 public:
  explicit SummarizeChains(const SummaryArgs& args) : args_(args) {}

  void validate() const override {}
  TuningKey classify() const override { return {"summarize_chains", 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {}; }
  void plan(const Params&, Plan& plan) const override {
    plan.launch(summarize_kernel(), thread_for_each(args_.chains.size(), 64), args_);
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

class GpuJob final : public BatchJob {
 public:
  GpuJob(const Context& ctx, const Reference& reference, Span<const NamedSequence> reads,
         Span<MappedRead> results, std::size_t budget)
      : threads_(ctx.device().threads()),
        budget_(budget),
        reference_(reference),
        options_(reference.options()),
        reads_(reads),
        results_(results),
        is_put_off_(reads.size()) {}

  EntrySize measure(std::int64_t index) override {
    const std::size_t bases = reads_[index].bases.size();
    const std::size_t minimizers = 2 * bases / options_.sketch.w;
    return {.work = static_cast<std::int64_t>(bases),
            .staged_bytes = bases + 128,
            .scratch_bytes =
                is_put_off_[index] ? budget_ : minimizers * (sizeof(Minimizer) + sizeof(Seed))};
  }
  ClassNeeds prepare(const Context&, int, Entries entries, std::size_t) override {
    return {.in_flight = entries.size(), .most_lanes = 1};
  }
  bool keeps_order() const override { return true; }

  void run(Chunk& chunk) override {
    const Seeded seeded = seed(chunk);
    const std::int64_t most = std::min<std::int64_t>(
        kChainMaxAnchors, chunk.lane.scratch_limit() / (72 + 96 / options_.chain.min_anchors));
    const auto offsets = seeded.anchor_offsets;
    std::int64_t anchors = 0;
    std::int64_t tied = 0;
    for (std::int64_t first = 0, end = 0; first < chunk.entries.size(); first = end) {
      end = std::upper_bound(offsets.begin(), offsets.end(), offsets[first] + most) -
            offsets.begin() - 1;
      if (end == first) {
        const std::int64_t index = chunk.entries[end++];
        (chunk.entries.size() == 1 ? chunk.for_cpu : chunk.again).push_back(index);
        is_put_off_[index] = true;
      } else {
        tied += chain(chunk, seeded, first, end - first);
        anchors += offsets[end] - offsets[first];
      }
    }
    anchors_ += anchors;
    tied_ += tied;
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
    const auto text = lane.input<char>(bases);
    chunk.for_each([&](std::int64_t place, std::int64_t index) {
      std::ranges::copy(reads_[index].bases, text.host.data() + ranges.host[place].offset);
    });

    const auto offsets = lane.temporary<std::int64_t>(count + 1);
    const auto status = lane.temporary<std::int32_t>(count);
    Span<const std::int64_t> seed_offsets;
    Span<Minimizer> minimizers;
    std::int64_t found = likely_minimizers(bases, count, options_.sketch.w);
    do {
      minimizers = lane.temporary<Minimizer>(found);
      lane.enqueue(FindMinimizers{
          {text.device, ranges.device}, options_.sketch, offsets, minimizers, status});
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

  // Maps `count` of the chunk's reads from `first` on, and returns how many had a tie.
  std::int64_t chain(Chunk& chunk, const Seeded& seeded, std::int64_t first,
                     std::int64_t count) const {
    Lane& lane = chunk.lane;
    const Lane::Scope scope{lane};
    const SeededReads part = seeded.device.subset(first, count);
    const std::int64_t anchor_count =
        seeded.anchor_offsets[first + count] - seeded.anchor_offsets[first];
    const auto chain_offsets = lane.output<std::int64_t>(count + 1);
    const auto status = lane.output<std::int32_t>(count);
    const auto offsets = lane.temporary<std::int64_t>(count + 1);
    const auto anchors = lane.temporary<Anchor>(anchor_count);
    const auto chains = lane.temporary<Chain>(anchor_count / options_.chain.min_anchors);
    lane.enqueue(
        MakeAnchors{reference_.index(), part, reference_.pairs(), offsets, anchors, status.device});
    lane.run(ChainAnchors{options_.sketch.k, options_.chain, part.reads, offsets, anchors,
                          chain_offsets.device, chains, status.device});
    const auto device_summaries = lane.temporary<ChainSummary>(chain_offsets.host[count]);
    lane.run(SummarizeChains{{part, anchors.data(), chains.subspan(0, device_summaries.size()),
                              device_summaries.data()}});

    const std::vector<ChainSummary> summaries = fetch(lane, device_summaries);
    const std::vector<Anchor> kept = fetch(lane, options_.keep_anchors ? anchors : Span<Anchor>{});
    std::vector<ChainedRead> chained(count);
    for (std::int64_t read = 0; read < count; ++read) {
      const std::int64_t begin = chain_offsets.host[read];
      ChainedRead& own = chained[read];
      own = {chunk.entries[first + read],
             seeded.summaries[first + read],
             {summaries.data() + begin, chain_offsets.host[read + 1] - begin},
             kept.data()};
      if (status.host[read] != kChainTie) continue;
      own.seeds =
          fetch(lane, part.seeds.subspan(seeded.seed_offsets[first + read], own.summary.count));
      own.anchors = fetch(lane, anchors.subspan(own.chains[0].first, own.chains[0].count));
    }
    finish(chained);
    return std::count(status.host.begin(), status.host.end(), kChainTie);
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

  int threads_;
  std::size_t budget_;
  const Reference& reference_;
  const MapOptions& options_;
  Span<const NamedSequence> reads_;
  Span<MappedRead> results_;
  std::vector<bool> is_put_off_;  // For each read: it has too many anchors to share a lane.
  std::atomic<std::int64_t> anchors_ = 0, tied_ = 0;
};

}  // namespace

MapCounts map_on_gpu(const Context& ctx, const Reference& reference,
                     Span<const NamedSequence> reads, Span<MappedRead> results,
                     std::size_t budget) {
  GpuJob job{ctx, reference, reads, results, budget};
  const BatchCounts routes = run_batch("map", ctx, job, reads.size(), budget);
  return {reads.size(), job.anchors(), job.tied(), routes.cpu};
}

}  // namespace gbio::detail::map
