#include "gbio/pair_hmm.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "gbio/buffer.hpp"
#include "host/simulate/noise.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using simulate::Random;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr float kNever = -std::numeric_limits<float>::infinity();

float between(Random& random, float least, float most) {
  return least + (most - least) * static_cast<float>(random.below(1000)) / 1000;
}

struct Pairs {
  std::string read_text, qualities, haplotype_text;
  std::vector<TextRange> reads, haplotypes;
  std::vector<HmmRates> rates;
  std::vector<HmmModel> models;
  std::vector<HmmPair> pairs;
  Random random{5, 0};

  Pairs() : models(3) {
    for (HmmModel& model : models) {
      model.deletion_extension = between(random, 0.05F, 0.4F);
      model.insertion_extension = between(random, 0.05F, 0.4F);
      for (float& weight : model.error_weights) weight = between(random, 0.1F, 4);
      for (float& weight : model.deletion_weights) weight = between(random, 0.1F, 4);
    }
  }

  void add_haplotype(std::string_view bases) {
    haplotypes.push_back({std::ssize(haplotype_text), std::ssize(bases)});
    haplotype_text += bases;
    while (rates.size() < haplotype_text.size()) {
      rates.push_back({between(random, 1e-3F, 0.1F), between(random, 1e-3F, 0.2F),
                       between(random, 1e-3F, 0.1F), between(random, 1e-3F, 0.03F)});
    }
  }

  // Against the last haplotype.
  void add_read(std::string_view bases) {
    const auto haplotype = static_cast<int>(haplotypes.size()) - 1;
    pairs.push_back({static_cast<int>(reads.size()), haplotype, haplotype % 3});
    reads.push_back({std::ssize(read_text), std::ssize(bases)});
    read_text += bases;
    while (qualities.size() < read_text.size())
      qualities += static_cast<char>('!' + random.below(94));
  }

  void add_noisy(int sites, int longest) {
    for (int site = 0; site < sites; ++site) {
      const std::string truth = simulate::random_bases(random, 1 + random.below(longest));
      add_haplotype(truth);
      for (const double error : {0.0, 0.05, 0.2})
        add_read(simulate::add_noise(random, truth, error, 0.05).bases);
    }
  }

  HmmInput input() const {
    return {{read_text, reads}, qualities, {haplotype_text, haplotypes}, rates, models, pairs};
  }

  // The model of the manual on the whole matrix, pushing each state's chance to its successors.
  double by_the_rules(const HmmPair& pair) const {
    const auto [read, m] = reads[pair.read];
    const auto [haplotype, n] = haplotypes[pair.haplotype];
    const HmmModel& model = models[pair.model];
    const auto phred = [&, read = read, m = m](std::int64_t j) {
      return std::min(qualities[read + std::min(j, m - 1)] - '!', 63);
    };
    struct Cell {
      long double matched = 0, inserted = 0, deleted = 0;
    };
    std::vector<std::vector<Cell>> cells(n + 2, std::vector<Cell>(m + 2));
    cells[0][0].matched = 1;
    for (std::int64_t i = 0;; ++i) {
      const std::int64_t last = haplotype + std::max<std::int64_t>(i - 1, 0), next = haplotype + i;
      for (std::int64_t j = 0; j <= m; ++j) {
        const Cell cell = cells[i][j];
        const long double moving_on =
            cell.matched * (1 - rates[last].repetition - rates[last].insertion) +
            cell.inserted * (1 - model.insertion_extension);
        if (i == n && j == m) return static_cast<double>(std::log(moving_on + cell.deleted));
        const double wrong = j == m || qualities.empty() ? 1 : model.error_weights[phred(j)];
        const char base = read_text[read + j];
        cells[i][j + 1].inserted +=
            wrong * (base == haplotype_text[last]
                         ? cell.matched * rates[last].repetition +
                               cell.inserted * model.insertion_extension / 2
                         : cell.matched * rates[last].insertion / 3 +
                               cell.inserted * model.insertion_extension / 6);
        if (i == n) continue;
        const double skipped = j == 0 || qualities.empty()
                                   ? 1
                                   : model.deletion_weights[std::min(phred(j - 1), phred(j))];
        const double goes_on = std::max(model.deletion_extension, rates[next].deletion);
        cells[i + 1][j].deleted +=
            moving_on * rates[next].deletion * skipped + cell.deleted * goes_on;
        cells[i + 1][j + 1].matched +=
            (moving_on * (1 - rates[next].deletion) + cell.deleted * (1 - goes_on)) *
            (base == haplotype_text[next] ? 1 - rates[next].mismatch
                                          : wrong * rates[next].mismatch / 3);
      }
    }
  }
};

class PairHmmTest : public BackendTest {
 protected:
  std::vector<float> on_device() {
    const auto text = [&](const std::string& bytes) {
      return Buffer<char>{ctx(), Span<const char>{bytes}};
    };
    const Buffer<char> read_text = text(all.read_text), qualities = text(all.qualities),
                       haplotype_text = text(all.haplotype_text);
    const Buffer<TextRange> reads{ctx(), all.reads}, haplotypes{ctx(), all.haplotypes};
    const Buffer<HmmRates> rates{ctx(), all.rates};
    const Buffer<HmmModel> models{ctx(), all.models};
    const Buffer<HmmPair> pairs{ctx(), all.pairs};
    Buffer<float> likelihoods{ctx(), std::vector<float>(all.pairs.size(), 7)};
    Buffer<std::int32_t> on_device{ctx(), std::ssize(all.pairs)};
    pair_hmm(ctx(),
             {{read_text, reads}, qualities, {haplotype_text, haplotypes}, rates, models, pairs},
             likelihoods, on_device);
    statuses = on_device.to_host();
    return likelihoods.to_host();
  }

  Pairs all;
  std::vector<std::int32_t> statuses;
};
GBIO_TEST_ON_ALL_BACKENDS(PairHmmTest);

TEST_P(PairHmmTest, FollowsTheModelWithAndWithoutQualities) {
  all.add_noisy(100, 40);
  // Its likelihood is far below the smallest float.
  const std::string long_one = simulate::random_bases(all.random, 900);
  all.add_haplotype(long_one);
  all.add_read(simulate::add_noise(all.random, long_one, 0.01).bases);
  for (int pass = 0; pass < 2; ++pass, all.qualities.clear()) {
    const std::vector<float> found = on_device();
    EXPECT_THAT(statuses, testing::Each(kEntryOk));
    for (std::size_t index = 0; index < found.size(); ++index) {
      ASSERT_NEAR(found[index], all.by_the_rules(all.pairs[index]), 5e-3) << "pair " << index;
    }
    EXPECT_LT(found.back(), -100);
  }
}

TEST_P(PairHmmTest, TheLikelihoodsOfAllReadsAddUpToOne) {
  all.add_haplotype("AC");
  for (int length = 0; length <= 6; ++length) {
    for (int code = 0; code < 1 << 2 * length; ++code) {
      std::string read;
      for (int at = 0; at < length; ++at) read += "ACGT"[code >> 2 * at & 3];
      all.add_read(read);
    }
  }
  all.qualities.clear();
  all.models[0].insertion_extension = 0.1F;
  double sum = 0;
  for (const float likelihood : on_device()) sum += std::exp(likelihood);
  EXPECT_NEAR(sum, 1, 2e-4);
}

TEST_P(PairHmmTest, EveryBackEndAndBudgetGivesTheSameBits) {
  all.add_noisy(is_emulated() ? 800 : 20'000, 60);
  const std::vector<float> expected =
      pair_hmm_batch(Context{Device::cpu(1)}, all.input()).log_likelihoods;
  EXPECT_TRUE(on_device() == expected);
  for (const std::size_t budget : {0, 1 << 20, 4096}) {
    const HmmResults results = pair_hmm_batch(ctx(), all.input(), budget);
    EXPECT_TRUE(results.log_likelihoods == expected) << budget;
    EXPECT_EQ(results.on_cpu, on_gpu() && budget != 4096 ? 0 : std::ssize(expected)) << budget;
  }
}

TEST_P(PairHmmTest, ABadPairSpoilsNoOther) {
  all.add_haplotype("");
  all.add_read("A");
  all.add_haplotype("ACGTACGTACGTACGTA");
  for (const char* read : {"A", "AC", "ACGT", "ACGT", "ACGT", "ACGT"}) all.add_read(read);
  all.pairs[3].model = 3;
  all.pairs[4].read = -1;
  all.reads[5].length = 1000;
  const std::vector<float> found = on_device();
  EXPECT_THAT(statuses, ElementsAre(kBadEntry, kHmmOutsideBand, kEntryOk, kBadEntry, kBadEntry,
                                    kBadEntry, kEntryOk));
  EXPECT_THAT(found, ElementsAre(7, kNever, testing::Gt(kNever), 7, 7, 7,
                                 testing::FloatNear(all.by_the_rules(all.pairs[6]), 0.1F)));
  EXPECT_THAT(message_of([&] { pair_hmm_batch(ctx(), all.input()); }), HasSubstr("pairs[0]"));
}

TEST_P(PairHmmTest, ArraysOfTheWrongSizeAreNamed) {
  EXPECT_THAT(pair_hmm_batch(ctx(), all.input()).log_likelihoods, ElementsAre());
  all.add_noisy(1, 20);
  all.qualities += 'I';
  EXPECT_THAT(message_of([&] { on_device(); }), HasSubstr("qualities"));
  all.qualities.clear();
  all.rates.emplace_back();
  EXPECT_THAT(message_of([&] { pair_hmm_batch(ctx(), all.input()); }), HasSubstr("rates"));
}

}  // namespace
}  // namespace gbio::test
