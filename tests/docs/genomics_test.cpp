#include <cmath>
#include <fstream>
#include <numeric>

#include "gbio/align.hpp"
#include "gbio/groups.hpp"
#include "gbio/pair_hmm.hpp"
#include "gbio/poa.hpp"
#include "gbio/polish.hpp"
#include "gbio/select.hpp"
#include "tests/docs/manual.hpp"
#include "tests/tuning/scratch_directory.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;

TEST_P(Manual, PoaModes) {
  const Context& ctx = this->ctx();

  gbio::PoaOptions options;
  options.scores = {5, -4, -8, -6, -10, -4};
  options.mode = gbio::PoaMode::local;
  options.plain = true;
  options.graph = true;

  const std::vector<gbio::PoaWindow> groups = {{{"ACGTACGTAC"}, {"ACGTTCGTAC"}, {"ACGTACGTAC"}}};
  const auto results = gbio::poa_consensus(ctx, groups, options);
  const std::vector<std::string> rows = gbio::poa_msa(*results[0].graph);

  EXPECT_THAT(rows, ElementsAre("ACGTACGTAC", "ACGTTCGTAC", "ACGTACGTAC"));
}

TEST_P(Manual, PairHmm) {
  const Context& ctx = this->ctx();

  const std::string text = "GTCAAAACGTGTCAAAAACGT";
  const std::vector<gbio::TextRange> ranges{{0, 10}, {10, 11}};
  const std::vector<gbio::HmmRates> rates(text.size());
  const std::vector<gbio::HmmModel> models(1);
  const std::vector<gbio::HmmPair> pairs{{0, 0}, {0, 1}};
  const gbio::HmmResults results =
      gbio::pair_hmm_batch(ctx, {{text, ranges}, {}, {text, ranges}, rates, models, pairs});
  const float log_odds = results.log_likelihoods[0] - results.log_likelihoods[1];

  // Any of five bases may have been skipped, each one time in a hundred.
  EXPECT_NEAR(log_odds, -std::log(5 * 0.01), 0.3);
}

TEST_P(Manual, Groups) {
  const Context& ctx = this->ctx();

  const std::vector<gbio::ReadGroup> groups = {
      {{"GATTACAGGCTTACCGATAGC"}, {"GATTACAGGCTACCGATAGC"}, {"GCTATCGGTAAGCCTGTAATC"}}};
  const std::vector<gbio::GroupResult> results = gbio::group_consensus(ctx, groups);
  const gbio::GroupAllele& allele = results[0].alleles[0];

  EXPECT_EQ(allele.consensus, "GATTACAGGCTTACCGATAGC");
}

TEST_P(Manual, CudapoaLoop) {
  const Device device = ctx().device();
  const std::vector<PoaWindow> windows = {{{"GATACA"}, {"GATTACA"}, {"GATTACA"}}, {{"ACGT"}}};
  std::vector<std::string> consensus;

  gbio::PoaOptions options;
  options.scores = {8, -6, -8};
  options.plain = true;

  gbio::PoaBatch batch{device, 64 << 20, options};
  for (auto next = windows.begin(); next != windows.end(); batch.reset()) {
    while (next != windows.end() && batch.add_window(*next)) ++next;
    batch.generate();
    for (const gbio::PoaResult& result : batch.results()) consensus.push_back(result.consensus);
  }

  EXPECT_THAT(consensus, ElementsAre("GATTACA", "ACGT"));
}

TEST_P(Manual, EditPaths) {
  const Context& ctx = this->ctx();

  const std::string text = "kittensitting";
  const std::vector<gbio::TextRange> queries{{0, 6}}, targets{{6, 7}};
  const gbio::EditAlignments found = gbio::edit_align(ctx, {text, queries}, {text, targets});
  const std::string cigar = gbio::edit_cigar("kitten", "sitting", found.path(0));

  const gbio::EditPair pair{0, 6, 6, 7, 0};
  const gbio::Buffer<char> bases{ctx, gbio::Span<const char>{text}};
  const gbio::Buffer<gbio::EditPair> pairs{ctx, {&pair, 1}};
  gbio::Buffer<std::int32_t> distances{ctx, 1};
  gbio::Buffer<std::uint32_t> paths{ctx, gbio::edit_path_words(pair)};
  gbio::edit_paths(ctx, bases, pairs, distances, paths);
  const std::string same = gbio::edit_cigar("kitten", "sitting", paths.to_host());

  EXPECT_EQ(cigar, "1X3=1X1=1D");
  EXPECT_EQ(same, cigar);
  EXPECT_THAT(distances.to_host(), ElementsAre(3));
}

TEST(ManualOnBestDevice, Polishing) {
  const ScratchDirectory folder;
  const std::string reads = folder.path() / "reads", draft = folder.path() / "draft";
  const std::string truth =
      "GCTAAAGACAATTACATAACATACACGTCAGCACGAAACTTGTTGGCCCAGTGTGAATCGCTTAAGGGTTAAGTAAGTGTGATGCATACG"
      "CCTTTACTTGCTGTGTCCACCCCATCGGACTGGCATTTTTATTACACTCAGAAACAGAACTCGGGTAATTTTGACAGGTCACGCAGAGGC"
      "GCGCCCTCCTGAAGTGCGTGGACACTCGCTATGAATCTCTGATTTACCCACTCTGCCAAACTCCAGCGCGGTCAGTTCCATCACCCTAAG"
      "TAACCGAATAATGCGTTCGCTCTATTGACTACGACGCGCTCATTCCCTTGTCGGAGAGTTATGGAACAAGGACGCTGTCTGAGACTAGAA";
  std::ofstream{draft} << ">d\n" << std::string{truth}.erase(200, 1) << '\n';
  for (const char name : {'a', 'b', 'c', 'e', 'f', 'g'}) {
    std::ofstream{reads, std::ios::app} << '>' << name << '\n' << truth << '\n';
  }

  std::string fasta;
  const auto append = [&](const gbio::PolishedSequence& contig) {
    fasta += ">" + contig.header() + "\n" + contig.bases + "\n";
  };
  gbio::PolishOptions options;
  options.rounds = 2;
  const gbio::PolishSummary summary =
      gbio::polish_with_reads({gbio::Device::best()}, draft, {reads}, append, options);

  EXPECT_EQ(fasta, ">d LN:i:360 RC:i:6 XC:f:1.000000\n" + truth + "\n");
  EXPECT_EQ(summary.changed_bases, (std::vector<std::int64_t>{1, 0}));
}

TEST_P(Manual, Selection) {
  const Context& ctx = this->ctx();
  const std::vector<std::int64_t> offsets{0, 2, 3};
  const std::vector<SeedRange<std::uint32_t>> ranges{{0, 5}, {10, 20}, {30, 32}};
  const Buffer<char> name_bytes{ctx, std::vector<char>{'a', 'b'}};
  const Buffer<std::int64_t> name_offsets{ctx, std::vector<std::int64_t>{0, 1, 2}};
  std::vector<std::int64_t> taken;

  gbio::SeedHits<std::uint32_t> seeds{ctx, offsets, ranges};
  gbio::ReadQueue queue{ctx, seeds.reads()};
  gbio::select_init(ctx, seeds, {name_bytes, name_offsets}, queue);

  gbio::Buffer<gbio::Hit<std::uint32_t>> hits{ctx, 8 * seeds.reads()};
  while (queue.counts().reads > 0) {
    gbio::select(ctx, seeds, queue, 8, hits);
    taken.push_back(queue.counts().hits);
  }

  EXPECT_EQ(std::accumulate(taken.begin(), taken.end(), std::int64_t{0}), 17);
}

TEST_P(Manual, PagesOfHits) {
  const Context& ctx = this->ctx();
  const std::vector<SeedRange<std::uint32_t>> ranges{{10, 20}};
  const SeedHits<std::uint32_t> seeds{ctx, std::vector<std::int64_t>{0, 1}, ranges};
  Buffer<Hit<std::uint32_t>> page{ctx, 4};
  Buffer<std::int64_t> count{ctx, 1};

  const gbio::HitIndex index{ctx, seeds};
  const std::int64_t total = index.total();
  for (std::int64_t begin = 0; begin < total; begin += page.size()) {
    gbio::select_all(ctx, index, begin, page, count.data());
  }

  EXPECT_THAT(count.to_host(), ElementsAre(2));
  EXPECT_EQ(page.to_host()[1].row, 19U);
}

}  // namespace
}  // namespace gbio::test
