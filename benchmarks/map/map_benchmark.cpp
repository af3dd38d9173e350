// Each routine of mapping, on simulated reads of 10 kb with the options of map-ont. A case runs the
// routines before its own once, to get its input.

#include "benchmarks/support/harness.hpp"
#include "gbio/map.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"
#include "host/simulate/repeats.hpp"

namespace gbio::bench {
namespace {

constexpr std::int64_t kReadLength = 10'000;

class Stages {
 public:
  Stages(const Shape& shape, Workload& work) : routine_(shape.routine()), work_(work) {
    simulate::Random random{1, 0};
    genome_ = simulate::random_bases(random, std::max(shape.integer("genome"), kReadLength));
    if (shape.integer("repeats") != 0) simulate::add_repeats(random, genome_);
    reads_.resize(shape.integer("reads"));
    const double error = std::min(0.01 * static_cast<double>(shape.integer("error")), 0.5);
    detail::parallel_for(Device::cpu().threads(), std::ssize(reads_), [&](int, std::int64_t read) {
      simulate::Random own{2, static_cast<std::uint64_t>(read)};
      const std::string bases = genome_.substr(own.below(std::ssize(genome_)), kReadLength);
      reads_[read] = simulate::add_noise(own, bases, error).bases;
      if (own.chance(0.5)) reads_[read] = simulate::reverse_complement_of(reads_[read]);
    });
  }

  void run() {
    const Sketch targets = sketch({genome_}, "");
    const std::int64_t rows = targets.minimizers.size();
    const int bits = MinimizerIndex::directory_bits_for(rows, options_.sketch.k);
    const MinimizerIndex index{options_.sketch.k, bits, array<KmerPlace>(rows),
                               array<std::uint64_t>(rows), array<std::uint32_t>((1 << bits) + 1)};
    if (reach("build_index", BuildIndex{targets.minimizers, index}, rows, index.places)) return;

    const Sketch reads = sketch(reads_, "find_minimizers");
    if (work_.routine) return;
    const std::int64_t count = std::ssize(reads_);
    const auto seeds = array<Seed>(reads.minimizers.size());
    const auto summaries = array<ReadSeeds>(count);
    const auto status = array<std::int32_t>(count);
    const std::vector<NamedSequence> named{{"genome", genome_}};
    const SeedOptions seeding{Mapper{work_.ctx(), named}.options().cutoff};
    const FindSeeds find{index,   reads.infos, reads.offsets, reads.minimizers,
                         seeding, seeds,       summaries,     status};
    if (reach("find_seeds", find, seeds.size(), summaries)) return;

    const SeededReads seeded{reads.infos, reads.offsets, seeds, summaries};
    auto& offsets = work_.keep(Buffer<std::int64_t>{work_.ctx(), count + 1});
    MakeAnchors{index, seeded, {}, offsets, {}, status}.run(work_.ctx());
    const auto anchors = array<Anchor>(offsets.to_host().back());
    if (reach("make_anchors", MakeAnchors{index, seeded, {}, offsets, anchors, status},
              anchors.size(), anchors)) {
      return;
    }

    const auto chain_offsets = array<std::int64_t>(count + 1);
    const ChainAnchors chain{options_.sketch.k,
                             options_.chain,
                             reads.infos,
                             offsets,
                             anchors,
                             chain_offsets,
                             array<Chain>(anchors.size() / options_.chain.min_anchors),
                             status};
    work_.consumes(reinterpret_cast<std::uint64_t*>(anchors.data()), 2 * anchors.size());
    if (!reach("chain_anchors", chain, anchors.size(), chain_offsets)) {
      detail::refuse(routine_, "it is no routine of mapping");
    }
  }

 private:
  struct Sketch {
    Span<const SequenceInfo> infos;
    Span<const std::int64_t> offsets;
    Span<const Minimizer> minimizers;
  };

  template <class T>
  Span<T> array(std::int64_t count) {
    return work_.keep(Buffer<T>{work_.ctx(), count});
  }
  template <class T>
  Span<const T> upload(Span<const T> values) {
    return work_.keep(Buffer<T>{work_.ctx(), values});
  }

  // Makes `call` the case if it has the case's name, and otherwise runs it.
  template <class Call, class T>
  bool reach(std::string_view name, const Call& call, std::int64_t items, Span<T> output) {
    if (name != routine_) {
      call.run(work_.ctx());
      return false;
    }
    work_.routine = std::make_unique<Call>(call);
    work_.items = static_cast<double>(items);
    work_.outputs.emplace_back(reinterpret_cast<std::uint64_t*>(output.data()),
                               output.size() * sizeof(T) / 8);
    return true;
  }

  Sketch sketch(const std::vector<std::string>& sequences, std::string_view name) {
    std::string text;
    std::vector<TextRange> ranges;
    std::vector<SequenceInfo> infos;
    for (const std::string& bases : sequences) {
      ranges.push_back({std::ssize(text), std::ssize(bases)});
      infos.push_back({static_cast<std::int32_t>(bases.size())});
      text += bases;
    }
    const SequenceBatch batch{upload<char>(text), upload<TextRange>(ranges)};
    auto& offsets = work_.keep(Buffer<std::int64_t>{work_.ctx(), batch.size() + 1});
    const auto status = array<std::int32_t>(batch.size());
    FindMinimizers{batch, options_.sketch, offsets, {}, status}.run(work_.ctx());
    const auto minimizers = array<Minimizer>(offsets.to_host().back());
    reach(name, FindMinimizers{batch, options_.sketch, offsets, minimizers, status},
          std::ssize(text), minimizers);
    return {upload<SequenceInfo>(infos), offsets, minimizers};
  }

  const MapOptions options_;
  std::string routine_;
  Workload& work_;
  std::string genome_;
  std::vector<std::string> reads_;
};

std::string random_shape(std::mt19937_64& random) {
  constexpr const char* kRoutines[] = {"build_index", "find_minimizers", "find_seeds",
                                       "make_anchors", "chain_anchors"};
  return detail::concat(kRoutines[random() % std::size(kRoutines)],
                        "/genome:", random_size(random, 1 << 20, 1 << 25),
                        "/repeats:", random() % 2, "/error:", random_size(random, 1, 10),
                        "/reads:", random_size(random, 1000, 16'000));
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv,
             {"ROUTINE/genome:BASES/repeats:0|1/error:PERCENT/reads:N",
              {"build_index/genome:64M/repeats:0/error:8/reads:1",
               "find_minimizers/genome:64M/repeats:0/error:8/reads:16K",
               "find_seeds/genome:64M/repeats:0/error:8/reads:16K",
               "make_anchors/genome:64M/repeats:0/error:8/reads:16K",
               "chain_anchors/genome:64M/repeats:0/error:8/reads:16K",
               "chain_anchors/genome:16M/repeats:1/error:2/reads:16K"},
              [](const Shape& shape, Workload& work) {
                Stages{shape, work}.run();
              },
              random_shape});
}
