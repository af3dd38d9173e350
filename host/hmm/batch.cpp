// The pair HMM from host memory, on the batch engine.
#include "host/runtime/batch.hpp"

#include <algorithm>
#include <array>

#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"
#include "kernels/common/rounding.hpp"
#include "kernels/hmm/forward.hpp"

namespace gbio {
namespace {

using detail::Staged;

constexpr std::string_view kPairHmmBatch = "pair_hmm_batch";
constexpr std::int64_t kPairsPerEntry = 1024;

// Places in the arrays of a chunk, or their sizes.
struct Extents {
  std::int64_t pairs = 0, reads = 0, read_bases = 0, haplotypes = 0, haplotype_bases = 0,
               models = 0;

  Extents operator+(const Extents& more) const {
    return {pairs + more.pairs,
            reads + more.reads,
            read_bases + more.read_bases,
            haplotypes + more.haplotypes,
            haplotype_bases + more.haplotype_bases,
            models + more.models};
  }
};

// Gives each index a place in a chunk's array, and the same one while it keeps coming.
class RecentPlaces {
 public:
  // Calls add(place) if the index needs a new one.
  std::int32_t of(std::int32_t index, std::int64_t& count, const auto& add) {
    Slot& slot = slots_[index % slots_.size()];
    if (slot.index != index) {
      slot = {index, static_cast<std::int32_t>(count)};
      add(count++);
    }
    return slot.place;
  }

 private:
  struct Slot {
    std::int32_t index = -1, place = 0;
  };
  std::array<Slot, 64> slots_;
};

struct Arrays {
  Staged<HmmPair> pairs;
  Staged<TextRange> reads, haplotypes;
  Staged<char> read_bases, qualities, haplotype_bases;
  Staged<HmmRates> rates;
  Staged<HmmModel> models;
};

struct HmmJob final : detail::BatchJob {
  HmmInput input;
  HmmResults results;
  std::vector<Extents> sizes;

  Span<const HmmPair> pairs_of(std::int64_t entry) const {
    const std::int64_t first = entry * kPairsPerEntry;
    return input.pairs.subspan(first, std::min(kPairsPerEntry, input.pairs.size() - first));
  }

  // Packs an entry from `at` on, or only counts without `arrays`. Returns where it ends.
  Extents pack(std::int64_t entry, Extents at, const Arrays* arrays) const {
    const auto copy = [](auto from, TextRange range, auto to, std::int64_t offset) {
      if (!from.empty())
        std::copy_n(from.data() + range.offset, range.length, to.host.data() + offset);
    };
    RecentPlaces reads, haplotypes, models;
    for (const HmmPair& pair : pairs_of(entry)) {
      const auto add_read = [&](std::int64_t place) {
        const TextRange range = input.reads.ranges[pair.read];
        if (arrays != nullptr) {
          arrays->reads.host[place] = {at.read_bases, range.length};
          copy(input.reads.text, range, arrays->read_bases, at.read_bases);
          copy(input.qualities, range, arrays->qualities, at.read_bases);
        }
        at.read_bases += range.length;
      };
      const auto add_haplotype = [&](std::int64_t place) {
        const TextRange range = input.haplotypes.ranges[pair.haplotype];
        if (arrays != nullptr) {
          arrays->haplotypes.host[place] = {at.haplotype_bases, range.length};
          copy(input.haplotypes.text, range, arrays->haplotype_bases, at.haplotype_bases);
          copy(input.rates, range, arrays->rates, at.haplotype_bases);
        }
        at.haplotype_bases += range.length;
      };
      const auto add_model = [&](std::int64_t place) {
        if (arrays != nullptr) arrays->models.host[place] = input.models[pair.model];
      };
      const HmmPair packed{reads.of(pair.read, at.reads, add_read),
                           haplotypes.of(pair.haplotype, at.haplotypes, add_haplotype),
                           models.of(pair.model, at.models, add_model)};
      if (arrays != nullptr) arrays->pairs.host[at.pairs] = packed;
      ++at.pairs;
    }
    return at;
  }

  detail::EntrySize measure(std::int64_t entry) override {
    for (const HmmPair& pair : pairs_of(entry)) {
      if (detail::hmm::is_valid(input, pair)) continue;
      detail::refuse(
          kPairHmmBatch, "pairs[", &pair - input.pairs.data(),
          "] names a sequence or model that is missing, an empty haplotype, or a sequence of over ",
          kHmmMaxLength, " bases");
    }
    const Extents size = sizes[entry] = pack(entry, {}, nullptr);
    const std::size_t bytes = (sizeof(HmmPair) + sizeof(float)) * size.pairs +
                              sizeof(TextRange) * (size.reads + size.haplotypes) +
                              2 * size.read_bases + (1 + sizeof(HmmRates)) * size.haplotype_bases +
                              sizeof(HmmModel) * size.models;
    return {static_cast<std::int64_t>(bytes), bytes, sizeof(std::int32_t) * size.pairs};
  }

  bool keeps_order() const override { return true; }

  void run(detail::Chunk& chunk) override {
    std::vector<Extents> starts(1);
    for (const std::int64_t entry : chunk.entries) starts.push_back(starts.back() + sizes[entry]);
    const Extents all = starts.back();
    detail::Lane& lane = chunk.lane;
    const Arrays arrays{lane.input<HmmPair>(all.pairs),
                        lane.input<TextRange>(all.reads),
                        lane.input<TextRange>(all.haplotypes),
                        lane.input<char>(all.read_bases),
                        lane.input<char>(input.qualities.empty() ? 0 : all.read_bases),
                        lane.input<char>(all.haplotype_bases),
                        lane.input<HmmRates>(all.haplotype_bases),
                        lane.input<HmmModel>(all.models)};
    const auto likelihoods = lane.output<float>(all.pairs);
    const auto statuses = lane.temporary<std::int32_t>(all.pairs);
    chunk.for_each(
        [&](std::int64_t place, std::int64_t entry) { pack(entry, starts[place], &arrays); });
    lane.run(PairHmm{{{arrays.read_bases.device, arrays.reads.device},
                      arrays.qualities.device,
                      {arrays.haplotype_bases.device, arrays.haplotypes.device},
                      arrays.rates.device,
                      arrays.models.device,
                      arrays.pairs.device},
                     likelihoods.device,
                     statuses});
    chunk.for_each([&](std::int64_t place, std::int64_t entry) {
      std::copy_n(&likelihoods.host[starts[place].pairs], sizes[entry].pairs,
                  &results.log_likelihoods[entry * kPairsPerEntry]);
    });
  }

  void run_on_cpu(const Context& cpu, detail::Entries entries) override {
    const Context one_thread{Device::cpu(1)};
    detail::parallel_for(cpu.device().threads(), entries.size(), [&](int, std::int64_t place) {
      HmmInput part = input;
      part.pairs = pairs_of(entries[place]);
      std::array<std::int32_t, kPairsPerEntry> statuses;
      pair_hmm(one_thread, part,
               {&results.log_likelihoods[entries[place] * kPairsPerEntry], part.pairs.size()},
               {statuses.data(), part.pairs.size()});
    });
    for (const std::int64_t entry : entries) results.on_cpu += pairs_of(entry).size();
  }
};

}  // namespace

HmmResults pair_hmm_batch(const Context& ctx, const HmmInput& input, std::size_t memory_budget) {
  HmmInput without_pairs = input;
  without_pairs.pairs = {};
  PairHmm{without_pairs, {}, {}}.validate();
  detail::Check{kPairHmmBatch}.array("pairs", input.pairs);
  HmmJob job;
  job.input = input;
  job.results.log_likelihoods.resize(input.pairs.size());
  job.sizes.resize(detail::divide_up(input.pairs.size(), kPairsPerEntry));
  if (ctx.backend() == Backend::cpu) {
    // The engine measures nothing for the CPU, and that is where pairs are checked.
    detail::parallel_for(ctx.device().threads(), std::ssize(job.sizes),
                         [&](int, std::int64_t entry) { job.measure(entry); });
  }
  detail::run_batch(kPairHmmBatch, ctx, job, std::ssize(job.sizes), memory_budget);
  return std::move(job.results);
}

}  // namespace gbio
