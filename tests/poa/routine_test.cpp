// The routine on device views, every launch shape of the kernel, and PoaBatch.

#include <future>

#include "gbio/buffer.hpp"
#include "gbio/poa_routine.hpp"
#include "tests/poa/compare.hpp"
#include "tests/poa/random_windows.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Windows as ragged arrays on the host, which a test may spoil.
struct Ragged {
  std::vector<std::int64_t> windows{0};
  std::vector<std::int64_t> sequences{0};
  std::vector<std::int64_t> slots{0};
  std::vector<char> bases;
  std::vector<std::uint32_t> weights;
  std::vector<PoaSpan> spans;
  std::vector<TextRange> ranges;  // If there are any, they are given instead of `sequences`.

  Ragged(const std::vector<PoaWindow>& given, std::int64_t slot) {
    for (const PoaWindow& window : given) {
      for (const PoaSequence& sequence : window) add(sequence);
      windows.push_back(std::ssize(spans));
      slots.push_back(slots.back() + slot);
    }
  }

  void add(const PoaSequence& sequence) {
    for (int at = 0; at < std::ssize(sequence.bases); ++at) {
      bases.push_back(sequence.bases[at]);
      weights.push_back(sequence.qualities.empty() ? sequence.weight : sequence.qualities[at] - 33);
      if (!sequence.weights.empty()) weights.back() = sequence.weights[at];
    }
    sequences.push_back(std::ssize(bases));
    spans.push_back(sequence.span);
  }
};

class PoaRoutine : public BackendTest {
 protected:
  std::vector<PoaResult> run(const Ragged& given, const PoaOptions& options = {},
                             const PoaLimits& limits = {}) {
    const Buffer<std::int64_t> windows{ctx(), given.windows};
    const Buffer<std::int64_t> sequences{ctx(), given.sequences};
    const Buffer<std::int64_t> slots{ctx(), given.slots};
    const Buffer<char> bases{ctx(), given.bases};
    const Buffer<std::uint32_t> weights{ctx(), given.weights};
    const Buffer<PoaSpan> spans{ctx(), given.spans};
    Buffer<char> consensus{ctx(), std::vector<char>(given.slots.back(), '.')};
    Buffer<std::uint32_t> coverage{ctx(), std::vector<std::uint32_t>(given.slots.back())};
    Buffer<PoaOutcome> outcomes{ctx(), windows.size() - 1};
    const Buffer<TextRange> ranges{ctx(), given.ranges};
    PoaInput input{windows, sequences, bases, {}, weights, spans};
    if (ranges.size() > 0) input = {windows, sequences, {}, {}, weights, spans, {bases, ranges}};
    const Poa routine{input, {slots, consensus, outcomes, coverage}, options, limits};
    scratch_bytes_ = routine.scratch_bytes(ctx());
    routine.run(ctx());

    const std::vector<char> text = consensus.to_host();
    text_.assign(text.begin(), text.end());
    const std::vector<std::uint32_t> counts = coverage.to_host();
    std::vector<PoaResult> results;
    for (const PoaOutcome& outcome : outcomes.to_host()) {
      const std::int64_t slot = given.slots[results.size()];
      PoaResult& result = results.emplace_back(PoaResult{.status = outcome.status,
                                                         .sequences_used = outcome.sequences_used,
                                                         .cells = outcome.cells});
      if (outcome.status != PoaStatus::ok) continue;
      result.consensus = text_.substr(slot, outcome.length);
      result.coverage.assign(counts.begin() + slot, counts.begin() + slot + outcome.length);
    }
    return results;
  }

  static std::vector<PoaStatus> statuses(const std::vector<PoaResult>& results) {
    std::vector<PoaStatus> all(results.size());
    std::ranges::transform(results, all.begin(), &PoaResult::status);
    return all;
  }

  std::size_t scratch_bytes_ = 0;
  std::string text_;
};
GBIO_TEST_ON_ALL_BACKENDS(PoaRoutine);

const PoaWindow kSmall = {{"AAGAA"}, {"AACAA"}, {"AACAA"}};

TEST_P(PoaRoutine, MatchesSpoaWithinLittleScratchMemory) {
  const WindowSet set = random_windows(7, 40, {100, 8});
  const PoaOptions options{.trim = true, .max_depth = 6};
  const auto results = run({set.windows, 400}, options, {100, 800, 3 << 20});
  EXPECT_LE(scratch_bytes_, 3U << 20);
  SpoaReference spoa(options);
  for (std::size_t i = 0; i < results.size(); ++i) {
    expect_same_consensus(results[i], spoa.solve(set.windows[i]));
  }
}

TEST_P(PoaRoutine, MarksMalformedWindowsAndFinishesTheOthers) {
  Ragged given({6, kSmall}, 5);
  given.spans[4] = {3, 9};
  given.weights[31] = kPoaMaxWeight + 1;
  given.sequences[10] = -4;
  given.windows[6] = 99;
  using enum PoaStatus;
  EXPECT_THAT(statuses(run(given)),
              ElementsAre(ok, invalid_input, invalid_input, invalid_input, ok, invalid_input));
  EXPECT_EQ(text_, "AACAA...............AACAA.....");
}

TEST_P(PoaRoutine, TakesSequencesFromAnywhereInAText) {
  Ragged given({{{"TTAACAAGAA"}}}, 0);
  given.weights[7] = 9;
  const TextRange c{2, 5}, g{5, 5};
  given.ranges = {g, c, {10, 0}, c, c, g, g, {6, 5}, {-1, 2}, {1, INT64_MAX}, {3, -1}};
  given.spans.resize(given.ranges.size());
  given.windows = {0, 4, 7, 8, 9, 10, 11};
  given.slots = {0, 5, 10, 11, 12, 13, 14};
  EXPECT_THAT(message_of([&] { run(given); }), HasSubstr("sequence_offsets is given too"));
  given.sequences.clear();
  using enum PoaStatus;
  EXPECT_THAT(statuses(run(given)),
              ElementsAre(ok, ok, invalid_input, invalid_input, invalid_input, invalid_input));
  EXPECT_EQ(text_, "AAGAAAAGAA....");
  given.weights[7] = 1;
  run(given);
  EXPECT_EQ(text_, "AACAAAAGAA....");
}

TEST_P(PoaRoutine, TakesASpanUpToTheEndOfTheBackbone) {
  Ragged given({2, kSmall}, 5);
  given.spans[1] = {0, 5};
  given.spans[4] = {0, 6};
  EXPECT_THAT(statuses(run(given)), ElementsAre(PoaStatus::ok, PoaStatus::invalid_input));
}

TEST_P(PoaRoutine, WritesNothingPastASlot) {
  Ragged given({2, kSmall}, 6);
  given.slots[1] = 3;
  EXPECT_THAT(statuses(run(given)), ElementsAre(PoaStatus::output_too_small, PoaStatus::ok));
  EXPECT_EQ(text_, "AACAACAA....");
}

TEST_P(PoaRoutine, GivesAStatusToAWindowBeyondItsLimits) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no such limits";
  const Ragged given({{{"AAGAAA"}}, {{"AAAAA"}, {"CCCCC"}, {"GGGGG"}}, kSmall}, 6);
  EXPECT_THAT(statuses(run(given, {}, {5, 8})),
              ElementsAre(PoaStatus::too_large, PoaStatus::too_large, PoaStatus::ok));
  EXPECT_THAT(message_of([&] {
                run(given, {}, {5, 8, 100});
              }),
              HasSubstr("limits.max_scratch_bytes is 100"));
}

TEST_P(PoaRoutine, NamesTheArgumentThatIsWrong) {
  const Ragged good({kSmall}, 5);
  const auto refusal = [&](const auto& spoil) {
    Ragged given = good;
    spoil(given);
    return message_of([&] { run(given); });
  };
  EXPECT_THAT(refusal([](Ragged& r) { r.weights.pop_back(); }), HasSubstr("input.weights has 14"));
  EXPECT_THAT(refusal([](Ragged& r) { r.spans.pop_back(); }), HasSubstr("input.spans has 2"));
  EXPECT_THAT(refusal([](Ragged& r) { r.slots.push_back(9); }), HasSubstr("output.offsets has 3"));
  EXPECT_THAT(refusal([](Ragged& r) { r.sequences.clear(); }), HasSubstr("sequence_offsets has 0"));
  EXPECT_THAT(message_of([&] { run(good, {.graph = true}); }), HasSubstr("options.graph"));
  EXPECT_THAT(message_of([&] { run(good, {}, {0}); }), HasSubstr("limits.max_length is 0"));
  EXPECT_THAT(message_of([&] { run(good, {}, {5, -1}); }), HasSubstr("limits.max_nodes is -1"));
}

TEST_P(PoaRoutine, TakesNoWindows) { EXPECT_TRUE(run({{}, 0}).empty()); }

class PoaLaunches : public BackendTest {};
GBIO_TEST_ON_GPU(PoaLaunches);

// The least shared memory and the narrowest band make the rare paths common.
TEST_P(PoaLaunches, AgreeWithTheCpuForAnyParameters) {
  const int rounds = count_from_environment("GBIO_POA_LAUNCH_ROUNDS", is_emulated() ? 9 : 54);
  PoaCounts routes;
  for (int seed = 0; seed < rounds && !HasFailure(); ++seed) {
    const Params params{{"warps", std::array{1, 2, 3, 8}[seed % 4]},
                        {"teams", seed % 8 == 0 ? 5 : 1},
                        {"ring_bytes", seed % 5 < 3 ? 3584 : 6400},
                        {"band_lanes", 2 << seed % 7 % 3}};
    SCOPED_TRACE(std::to_string(seed) + ": " + params.text());
    ctx().set_override("poa", params);
    const PoaOptions options{.scores = random_scores(seed, static_cast<Gaps>(seed % 3)),
                             .mode = static_cast<PoaMode>(seed / 3 % 3),
                             .graph = true};
    const WindowSet set = random_windows(seed, is_emulated() ? 6 : 40, {1500, 6});
    expect_same_as_cpu(ctx(), set.windows, options, routes);
    expect_same_as_cpu(ctx(), noisy_group(seed, 150 + seed * 97 % 1300, 4, 15).windows, options,
                       routes);
  }
  expect_mostly_on_gpu(routes);
}

// The copies differ from the host's texts here, to show which of them a window was read from.
TEST_P(PoaLaunches, ReadTheUploadedCopyOfWindowsThatLieInIt) {
  const std::string bases = "AAGAAAACAA", qualities(10, '5');
  const Buffer<char> device_bases{ctx(), Span<const char>{std::string{"TTGTTTTCTT"}}};
  const Buffer<char> device_qualities{ctx(), Span<const char>{std::string{"~~~~~\"\"\"\"\""}}};
  const auto at = [&](int offset, bool has_qualities) {
    return PoaSequence{std::string_view{bases}.substr(offset, 5),
                       std::string_view{qualities}.substr(offset, has_qualities ? 5 : 0)};
  };
  const auto solve = [&](const PoaWindow& window, const UploadedText& weights, bool graph = false) {
    return poa_consensus_uploaded(ctx(), {&window, 1}, {bases, device_bases.data()}, weights,
                                  {.graph = graph})
        .at(0)
        .consensus;
  };
  const UploadedText weights{qualities, device_qualities.data()};
  const PoaWindow bare{at(0, false), at(5, false), at(5, false)};
  const PoaWindow weighted{at(0, true), at(5, true), at(5, true)};
  EXPECT_EQ(solve(bare, {}), "TTCTT");
  EXPECT_EQ(solve(weighted, weights), "TTGTT");
  EXPECT_EQ(solve(bare, weights), "AACAA");
  EXPECT_EQ(solve(weighted, {}), "AACAA");
  EXPECT_EQ(solve(bare, {}, true), "AACAA");
  EXPECT_EQ(solve({at(0, false), at(5, false), {"AACAA"}}, {}), "AACAA");
}

TEST_P(PoaLaunches, GiveMoreRoomToAGraphThatOutgrowsItsOwn) {
  WindowSet set;
  PoaWindow& window = set.windows.emplace_back();
  for (char base = 'A'; base < 'A' + 40; ++base)
    window.push_back({set.keep(std::string(30, base))});
  EXPECT_EQ(poa_consensus(ctx(), set.windows).at(0).route, PoaRoute::gpu_retry);
  expect_same_as_spoa(ctx(), set.windows, {});
}

// A row lists up to eight predecessors within 255 rows for the traceback.
TEST_P(PoaLaunches, TraceBackThroughManyAndDistantPredecessors) {
  WindowSet set = noisy_group(3, 420, 1, 0);
  const std::string backbone{set.windows[0][0].bases};
  const auto add_with_deletion = [&](int begin, int end, int first) {
    const std::string bases = backbone.substr(first, begin - first) + backbone.substr(end);
    set.windows[0].push_back({.bases = set.keep(bases), .span = {first, 420}});
  };
  for (const int first : {0, 0, 60}) {
    for (int length = 7; length < 100; length += 7) add_with_deletion(380 - length, 380, first);
    for (const int length : {253, 254, 255, 256}) add_with_deletion(340 - length, 340, first);
    if (first == 0) add_with_deletion(40, 340, first);
  }
  expect_same_as_spoa(ctx(), set.windows, {.scores = {5, -4, -20, -1}, .graph = true});
}

// Walks from wrong guesses run beside the true path for a whole repeat, and never join it.
TEST_P(PoaLaunches, TraceBackThroughALongTandemRepeat) {
  WindowSet set;
  PoaWindow& window = set.windows.emplace_back();
  for (const int copies : {70, 66, 75, 70, 61}) {
    std::string bases = "GATTACA";
    for (int copy = 0; copy < copies; ++copy) bases += "CAGGT";
    window.push_back({set.keep(bases + "TTGACC")});
  }
  expect_same_as_spoa(ctx(), set.windows, {.graph = true});
}

TEST_P(PoaLaunches, FindTheExactPathOfSimilarLayersInABand) {
  for (int seed = 0; seed < 3; ++seed) {
    constexpr std::array kScores = {PoaScores{}, PoaScores{5, -4, -8, -6},
                                    PoaScores{5, -4, -8, -6, -10, -4}};
    const PoaOptions options{.scores = kScores[seed % 3], .graph = true, .banded = true};
    const WindowSet set = noisy_group(seed, is_emulated() ? 1200 : 5000, 4, 10);
    const auto results = poa_consensus(ctx(), set.windows, options);
    expect_same_results(results, poa_consensus(Context{Device::cpu()}, set.windows, options),
                        options);
    EXPECT_FALSE(results.at(0).touched_band_edge);
  }
}

TEST_P(PoaLaunches, FlagAndRealignALayerThatLeavesTheBand) {
  WindowSet set = noisy_group(1, 1100, 3, 2);
  PoaSequence& layer = set.windows[0][1];
  const std::string insertion{noisy_group(2, 700, 1, 0).windows[0][0].bases};
  layer = {set.keep(std::string{layer.bases}.insert(20, insertion))};
  const PoaOptions options{.graph = true, .banded = true};
  const PoaResult result = poa_consensus(ctx(), set.windows, options).at(0);
  EXPECT_TRUE(result.touched_band_edge);
  EXPECT_EQ(poa_msa(*result.graph, true), SpoaReference(options).solve(set.windows[0]).msa);
  EXPECT_THAT(message_of([&] {
                poa_consensus(ctx(), set.windows, {.mode = PoaMode::local, .banded = true});
              }),
              HasSubstr("only global mode has a band"));
  EXPECT_THAT(message_of([&] {
                poa_consensus(ctx(), set.windows, {.either_strand = true, .banded = true});
              }),
              HasSubstr("banded and either_strand"));
}

TEST_P(PoaLaunches, TakeFewerWarpsRatherThanDropADeepWindow) {
  const WindowSet longer = noisy_group(1, 2040, 3, 0);
  const WindowSet deeper = noisy_group(2, 1030, 60, 0);
  const std::vector<PoaWindow> windows = {longer.windows[0], deeper.windows[0]};
  const std::size_t alone = poa_consensus(ctx(), deeper.windows, {}, 1).at(0).bytes_needed;
  const auto results = poa_consensus(ctx(), windows, {}, alone + alone / 4);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    EXPECT_EQ(results.at(i).consensus, windows[i][0].bases) << to_string(results[i].status);
  }
}

class PoaBatches : public BackendTest {};
GBIO_TEST_ON_ALL_BACKENDS(PoaBatches);

TEST_P(PoaBatches, RunSideBySideAndAgain) {
  const auto work = [&](int seed) {
    const WindowSet set = random_windows(seed, 150, {60, 12});
    PoaBatch batch(ctx().device(), 1 << 20);
    SpoaReference spoa({});
    int rounds = 0;
    for (std::size_t added = 0, read = 0; read < set.windows.size(); ++rounds) {
      EXPECT_FALSE(batch.has_windows());
      while (added < set.windows.size() && batch.add_window(set.windows[added])) ++added;
      batch.generate();
      for (const PoaResult& result : batch.results()) {
        expect_same_consensus(result, spoa.solve(set.windows.at(read++)));
      }
      EXPECT_EQ(read, added);
      batch.reset();
    }
    EXPECT_GT(rounds, 1);
    return batch.id();
  };
  auto other = std::async(std::launch::async, work, 1);
  EXPECT_NE(work(2), other.get());
}

TEST_P(PoaBatches, CopyTheirWindows) {
  PoaBatch batch(ctx().device(), 1 << 20);
  std::string layer = "AACAA";
  ASSERT_TRUE(batch.add_window({{"AAGAA"}, {layer}, {layer}}));
  layer[2] = 'T';
  PoaBatch moved = std::move(batch);
  moved.generate();
  EXPECT_EQ(moved.results().at(0).consensus, "AACAA");
}

TEST_P(PoaBatches, RefuseCallsOutOfOrder) {
  EXPECT_THAT(message_of([&] { PoaBatch(ctx().device(), 0); }), HasSubstr("memory_budget is 0"));
  PoaBatch batch(ctx().device(), 1 << 20);
  EXPECT_THAT(message_of([&] { batch.results(); }), HasSubstr("generate has not been called"));
  EXPECT_THAT(message_of([&] { batch.add_window({}); }), HasSubstr("window 0 has no backbone"));
  batch.generate();
  EXPECT_TRUE(batch.results().empty());
  EXPECT_THAT(message_of([&] { batch.add_window(kSmall); }), HasSubstr("reset the batch first"));
}

}  // namespace
}  // namespace gbio::test
