// The kernels for POA, edit paths and selection.
#include "gbio/align.hpp"
#include "gbio/poa_routine.hpp"
#include "gbio/select.hpp"
#include "host/simulate/windows.hpp"
#include "tests/variants/sweep.hpp"

namespace gbio::test {
namespace {

using Offsets = std::vector<std::int64_t>;

constexpr PoaScores kAffine{5, -4, -8, -6};
constexpr PoaScores kConvex{5, -4, -8, -6, -10, -4};

std::vector<io::Window> noisy_windows(std::initializer_list<int> lengths, int depth) {
  std::vector<io::Window> windows;
  for (const int length : lengths) {
    windows.push_back(simulate::make_window({.length = length, .depth = depth}, length).window);
  }
  return windows;
}

std::unique_ptr<Routine> make_poa(Operands& o, const std::vector<PoaWindow>& windows,
                                  const PoaOptions& options, std::int64_t max_length) {
  Offsets firsts{0}, sequences{0}, slots{0};
  std::vector<char> bases;
  std::vector<PoaSpan> spans;
  for (const PoaWindow& window : windows) {
    for (const PoaSequence& sequence : window) {
      bases.insert(bases.end(), sequence.bases.begin(), sequence.bases.end());
      sequences.push_back(std::ssize(bases));
      spans.push_back(sequence.span);
    }
    firsts.push_back(std::ssize(spans));
    slots.push_back(slots.back() + max_length);
  }
  const PoaInput input{o.add(firsts), o.add(sequences), o.add(bases), {}, {}, o.add(spans)};
  PoaOutput output{.offsets = o.add(slots),
                   .outcomes = o.add(std::vector<PoaOutcome>(windows.size()))};
  o.ignore_padding(sizeof(PoaOutcome), offsetof(PoaOutcome, touched_band_edge) + sizeof(bool),
                   offsetof(PoaOutcome, cells));
  output.coverage = o.add(std::vector<std::uint32_t>(slots.back()));
  output.consensus = o.add(std::vector<char>(slots.back()));
  return std::make_unique<Poa>(input, output, options, PoaLimits{max_length});
}

TEST_P(Variants, OfPoa) {
  const auto owned = noisy_windows({30, 90, 620}, 3);
  const std::vector<PoaWindow> windows = io::views(owned);
  for (const PoaOptions& options : {PoaOptions{}, PoaOptions{.mode = PoaMode::local},
                                    PoaOptions{.scores = kAffine}, PoaOptions{.scores = kConvex}}) {
    sweep([&](Operands& o) { return make_poa(o, windows, options, 700); });
  }
}

// What one kernel does in several ways: bands, strands, graphs, and scores beyond 16 bits.
TEST_P(Variants, OfPoaOptions) {
  const auto owned = noisy_windows({40, 200, 500, 1100}, 3);
  const std::vector<PoaWindow> windows = io::views(owned);
  for (const PoaOptions& options :
       {PoaOptions{.trim = true}, PoaOptions{.banded = true},
        PoaOptions{.scores = kConvex, .banded = true}, PoaOptions{.scores = {120, -100, -110}},
        PoaOptions{.scores = kAffine, .mode = PoaMode::semi_global, .min_coverage = 2},
        PoaOptions{.plain = true, .matrix = ScoreMatrix::dna(120, -100)},
        PoaOptions{.plain = true, .either_strand = true, .graph = true}}) {
    const auto expected = poa_consensus(Context{Device::cpu(1)}, windows, options);
    // One window a call: initcheck misses writes when several host threads launch at once.
    for (std::size_t i = 0; i < windows.size(); ++i) {
      ctx().release_memory();
      const Span<const PoaWindow> one{&windows[i], 1};
      const PoaResult result = poa_consensus(ctx(), one, options).at(0);
      EXPECT_NE(result.route, PoaRoute::cpu);
      EXPECT_EQ(result.consensus, expected.at(i).consensus);
    }
  }
}

// The longest pair is cut in parts.
TEST_P(Variants, OfEditPaths) {
  std::vector<char> bases;
  std::vector<EditPair> pairs;
  std::int64_t words = 0;
  for (const io::Window& window : noisy_windows({20, 300, 3000}, 1)) {
    const std::string_view query = window.view()[0].bases, target = window.view()[1].bases;
    pairs.push_back({std::ssize(bases), std::ssize(bases) + std::ssize(query),
                     static_cast<int>(query.size()), static_cast<int>(target.size()), words});
    words += edit_path_words(pairs.back());
    for (const auto text : {query, target}) bases.insert(bases.end(), text.begin(), text.end());
  }
  sweep([&](Operands& o) {
    const auto distances = o.add(std::vector<std::int32_t>(pairs.size()));
    const auto own_bases = o.add(bases);
    const auto own_pairs = o.add(pairs);
    return std::make_unique<EditPaths>(own_bases, own_pairs, distances,
                                       o.add(std::vector<std::uint32_t>(words)));
  });
}

// The rows of a page, and then those of a round with each variant. The lists are short, long, and
// too long for shared memory.
template <class Row>
std::vector<Row> selected_rows(const Context& ctx, SelectOrder order, const Context& gpu) {
  constexpr int kReads = 150, kPerRead = 3;
  Offsets offsets{0};
  std::vector<SeedRange<Row>> ranges;
  for (int read = 0; read < kReads; ++read) {
    for (int left = read == 7 ? 2100 : read % 50 == 1 ? 90 : read % 9; left > 0; --left) {
      const auto begin = static_cast<Row>(8 * ranges.size());
      ranges.push_back({begin, begin + 1 + left % 5});
    }
    offsets.push_back(std::ssize(ranges));
  }
  SeedHits<Row> seeds{ctx, offsets, ranges, {order}};
  const Buffer<char> names{ctx, std::vector<char>(ranges.size(), 'r')};
  const Buffer<std::int64_t> name_offsets{ctx, offsets};
  ReadQueue queue{ctx, kReads};
  Buffer<Hit<Row>> hits{ctx, kReads * kPerRead};
  std::vector<Row> rows;
  const auto collect = [&](std::int64_t count) {
    const std::vector<Hit<Row>> all = hits.to_host();
    for (const Hit<Row>& hit : Span{all.data(), count}) rows.push_back(hit.row);
  };

  Buffer<std::int64_t> count{ctx, 1};
  const HitIndex index{ctx, seeds};
  select_all(ctx, index, 5, hits, count.data());
  collect(count.to_host()[0]);
  select_init(ctx, seeds, {names, name_offsets}, queue);
  const Buffer<std::uint8_t> everyone{ctx, std::vector<std::uint8_t>(kReads, 1)};
  reset_tries(ctx, seeds, everyone, 9);
  const Select round{seeds, queue, kPerRead, hits};
  for (const Params& params : round.variants(gpu.info())) {
    ctx.release_memory();
    round.run(ctx, params);
    collect(queue.counts().hits);
  }
  queue.assign(queue.to_host());
  return rows;
}

TEST_P(Variants, OfSelection) {
  const Context cpu{Device::cpu(1)};
  for (const SelectOrder order : {SelectOrder::best_first, SelectOrder::randomized}) {
    EXPECT_EQ(selected_rows<std::uint32_t>(ctx(), order, ctx()),
              selected_rows<std::uint32_t>(cpu, order, ctx()));
    EXPECT_EQ(selected_rows<std::uint64_t>(ctx(), order, ctx()),
              selected_rows<std::uint64_t>(cpu, order, ctx()));
  }
}

}  // namespace
}  // namespace gbio::test
