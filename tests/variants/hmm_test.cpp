// The kernel of the pair HMM.
#include "gbio/pair_hmm.hpp"
#include "host/simulate/noise.hpp"
#include "tests/variants/sweep.hpp"

namespace gbio::test {
namespace {

TEST_P(Variants, OfThePairHmm) {
  simulate::Random random{4, 0};
  const std::string bases = simulate::random_bases(random, 60);
  const std::vector<char> text(bases.begin(), bases.end());
  const std::vector<TextRange> ranges{{0, 0}, {0, 1}, {0, 25}, {3, 30}, {0, 60}, {5, 55}};
  std::vector<HmmPair> pairs(300);
  for (HmmPair& pair : pairs)
    pair = {static_cast<int>(random.below(7)), static_cast<int>(random.below(6))};
  sweep([&](Operands& o) {
    const SequenceBatch sequences{o.add(text), o.add(ranges)};
    return std::make_unique<PairHmm>(
        HmmInput{sequences, sequences.text, sequences, o.add(std::vector<HmmRates>(text.size())),
                 o.add(std::vector<HmmModel>(1)), o.add(pairs)},
        o.add(std::vector<float>(pairs.size())), o.add(std::vector<std::int32_t>(pairs.size())));
  });
}

}  // namespace
}  // namespace gbio::test
