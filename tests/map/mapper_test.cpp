#include <gmock/gmock.h>

#include <future>

#include "tests/map/inputs.hpp"
#include "tests/map/minimap2.hpp"

namespace gbio::test {
namespace {

void expect_minimap2s_paf(const Mapper& mapper, Span<const NamedSequence> targets,
                          Span<const NamedSequence> reads, const MapOptions& options) {
  const Minimap2 theirs{targets, options};
  EXPECT_EQ(mapper.options().cutoff, theirs.cutoff());
  const std::vector<MappedRead> results = mapper.map(reads);
  std::size_t mappings = 0;
  for (std::int64_t read = 0; read < reads.size(); ++read) {
    std::string text;
    mapper.append_paf(reads[read], results[read], text, true);
    ASSERT_EQ(text, theirs.paf(reads[read]));
    mappings += results[read].mappings.size();
  }
  EXPECT_GT(mappings, 0);
}

// Refuses device memory beyond a limit for each allocation.
class SmallCard : public Allocator {
 public:
  explicit SmallCard(std::size_t most) : most_(most) {}

  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    if (memory == Memory::device && bytes > most_) throw OutOfMemory("a small card", bytes);
    return real_->allocate(bytes, memory, stream);
  }
  void deallocate(void* pointer, std::size_t bytes, Memory memory,
                  Stream stream) noexcept override {
    real_->deallocate(pointer, bytes, memory, stream);
  }

 private:
  std::size_t most_;
  std::shared_ptr<Allocator> real_ = default_allocator(Backend::gpu);
};

class Mappers : public MapTest {
 protected:
  MappingInput input(std::uint64_t seed) const {
    return repeat_rich(seed, scaled(30'000, 200'000, 600'000), scaled(5, 40, 150),
                       scaled(1500, 5000, 8000));
  }
  void expect_minimap2s(const Sequences& targets, const Sequences& reads,
                        const MapOptions& options) {
    expect_minimap2s_paf({ctx(), targets.views(), options}, targets.views(), reads.views(),
                         options);
  }
};
GBIO_TEST_ON_ALL_BACKENDS(Mappers);

TEST_P(Mappers, PresetsGiveMinimap2sLinesInRepeats) {
  std::uint64_t seed = 10;
  for (const char* preset : {"map-ont", "map-hifi", "map-pb"}) {
    const MappingInput data = input(++seed);
    expect_minimap2s(data.targets, data.reads, MapOptions::preset(preset));
  }
}

TEST_P(Mappers, OtherOptionsDoToo) {
  const MappingInput data = input(20);
  expect_minimap2s(data.targets, data.reads,
                   {.sketch = {.k = 12, .w = 7},
                    .cutoff = 2,
                    .seed_spacing = 40,
                    .mask_level = 0.3F,
                    .secondary_ratio = 0.2F,
                    .max_secondaries = 30,
                    .seed = 5});
  expect_minimap2s(data.targets, data.reads,
                   {.chain = {.max_gap = 400, .band = 100, .long_band = 900},
                    .frequent_share = 0.02F,
                    .least_cutoff = 1,
                    .greatest_cutoff = 0,
                    .secondary_ratio = 0});
}

TEST_P(Mappers, AllPairsAreMinimap2s) {
  const MappingInput data =
      repeat_rich(30, scaled(3000, 30'000, 200'000), scaled(6, 60, 300), scaled(800, 3000, 5000));
  MapOptions options = MapOptions::preset("ava-ont");
  expect_minimap2s(data.reads, data.reads, options);
  options = MapOptions::preset("ava-pb");
  options.both_ways = true;
  expect_minimap2s(data.reads, data.reads, options);
}

TEST_P(Mappers, ReadsOfRunsAndOtherLettersGiveMinimap2sLines) {
  simulate::Random random{40, 0};
  const std::string target = awkward_bases(random, scaled(4000, 40'000, 40'000));
  Sequences targets, reads;
  targets.add("awkward", target);
  reads.add("empty", "");
  reads.add("one\xC3\xA9", "A");
  reads.add("dense", std::string(3000, 'T') + target.substr(100, 500));
  for (int read = 0; read < scaled(3, 40, 40); ++read) {
    reads.add("r\xFF", target.substr(random.below(std::ssize(target)), random.below(1500)));
  }
  expect_minimap2s(targets, reads, {.cutoff = 5, .seed_spacing = 100});
}

TEST_P(Mappers, KeptAnchorsAreThoseOfTheirMappings) {
  const MappingInput data = input(50);
  const Mapper mapper{ctx(), data.targets.views(), {.keep_anchors = true}};
  int checked = 0;
  for (const MappedRead& result : mapper.map(data.reads.views())) {
    for (const Mapping& mapping : result.mappings) {
      const Anchor& first = result.anchors.at(mapping.first_anchor);
      const Anchor& last = result.anchors.at(mapping.first_anchor + mapping.anchor_count - 1);
      EXPECT_EQ(first.target(), mapping.target);
      EXPECT_EQ(first.x() + 1 - first.span(), mapping.target_begin);
      EXPECT_EQ(last.x() + 1, mapping.target_end);
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

TEST_P(Mappers, CallsFromSeveralThreadsAreCounted) {
  const MappingInput data = repeat_rich(60, 6000, 3, 500);
  const Mapper mapper{ctx(), data.targets.views()};
  std::vector<std::future<void>> calls(10);
  for (auto& call : calls) {
    call = std::async(std::launch::async, [&] {
      expect_minimap2s_paf(mapper, data.targets.views(), data.reads.views(), {});
    });
  }
  calls.clear();
  EXPECT_EQ(mapper.counts().reads, 30);
}

TEST_P(Mappers, NothingMapsToNothing) {
  const std::vector<NamedSequence> reads{{"read", "ACGTTGCATGCATGCAACGTAGCTAGCTAGCATCGA"}};
  const Mapper mapper{ctx(), {}};
  EXPECT_TRUE(mapper.map({}).empty());
  EXPECT_TRUE(mapper.map(reads).at(0).mappings.empty());
  EXPECT_THAT(message_of([] { MapOptions::preset("sr"); }), testing::HasSubstr("preset sr"));
  EXPECT_THAT(message_of([&] {
                Mapper{ctx(), {}, {.mask_level = 2}};
              }),
              testing::HasSubstr("mask_level is 2"));
}

class GpuMappers : public MapTest {};
GBIO_TEST_ON_GPU(GpuMappers);

TEST_P(GpuMappers, ASmallBudgetCutsBatchesAndLeavesLargeReadsToTheHost) {
  MappingInput data = repeat_rich(70, 30'000, 12, 600);
  data.reads.add("long", std::string{data.targets.views()[0].bases});
  const MapOptions options{.device_budget = 8 * 150'000};
  const Mapper mapper{ctx(), data.targets.views(), options};
  expect_minimap2s_paf(mapper, data.targets.views(), data.reads.views(), options);
  EXPECT_GE(mapper.counts().large_reads, 1);
  EXPECT_LE(mapper.counts().large_reads, 6);
}

TEST_P(GpuMappers, AnIndexThatDoesNotFitIsReadFromTheHost) {
  const MappingInput data = repeat_rich(80, 300'000, 4, 600);
  for (const std::size_t most : {600'000, 300'000}) {
    const Context small{ctx().device(), {.allocator = std::make_shared<SmallCard>(most)}};
    const Mapper mapper{small, data.targets.views()};
    EXPECT_EQ(mapper.index_is_on_host(), most == 300'000);
    expect_minimap2s_paf(mapper, data.targets.views(), data.reads.views(), {});
    EXPECT_LT(mapper.counts().large_reads, 4);
  }
}

}  // namespace
}  // namespace gbio::test
