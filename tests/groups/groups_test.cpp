#include "gbio/groups.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "host/simulate/noise.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::UnorderedElementsAre;

std::string other_strand(std::string_view bases) {
  std::string result{bases.rbegin(), bases.rend()};
  for (char& base : result) base = "TGCA"[std::string_view{"ACGT"}.find(base)];
  return result;
}

std::string substituted(std::string bases, std::size_t at) {
  bases[at] = bases[at] == 'A' ? 'C' : 'A';
  return bases;
}

class Groups : public BackendTest {
 protected:
  std::string bases(std::int64_t length) { return simulate::random_bases(random_, length); }
  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  // Every third read is from the other strand. No error lies near an end.
  void add_reads(ReadGroup& group, const std::string& truth, int count, double error) {
    for (int read = 0; read < count; ++read) {
      const std::string middle = truth.substr(8, truth.size() - 16);
      const std::string copy = truth.substr(0, 8) +
                               simulate::add_noise(random_, middle, error).bases +
                               truth.substr(truth.size() - 8);
      group.push_back({keep(read % 3 == 2 ? other_strand(copy) : copy)});
    }
  }

  GroupResult solve(const ReadGroup& group, const GroupOptions& options = {}) {
    return group_consensus(ctx(), {&group, 1}, options).at(0);
  }

  std::vector<std::string> consensuses(const ReadGroup& group, int alleles) {
    std::vector<std::string> all;
    for (const GroupAllele& allele : solve(group, {.alleles = alleles}).alleles)
      all.push_back(allele.consensus);
    return all;
  }

 private:
  simulate::Random random_{1, 0};
  std::deque<std::string> texts_;
};

TEST_P(Groups, OutliersChangeNothing) {
  const std::string truth = bases(200);
  ReadGroup group{{keep(truth + truth)}, {keep(bases(200))}, {""}, {keep(bases(150) + truth)}};
  add_reads(group, truth, 9, 0.03);
  const GroupResult result = solve(group);
  ASSERT_THAT(result.alleles, SizeIs(1));
  const GroupAllele& allele = result.alleles[0];
  EXPECT_EQ(allele.consensus, truth);
  EXPECT_THAT(allele.qualities, SizeIs(truth.size()));
  EXPECT_THAT(allele.reads, ElementsAre(0, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
  EXPECT_THAT(allele.reversed, ElementsAre(0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 1));
  EXPECT_EQ(result.dropped, 2);
  EXPECT_EQ(result.on_cpu, !on_gpu());
}

TEST_P(Groups, AllelesAreFoundAndNoOthers) {
  if (is_emulated()) GTEST_SKIP() << "it launches the same kernels as the other tests, for longer";
  const std::string first = bases(600);
  const std::string shorter = first.substr(0, 150) + first.substr(400);
  const std::string longer = first.substr(0, 300) + bases(40) + first.substr(300);
  for (const std::string& second : {substituted(first, 300), shorter, longer, bases(500)}) {
    ReadGroup group;
    add_reads(group, first, 15, 0.03);
    EXPECT_THAT(consensuses(group, 2), ElementsAre(first));
    add_reads(group, second, 12, 0.03);
    EXPECT_THAT(consensuses(group, 2), ElementsAre(first, second));
    EXPECT_THAT(consensuses(group, 4), ElementsAre(first, second));
    const std::string third = substituted(substituted(first, 70), 500);
    add_reads(group, third, 12, 0.03);
    EXPECT_THAT(consensuses(group, 3), UnorderedElementsAre(first, second, third));
    EXPECT_THAT(consensuses(group, 2), SizeIs(2));
  }
}

TEST_P(Groups, AllelesMayDifferInTheLengthOfARepeat) {
  const std::string left = bases(60), right = bases(60);
  const auto with_copies = [&](int copies) {
    std::string allele = left;
    while (copies-- > 0) allele += "CAG";
    return allele + right;
  };
  ReadGroup group;
  add_reads(group, with_copies(20), 7, 0.002);
  add_reads(group, with_copies(21), 6, 0.002);
  EXPECT_THAT(consensuses(group, 2), ElementsAre(with_copies(20), with_copies(21)));
}

TEST_P(Groups, QualitiesFollowTheErrorsAtAnyDepth) {
  if (is_emulated()) GTEST_SKIP() << "it launches the same kernels as the other tests, for longer";
  for (const auto& [depth, error] : {std::pair{2, 0.01}, {3, 0.01}, {6, 0.1}}) {
    std::vector<ReadGroup> groups(150);
    std::vector<std::string> truths;
    for (ReadGroup& group : groups) add_reads(group, truths.emplace_back(bases(150)), depth, error);
    double expected = 0, wrong = 0;
    for (std::size_t index = 0; const GroupResult& result : group_consensus(ctx(), groups)) {
      const GroupAllele& allele = result.alleles.at(0);
      double right = 1;
      for (const char quality : allele.qualities) right *= 1 - std::pow(10, ('!' - quality) / 10.0);
      expected += 1 - right;
      const std::string& truth = truths[index++];
      wrong += allele.consensus != truth && allele.consensus != other_strand(truth) ? 1 : 0;
    }
    // Simulated reads share fewer errors than real ones, so the qualities are on the safe side.
    EXPECT_LT(wrong, 2 * expected) << depth;
    EXPECT_LT(expected, 5 * (wrong + 5)) << depth;
  }
}

TEST_P(Groups, AResultDoesNotDependOnItsCompanyOrBackEnd) {
  std::vector<ReadGroup> groups(is_emulated() ? 3 : 60);
  for (int index = 0; ReadGroup & group : groups) {
    add_reads(group, bases(100 + 7 * index), 2 + index % 9, 0.02 + 0.02 * (index % 6));
    ++index;
  }
  const GroupOptions options{.alleles = 2, .alignment = true};
  const std::vector<GroupResult> together = group_consensus(ctx(), groups, options);
  const Context cpu{Device::cpu(1)};
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const GroupResult alone = group_consensus(cpu, {&groups[index], 1}, options).at(0);
    ASSERT_EQ(together[index].alleles.size(), alone.alleles.size());
    const GroupAllele &a = together[index].alleles.at(0), &b = alone.alleles[0];
    EXPECT_EQ(std::tie(a.consensus, a.qualities, a.reads, a.alignment),
              std::tie(b.consensus, b.qualities, b.reads, b.alignment));
  }
}

TEST_P(Groups, TheReferenceTurnsEverything) {
  const std::string truth = bases(120), genome = bases(300) + other_strand(truth);
  const std::string gapped = truth.substr(0, 50) + truth.substr(51);
  const StrandReference reference{std::vector<std::string_view>{genome}};
  const ReadGroup group{{truth}, {gapped}, {truth}};
  const GroupAllele plain = solve(group).alleles.at(0);
  const GroupAllele turned =
      solve(group, {.alignment = true, .reference = &reference}).alleles.at(0);
  EXPECT_TRUE(turned.matches_reference);
  EXPECT_EQ(turned.consensus, other_strand(truth));
  EXPECT_EQ(turned.aligned_consensus, other_strand(truth));
  EXPECT_EQ(turned.qualities, std::string(plain.qualities.rbegin(), plain.qualities.rend()));
  EXPECT_THAT(turned.reversed, ElementsAre(true, true, true));
  std::string row = turned.alignment.at(1);
  EXPECT_EQ(std::erase(row, '-'), 1);
  EXPECT_EQ(row, other_strand(gapped));
  EXPECT_EQ(reference.is_reverse(bases(500)), std::nullopt);
}

TEST_P(Groups, OddGroups) {
  const std::string run(150, 'A'), unknown(150, 'N');
  const std::vector<ReadGroup> groups{{},
                                      {{""}},
                                      {{"A"}, {"A"}},
                                      {{"acguu"}, {"ACGUU"}},
                                      {{run}, {run}},
                                      {{unknown}},
                                      {{"ACGT", "!!!!"}, {"ACGT"}}};
  std::vector<std::string> all;
  for (const GroupResult& result : group_consensus(ctx(), groups, {.alleles = 2})) {
    all.push_back(result.status == GroupStatus::too_few_reads ? "none"
                                                              : result.alleles.at(0).consensus);
  }
  EXPECT_THAT(all, ElementsAre("none", "none", "A", "ACGUU", run, unknown, "ACGT"));
}

TEST_P(Groups, BadArgumentsAreNamed) {
  const auto refusal = [&](const ReadGroup& group, const GroupOptions& options) {
    return message_of([&] { solve(group, options); });
  };
  EXPECT_THAT(refusal({{"AC"}, {"ACG", "II"}}, {}), HasSubstr("group 0, read 1 has 3 bases but 2"));
  EXPECT_THAT(refusal({{"AC", "I "}}, {}), HasSubstr("group 0, read 0 has a quality outside"));
  EXPECT_THAT(refusal({{keep(std::string(kPoaMaxLength + 1, 'A'))}}, {}),
              HasSubstr("has over 4194304"));
  EXPECT_THAT(refusal({}, {.min_reads = 0}), HasSubstr("min_reads"));
  EXPECT_THAT(refusal({}, {.alleles = kMaxAlleles + 1}), HasSubstr("alleles is 17"));
  EXPECT_THAT(refusal({}, {.scores = PoaScores{.gap = 1}}), HasSubstr("gap"));
  EXPECT_THAT(refusal({}, {.matrix = ScoreMatrix::named("BLOSUM62"), .alleles = 2}),
              HasSubstr("proteins"));
}

GBIO_TEST_ON_ALL_BACKENDS(Groups);

}  // namespace
}  // namespace gbio::test
