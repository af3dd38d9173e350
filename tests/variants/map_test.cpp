// The kernels for mapping.
#include "gbio/map.hpp"

#include "host/simulate/repeats.hpp"
#include "tests/variants/sweep.hpp"

namespace gbio::test {
namespace {

// Three noisy reads of a genome with repeats, taken through each routine on the CPU.
struct MapStages {
  static constexpr int kReads = 3, kK = 15, kBits = 8;

  MapStages() {
    const Context cpu{Device::cpu(1)};
    simulate::Random random{1, 0};
    genome = simulate::random_bases(random, 6000);
    simulate::add_repeats(random, genome);
    for (int read = 0; read < kReads; ++read) {
      const std::string bases =
          simulate::add_noise(random, genome.substr(2000 * read, 1500), 0.02).bases;
      ranges.push_back({std::ssize(text), std::ssize(bases)});
      infos.push_back({static_cast<int>(bases.size())});
      text.insert(text.end(), bases.begin(), bases.end());
    }
    FindMinimizers{{text, ranges}, {}, offsets, minimizers, status}.run(cpu);
    minimizers.resize(offsets.back());
    places.resize(minimizers.size());
    keys.resize(minimizers.size());
    seeds.resize(minimizers.size());
    const MinimizerIndex index{kK, kBits, places, keys, directory};
    BuildIndex{minimizers, index}.run(cpu);
    FindSeeds{index, infos, offsets, minimizers, {}, seeds, summaries, status}.run(cpu);
    MakeAnchors{index, {infos, offsets, seeds, summaries}, {}, anchor_offsets, anchors, status}.run(
        cpu);
    anchors.resize(anchor_offsets.back());
  }

  MinimizerIndex index(Operands& o) const {
    return {kK, kBits, o.add(places), o.add(keys), o.add(directory)};
  }

  std::string genome;
  std::vector<char> text;
  std::vector<TextRange> ranges;
  std::vector<SequenceInfo> infos;
  std::vector<std::int32_t> status = std::vector<std::int32_t>(kReads);
  std::vector<std::int64_t> offsets = std::vector<std::int64_t>(kReads + 1),
                            anchor_offsets = offsets;
  std::vector<Minimizer> minimizers = std::vector<Minimizer>(5000);
  std::vector<KmerPlace> places;
  std::vector<std::uint64_t> keys;
  std::vector<std::uint32_t> directory = std::vector<std::uint32_t>((1 << kBits) + 1);
  std::vector<Seed> seeds;
  std::vector<ReadSeeds> summaries = std::vector<ReadSeeds>(kReads);
  std::vector<Anchor> anchors = std::vector<Anchor>(50'000);
};

template <class T>
std::vector<T> blank_like(const std::vector<T>& values) {
  return std::vector<T>(values.size());
}

TEST_P(Variants, OfSeeding) {
  const MapStages s;
  sweep([&](Operands& o) {
    return std::make_unique<FindMinimizers>(SequenceBatch{o.add(s.text), o.add(s.ranges)},
                                            SketchOptions{}, o.add(blank_like(s.offsets)),
                                            o.add(blank_like(s.minimizers)), o.add(s.status));
  });
  sweep([&](Operands& o) {
    const MinimizerIndex index{s.kK, s.kBits, o.add(blank_like(s.places)),
                               o.add(blank_like(s.keys)), o.add(blank_like(s.directory))};
    return std::make_unique<BuildIndex>(o.add(s.minimizers), index,
                                        o.add(std::vector<std::uint32_t>(4)));
  });
  sweep([&](Operands& o) {
    const SeededReads seeded{o.add(s.infos), o.add(s.offsets), o.add(s.seeds), o.add(s.summaries)};
    return std::make_unique<MakeAnchors>(s.index(o), seeded, AllPairs{seeded.reads},
                                         o.add(blank_like(s.offsets)), o.add(blank_like(s.anchors)),
                                         o.add(s.status));
  });
}

// What a routine leaves beyond a read's seeds or chained anchors differs between back ends, so
// these run in a mapper.
TEST_P(Variants, OfMapping) {
  const MapStages s;
  const std::vector<NamedSequence> targets{{"genome", s.genome}, {"copy", s.genome}};
  const NamedSequence read{"read", {s.text.data(), s.text.size()}};
  const auto paf_on = [&](const Context& where) {
    const Mapper mapper{where, targets, {.cutoff = 2}};
    std::string text;
    mapper.append_paf(read, mapper.map({&read, 1})[0], text);
    return text;
  };
  const std::string expected = paf_on(Context{Device::cpu(1)});
  EXPECT_FALSE(expected.empty());
  EXPECT_EQ(paf_on(ctx()), expected);
}

}  // namespace
}  // namespace gbio::test
