// The C++ interface. The command's tests compare with racon.

#include "gbio/polish.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "host/io/bases.hpp"
#include "host/io/sequences.hpp"
#include "host/polish/load.hpp"
#include "host/polish/methods.hpp"
#include "host/polish/order.hpp"
#include "host/simulate/noise.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using detail::polish::LayerKey;
using simulate::Random;
using testing::ElementsAre;
using testing::HasSubstr;

// Three targets with errors. The first and the last have five exact reads each.
class PolishTest : public BackendTest {
 protected:
  PolishTest() {
    Random random{3, 0};
    for (const char* name : {"a", "idle", "b"}) {
      const std::string& truth = truths.emplace_back(simulate::random_bases(random, 600));
      std::string& wrong = texts.emplace_back(truth);
      for (const int at : {450, 250, 130}) wrong[at] = 'N';
      wrong.erase(340, 1);
      draft.push_back({name, wrong});
    }
    for (const int target : {0, 2}) {
      for (int copy = 0; copy < 5; ++copy) {
        std::string& read = texts.emplace_back(truths[target]);
        if (copy % 2 == 1) io::reverse_complement(read);
        overlaps.push_back({std::ssize(reads), 0, 600, target, 0, 599, copy % 2 == 1});
        reads.push_back({"", read});
      }
    }
  }

  PolishSummary run(int devices = 1) {
    const auto keep = [&](PolishedSequence result) { results.push_back(std::move(result)); };
    return polish(std::vector(devices, ctx().device()), PolishData{reads, overlaps, draft}, keep,
                  options);
  }

  std::deque<std::string> truths, texts;
  std::vector<PolishSequence> reads, draft;
  std::vector<PolishOverlap> overlaps;
  PolishOptions options{.window_length = 100};
  std::vector<PolishedSequence> results;
};

TEST_P(PolishTest, TwoDevicesRestoreTheTruthInOrder) {
  options.include_unpolished = true;
  std::vector<std::int64_t> progress;
  options.progress = [&](std::int64_t done, std::int64_t total) {
    progress.push_back(total - done);
  };
  const PolishSummary summary = run(2);

  ASSERT_EQ(results.size(), 3);
  EXPECT_EQ(results[0].bases, truths[0]);
  EXPECT_EQ(results[1].bases, draft[1].bases);
  EXPECT_EQ(results[2].bases, truths[2]);
  EXPECT_EQ(results[1].header(), "idle LN:i:599 RC:i:0 XC:f:0.000000");
  EXPECT_EQ(results[2].header(), "b LN:i:600 RC:i:5 XC:f:1.000000");
  EXPECT_EQ(progress.front(), 18);
  EXPECT_EQ(progress.back(), 0);
  EXPECT_EQ(summary.layers.used, 60);
  EXPECT_THAT(summary.warnings, ElementsAre());
  ASSERT_EQ(summary.devices.size(), 2);
  std::int64_t windows = 0;
  for (const PoaCounts& counts : summary.devices) {
    EXPECT_GT(counts.gpu + counts.cpu, 0);
    windows += counts.gpu + counts.gpu_retry + counts.cpu;
  }
  EXPECT_EQ(windows, 18);
}

TEST_P(PolishTest, TheSummaryGivesEachReadItsReason) {
  const std::string poor(600, '#');
  reads[0].qualities = poor;
  overlaps[1].read_end = 300;
  overlaps[2].read_end = overlaps[2].target_end = 1;
  overlaps.back() = overlaps[8];
  overlaps[9].read_end = 599;
  const PolishSummary summary = run();
  const auto [total, used, without_overlap, filtered, low_quality, too_short] = summary.reads;
  EXPECT_THAT((std::vector{total, used, without_overlap, filtered, low_quality, too_short}),
              ElementsAre(10, 6, 1, 1, 1, 1));
  EXPECT_EQ(summary.overlaps.uneven, 1);
  EXPECT_EQ(summary.overlaps.not_longest, 1);
  EXPECT_EQ(summary.targets.unpolished, 1);
  EXPECT_EQ(results.size(), 2);
  EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("no qualities for 7 reads of 8"),
                                            HasSubstr("the first 'idle'")));
}

TEST_P(PolishTest, AWorkerWithoutDeviceMemoryGivesTheSameResults) {
  using namespace detail::polish;
  if (!on_gpu()) GTEST_SKIP() << "the CPU has nothing to fall back on";
  Job job{options, Budget{0}};
  load_overlaps_form(job, inputs_of(PolishData{reads, overlaps, draft}), {}, 1);
  PartText part{job, ctx(), 1024, 1};
  part.load(divide(job, {1 << 30, 1 << 30}, 1).at(0));
  const std::vector<Piece> pieces = polish_as_racon(part);
  ASSERT_EQ(pieces.size(), 3);
  EXPECT_EQ(pieces[0].bases, truths[0]);
  EXPECT_EQ(pieces[2].bases, truths[2]);
  EXPECT_GE(part.work.routes.cpu, 12);
  EXPECT_EQ(part.work.alignments_left_to_cpu, std::ssize(job.overlaps));
}

TEST_P(PolishTest, AnExceptionFromTheSinkEndsTheJob) {
  const auto fail = [](const PolishedSequence&) { throw std::runtime_error("enough"); };
  EXPECT_EQ(message_of<std::runtime_error>([&] {
              polish({ctx().device()}, PolishData{reads, overlaps, draft}, fail, options);
            }),
            "enough");
}

TEST_P(PolishTest, BadArgumentsAreNamed) {
  const auto refusal = [&] { return message_of([&] { run(); }); };
  EXPECT_THAT(message_of([&] { run(0); }), HasSubstr("devices"));
  options.memory_budget = 1 << 20;
  EXPECT_THAT(refusal(), HasSubstr("needs at least"));
  reads[4].qualities = "II";
  EXPECT_THAT(refusal(), HasSubstr("data.reads[4] has 600 bases but 2 qualities"));
  overlaps[3].target_end = 600;
  EXPECT_THAT(refusal(), HasSubstr("data.overlaps[3] has the interval 0-600"));
  overlaps[2].read = 10;
  EXPECT_THAT(refusal(), HasSubstr("data.overlaps[2].read is 10"));
  options.scores.match = 200;
  EXPECT_THAT(refusal(), HasSubstr("gbio::polish: scores.match is 200"));
  options.window_length = 0;
  EXPECT_THAT(refusal(), HasSubstr("window_length"));
  EXPECT_TRUE(results.empty());
}

GBIO_TEST_ON_ALL_BACKENDS(PolishTest);

TEST(PolishFiles, LambdaEqualsRacon) {
  const auto folder = find_data("polish/lambda");
  if (!folder) return;
  const std::string reads = *folder / "sample_reads.fastq.gz";
  const std::string overlaps = *folder / "sample_overlaps.paf.gz";
  const std::string draft = *folder / "sample_layout.fasta.gz";
  std::string fasta;
  const auto append = [&](const gbio::PolishedSequence& contig) {
    fasta += ">" + contig.header() + "\n" + contig.bases + "\n";
  };
  const gbio::PolishSummary summary =
      gbio::polish({gbio::Device::best()}, gbio::PolishFiles{reads, overlaps, draft}, append);
  io::Record expected;
  io::SequenceReader{*folder / "polished.fasta.gz"}.next(expected);
  EXPECT_EQ(fasta, ">" + expected.name + " " + expected.comment + "\n" + expected.bases + "\n");
  EXPECT_EQ(summary.windows.polished, 96);
}

#ifdef __GLIBCXX__
void expect_order_of_std_sort(const std::vector<int>& begins) {
  std::vector<std::int64_t> expected(begins.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<LayerKey> keys(begins.size());
  for (const std::int64_t layer : expected) keys[layer] = {begins[layer], layer};
  std::sort(expected.begin(), expected.end(),
            [&](auto a, auto b) { return begins[a] < begins[b]; });
  detail::polish::sort_like_racon(keys);
  for (std::size_t place = 0; place < keys.size(); ++place) {
    ASSERT_EQ(keys[place].layer, expected[place]) << place << " of " << keys.size();
  }
}

TEST(LayerOrder, TiesFallAsInTheSortOfGcc) {
  Random random{5, 0};
  for (int size = 0; size < 600; ++size) {
    std::vector<int> begins(size);
    for (int& begin : begins) begin = random.chance(0.1 * (size % 10)) ? 0 : random.below(50);
    expect_order_of_std_sort(begins);
  }
}

// McIlroy's adversary fixes each key as late as it can, so that every pivot is a poor one.
TEST(LayerOrder, AndSoTheyDoWhereItTurnsToHeapsort) {
  for (const int size : {100, 257, 1000}) {
    std::vector<int> begins(size, size);
    std::vector<int> layers(size);
    std::iota(layers.begin(), layers.end(), 0);
    int fixed = 0;
    int candidate = 0;
    std::sort(layers.begin(), layers.end(), [&](int a, int b) {
      if (begins[a] == size && begins[b] == size) begins[a == candidate ? a : b] = fixed++;
      candidate = begins[a] == size ? a : begins[b] == size ? b : candidate;
      return begins[a] < begins[b];
    });
    for (int& begin : begins) begin = begin < size / 2 ? begin : size + begin % 7;
    expect_order_of_std_sort(begins);
  }
}
#endif

}  // namespace
}  // namespace gbio::test
