// The kernels for pairwise alignment.
#include "gbio/pairwise.hpp"

#include "host/simulate/noise.hpp"
#include "tests/variants/sweep.hpp"

namespace gbio::test {
namespace {

// With the small budget, the longest pair is a large one, and its traceback recomputes.
TEST_P(Variants, OfPairwiseAlignment) {
  simulate::Random random{3, 0};
  std::vector<char> text;
  std::vector<TextRange> queries, targets;
  for (const int length : {0, 9, 70, 150, 260}) {
    const std::string target = simulate::random_bases(random, length);
    const std::string query = simulate::add_noise(random, target, 0.1).bases;
    queries.push_back({std::ssize(text), std::ssize(query)});
    targets.push_back({std::ssize(text) + std::ssize(query), length});
    for (const auto& bases : {query, target}) text.insert(text.end(), bases.begin(), bases.end());
  }
  for (AlignOptions options : {AlignOptions{.band = 30}, AlignOptions{.mode = AlignMode::local},
                               AlignOptions{.mode = AlignMode::extend, .zdrop = 50}}) {
    for (const bool two_pieces : {false, true}) {
      if (two_pieces) options.gap2 = -25, options.extend2 = -1, options.memory_budget = 30'000;
      sweep([&](Operands& o) {
        const Span<const char> bases = o.add(text);
        const std::size_t count = queries.size();
        return std::make_unique<AlignPairs>(
            SequenceBatch{bases, o.add(queries)}, SequenceBatch{bases, o.add(targets)}, options,
            AlignViews{o.add(std::vector<std::int32_t>(count)),
                       o.add(std::vector<std::int32_t>(count)),
                       o.add(std::vector<AlignIntervals>(count)),
                       o.add(std::vector<std::int64_t>(count + 1)),
                       o.add(std::vector<std::uint32_t>(text.size()))});
      });
    }
  }
}

}  // namespace
}  // namespace gbio::test
