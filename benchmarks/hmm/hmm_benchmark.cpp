// The pair HMM as polishing calls it: simulated reads of one site, each against two haplotypes.

#include <algorithm>

#include "benchmarks/support/harness.hpp"
#include "gbio/pair_hmm.hpp"
#include "host/runtime/message.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::bench {
namespace {

constexpr int kPairsPerSite = 60;
// A batch repeats so many pairs, though none of the work on them.
constexpr std::int64_t kDistinctPairs = 4096 * kPairsPerSite;

struct Sequences {
  std::string text;
  std::vector<TextRange> ranges;

  std::int32_t add(std::string_view bases) {
    ranges.push_back({std::ssize(text), std::ssize(bases)});
    text += bases;
    return static_cast<std::int32_t>(ranges.size()) - 1;
  }
  SequenceBatch upload(Workload& work) const {
    return {work.keep(Buffer<char>{work.ctx(), Span<const char>{text}}),
            work.keep(Buffer<TextRange>{work.ctx(), ranges})};
  }
};

void set_up(const Shape& shape, Workload& work) {
  const std::int64_t count = shape.integer("pairs");
  const std::int64_t length = shape.integer("length");
  if (shape.routine() != "pair_hmm" || length < 2 || length > 1000) {
    detail::refuse("pair_hmm", "the shape is not one of a batch of short pairs");
  }
  simulate::Random random{1, 0};
  Sequences reads, haplotypes;
  std::string qualities;
  std::vector<HmmPair> pairs;
  while (std::ssize(pairs) < std::min(count, kDistinctPairs)) {
    const std::string truth = simulate::random_bases(random, length);
    const std::int32_t right = haplotypes.add(truth);
    const std::int32_t wrong = haplotypes.add(std::string{truth}.erase(length / 2, 1));
    for (int left = kPairsPerSite / 2; left > 0; --left) {
      const simulate::NoisyCopy copy = simulate::add_noise(random, truth, 0.05);
      const std::int32_t read = reads.add(copy.bases);
      qualities += copy.qualities;
      pairs.insert(pairs.end(), {{read, right}, {read, wrong}});
    }
  }
  pairs.resize(count);
  for (std::int64_t index = kDistinctPairs; index < count; ++index)
    pairs[index] = pairs[index - kDistinctPairs];
  std::vector<HmmModel> models(1);
  std::ranges::fill(models[0].error_weights, 1.0F);
  std::ranges::fill(models[0].deletion_weights, 1.0F);

  work.items = static_cast<double>(count);
  work.cells = static_cast<double>(count * length * kHmmDiagonals);
  const Context& ctx = work.ctx();
  work.routine = std::make_unique<PairHmm>(
      HmmInput{reads.upload(work), work.keep(Buffer<char>{ctx, Span<const char>{qualities}}),
               haplotypes.upload(work),
               work.keep(Buffer<HmmRates>{ctx, std::vector<HmmRates>(haplotypes.text.size())}),
               work.keep(Buffer<HmmModel>{ctx, models}), work.keep(Buffer<HmmPair>{ctx, pairs})},
      Span<float>{work.output<float>(count), count},
      Span<std::int32_t>{work.output<std::int32_t>(count), count});
}

std::string random_shape(std::mt19937_64& random) {
  return detail::concat("pair_hmm/length:", random_size(random, 15, 200),
                        "/pairs:", random_size(random, 10'000, 4'000'000));
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv,
             {"pair_hmm/length:BASES/pairs:N",
              {"pair_hmm/length:25/pairs:64K", "pair_hmm/length:25/pairs:4M",
               "pair_hmm/length:150/pairs:1M"},
              set_up,
              random_shape});
}
