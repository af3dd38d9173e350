// Skipping cells changes no alignment. Only layers of A, C, G and T skip any, so the same window in
// lower case takes whole matrices, which the other tests compare with spoa.

#include "host/poa/cpu/ranking.hpp"
#include "host/poa/cpu/skipper.hpp"
#include "host/runtime/parallel.hpp"
#include "kernels/poa/gate.hpp"
#include "kernels/poa/noise.hpp"
#include "tests/poa/compare.hpp"
#include "tests/poa/random_windows.hpp"

namespace gbio::test {
namespace {

// Any nine seeds in a row give each pair of a mode and a gap model.
PoaOptions skipping_options(int seed) {
  PoaOptions options{.scores = random_scores(seed, static_cast<Gaps>(seed % 3)),
                     .mode = static_cast<PoaMode>(seed / 3 % 3),
                     .plain = seed % 5 < 2,
                     .graph = true};
  if (seed % 3 == 0 && seed % 4 == 0) options.scores = {};
  if (seed % 3 == 2 && seed % 4 == 0) options.scores = {1, -19, -39, -3, -81, -1};
  return options;
}

WindowSet in_lower_case(const std::vector<PoaWindow>& windows) {
  WindowSet set;
  set.windows = windows;
  for (PoaWindow& window : set.windows) {
    for (PoaSequence& sequence : window) {
      std::string bases{sequence.bases};
      for (char& base : bases) base = static_cast<char>(base | 0x20);
      sequence.bases = set.keep(std::move(bases));
    }
  }
  return set;
}

// The nodes of the paths follow from every pair of every alignment.
void expect_whole_matrices(const Context& ctx, const Context& for_whole,
                           const std::vector<PoaWindow>& windows, const PoaOptions& options) {
  const auto found = poa_consensus(ctx, windows, options);
  auto expected = poa_consensus(for_whole, in_lower_case(windows).windows, options);
  for (PoaResult& result : expected) {
    for (char& base : result.consensus) base = static_cast<char>(base & ~0x20);
  }
  expect_same_results(found, expected, options);
  if (ctx.backend() == Backend::gpu) {
    EXPECT_EQ(PoaCounts{}.add(found).cpu, 0);
  }
}

class PoaSkipping : public BackendTest {
 protected:
  // Calls check(context, seed, windows) until there have been `total` windows. A round is too small
  // to keep all cores busy, so several run at once.
  template <class Check>
  void in_rounds(int total, int least_rounds, const Check& check) {
    const int first_seed = count_from_environment("GBIO_POA_FIRST_SEED", 0);
    // A larger round would crowd the GPU, which then skips no cells of such short windows.
    const int most = on_gpu() && !is_emulated() ? 4 * ctx().info().multiprocessors : 500;
    const int at_once = std::clamp(total / least_rounds, 1, std::min(most, 500));
    const int threads = is_emulated() ? 1 : Device::cpu().threads();
    std::vector<Context> contexts;
    contexts.reserve(threads);
    while (std::ssize(contexts) < threads) contexts.emplace_back(ctx().device().with_threads(1));
    detail::parallel_for(threads, total / at_once, [&](int thread, std::int64_t round) {
      if (HasFailure()) return;
      const int seed = first_seed + static_cast<int>(round);
      SCOPED_TRACE(seed);
      check(contexts[thread], seed, at_once);
    });
  }
};
GBIO_TEST_ON_ALL_BACKENDS(PoaSkipping);

TEST_P(PoaSkipping, ChangesNoAlignmentOfWindowsBuiltForTies) {
  const int usual = on_gpu() ? (is_emulated() ? 180 : 36000) : 3600;
  const int total = count_from_environment("GBIO_POA_TIED_WINDOWS", usual);
  const Context cpu{Device::cpu(1)};
  in_rounds(total, is_emulated() ? 90 : 180, [&](const Context& own, int seed, int count) {
    expect_whole_matrices(own, is_emulated() ? cpu : own,
                          tied_windows(seed, count, {160, 8}).windows, skipping_options(seed));
  });
}

// These have several scans, boxes of several tiles, and far predecessors.
TEST_P(PoaSkipping, ChangesNoAlignmentOfLongOrDeepWindows) {
  const int rounds = count_from_environment("GBIO_POA_LONG_ROUNDS", is_emulated() ? 9 : 36);
  const Context cpu{Device::cpu()};
  for (int seed = 0; seed < rounds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const WindowLimits limits = seed % 2 == 0 ? WindowLimits{is_emulated() ? 1500 : 4000, 4}
                                              : WindowLimits{300, is_emulated() ? 20 : 80};
    const int count = on_gpu() && !is_emulated() ? 40 : 1;
    expect_whole_matrices(ctx(), is_emulated() ? cpu : ctx(),
                          tied_windows(seed, count, limits).windows, skipping_options(seed));
  }
}

// Only the scalar engine of spoa 4.1.5 is a reference for convex gaps and semi-global mode.
TEST_P(PoaSkipping, MatchesSpoa) {
  const bool is_scalar = count_from_environment("GBIO_SPOA_IS_SCALAR", 0) != 0;
  const int total = count_from_environment("GBIO_POA_SPOA_WINDOWS", is_emulated() ? 36 : 1800);
  in_rounds(total, is_emulated() ? 9 : 90, [&](const Context& own, int seed, int count) {
    const PoaOptions options = skipping_options(seed);
    if (!is_scalar && (seed % 3 == 2 || options.mode == PoaMode::semi_global)) return;
    expect_same_as_spoa(own, tied_windows(seed, count, {160, 8}).windows, options);
  });
}

// A GPU leaves out the tiles that lose more than it expects, which the CPU never does. Layers that
// begin inside the backbone add sources, long gaps add far predecessors, and a layer that is
// noisier than the one before has too low a bound.
TEST_P(PoaSkipping, LeavesOutNoTileThatALongNoisyLayerNeeds) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU fills every tile";
  PoaCounts routes;
  for (int seed = 0; seed < (is_emulated() ? 2 : 48) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const int length = 2500 + seed * 977 % 4000 * (is_emulated() ? 0 : 1);
    WindowSet set = noisy_group(seed, length, 4, 6);
    PoaWindow& window = set.windows[0];
    std::string gapped{window[1].bases};
    gapped.erase(200 + 37 * seed, 40 + 5 * seed).insert(2000, gapped.substr(9, 30 + 7 * seed));
    window[1] = {set.keep(gapped)};
    const auto end = static_cast<int>(window[0].bases.size());
    window[2] = {.bases = set.keep("GGGGG" + std::string{window[2].bases.substr(end / 2)}),
                 .span = {end / 2, end}};
    // The same seed gives the same truth.
    window.push_back({set.keep(std::string{noisy_group(seed, length, 1, 35).windows[0][0].bases})});
    PoaOptions options{.scores = random_scores(seed, static_cast<Gaps>(seed % 2)), .graph = true};
    // Only cells of 32 bits have a bound.
    if (seed % 8 < 6) options.scores = {15, -25, -20, seed % 2 == 0 ? -20 : -12};
    expect_same_as_cpu(ctx(), set.windows, options, routes);
  }
  expect_mostly_on_gpu(routes);
}

// On the emulator a gate has one member, so its arithmetic is checked here.
TEST(PoaGate, OpensForAllItsMembersAndKeepsThemWhenItsRoundsWrapAround) {
  using detail::poa::Gate;
  for (unsigned members = 1; members <= 64; ++members) {
    Gate gate{UINT16_MAX * Gate::kRound + members * Gate::kMember};
    while (!gate.may_open()) gate.word += Gate::kWaiting;
    EXPECT_EQ(gate.waiting(), members);
    EXPECT_EQ(gate.opened().word, members * Gate::kMember);
  }
}

// A mixture of both ways is slower than either, so a crowded GPU must keep to one.
TEST(PoaNoise, FollowsTheMeanLossAndNotTheSingleLayer) {
  using detail::poa::Noise;
  const detail::poa::NoiseLimit limit{500, 4, true, true};
  const auto after = [&](Noise noise, std::initializer_list<int> losses, int bases = 500) {
    for (const int loss : losses) noise = noise.after(loss, bases, limit);
    return noise;
  };
  // With racon's scores, a layer of 500 bases loses about 32 for each percent of errors.
  Noise quiet;
  Noise noisy = after({}, {320, 320, 320, 320, 320, 320, 320, 320});
  for (int window = 0; window < 50; ++window) {
    quiet = after(after(quiet, {1 << 30, 100, 30, 0, 40, 25}), {13}, 40);
    noisy = after(after(noisy, {190, 0, 60, 120, 110, 130}), {0}, 40);
    ASSERT_FALSE(quiet.is_high());
    ASSERT_TRUE(noisy.is_high());
  }
  EXPECT_FALSE(after(noisy, {0, 0, 0, 0, 0, 0, 0, 0}).is_high());
}

// Agreement would mean nothing if no layer skipped a cell. The kernel's twin is in steps_test.cpp.
TEST(PoaSkippingOnCpu, TakesThePlaceOfManyMatricesInEveryModeAndGapModel) {
  using namespace detail::poa;
  std::array<int, 9> skipped{};
  std::array<int, 9> layers{};
  Workspace workspace(std::size_t{1} << 30);
  for (int seed = 0; seed < 90; ++seed) {
    const PoaOptions options = skipping_options(seed);
    const Scoring scoring = resolve(options.scores);
    const WindowSet set = tied_windows(seed, 10, {160, 8});
    for (const PoaWindow& window : set.windows) {
      detail::poa::Graph graph;
      Ranking ranking;
      for (const PoaSequence& layer : window) {
        Alignment whole;
        if (graph.size() > 0) {
          const auto& rows = ranking.whole(graph);
          whole = align(rows, layer.bases, scoring, options.mode, workspace);
          const auto found = align_by_skipping(rows, layer.bases, scoring, options.mode, workspace);
          ++layers[seed % 9];
          skipped[seed % 9] += found ? 1 : 0;
          EXPECT_EQ(found.value_or(whole).score, whole.score);
        }
        std::vector<std::int32_t> nodes(2 * layer.bases.size());
        graph.add({layer, Strand::given}, whole, nodes.data(), &nodes[layer.bases.size()]);
      }
    }
  }
  for (int kind = 0; kind < 9; ++kind) EXPECT_GT(4 * skipped[kind], layers[kind]) << kind;
}

}  // namespace
}  // namespace gbio::test
