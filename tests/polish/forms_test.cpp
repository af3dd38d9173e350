// The C++ interface of the forms without overlaps. The command's tests compare with minimap2 and
// racon.

#include <gmock/gmock.h>

#include "gbio/polish.hpp"
#include "host/io/bases.hpp"
#include "host/io/file.hpp"
#include "host/polish/compose.hpp"
#include "host/simulate/noise.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using simulate::Random;
using testing::ElementsAre;
using testing::HasSubstr;

// A draft that lacks one base and has another wrong, and six exact reads.
class FormsTest : public BackendTest {
 protected:
  FormsTest() {
    Random random{9, 0};
    truth = simulate::random_bases(random, 500);
    wrong = reversed = truth;
    wrong[120] = truth[120] == 'A' ? 'C' : 'A';
    wrong.erase(340, 1);
    io::reverse_complement(reversed);
    clipped = "TTTTT" + truth;
    draft = {{"contig", wrong}};
    for (int copy = 0; copy < 6; ++copy) {
      reads.push_back({"", copy % 2 == 1 ? reversed : truth});
      alignments.push_back({0, 0, "3H5S340M1I159M", clipped, {}, copy % 2 == 1});
    }
  }

  std::string truth, wrong, reversed, clipped;
  std::vector<PolishSequence> draft, reads;
  std::vector<PolishAlignment> alignments;
  PolishOptions options{.window_length = 200};
  std::vector<PolishedSequence> results;
  PolishSink keep = [this](PolishedSequence result) { results.push_back(std::move(result)); };
};

TEST_P(FormsTest, ReadsRestoreTheTruthOnTwoDevices) {
  options.rounds = 2;
  options.changes = true;
  const PolishSummary summary =
      polish_with_reads(std::vector(2, ctx().device()), draft, reads, keep, options);
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(results[0].bases, truth);
  EXPECT_EQ(results[0].draft_length, 499);
  ASSERT_EQ(results[0].changes.size(), 2);
  EXPECT_EQ(results[0].changes[0].position, 120);
  EXPECT_THAT(summary.changed_bases, ElementsAre(2, 0));
  EXPECT_EQ(summary.preset, "map-ont");
  EXPECT_THAT(summary.warnings, ElementsAre());
}

TEST_P(FormsTest, AlignmentsRestoreTheTruthByEitherMethod) {
  for (const PolishMethod method : {PolishMethod::racon, PolishMethod::accurate}) {
    options.method = method;
    const PolishSummary summary =
        polish_with_alignments({ctx().device()}, draft, alignments, keep, options);
    EXPECT_EQ(results.back().bases, truth);
    EXPECT_EQ(summary.reads.used, 6);
    EXPECT_THAT(summary.changed_bases, ElementsAre(2));
  }
}

TEST_P(FormsTest, BadArgumentsAreNamed) {
  const auto aligned = [&] {
    return message_of(
        [&] { polish_with_alignments({ctx().device()}, draft, alignments, keep, options); });
  };
  const auto mapped = [&] {
    return message_of([&] { polish_with_reads({ctx().device()}, draft, reads, keep, options); });
  };
  alignments[4].position = 1;
  EXPECT_THAT(aligned(), HasSubstr("alignments[4]: the interval 1-500 is not within the 499"));
  alignments[3].cigar = "499M";
  EXPECT_THAT(aligned(), HasSubstr("alignments[3]: it has 505 bases, but its CIGAR has 499"));
  alignments[2].cigar = "499";
  EXPECT_THAT(aligned(), HasSubstr("alignments[2]: the CIGAR '499' is malformed"));
  alignments[1].target = 1;
  EXPECT_THAT(aligned(), HasSubstr("alignments[1]: its target is 1"));
  reads[4].qualities = "II";
  EXPECT_THAT(mapped(), HasSubstr("reads[4] has 500 bases but 2 qualities"));
  options.preset = "ava-ont";
  EXPECT_THAT(mapped(), HasSubstr("preset is 'ava-ont'"));
  EXPECT_THAT(aligned(), HasSubstr("preset is only for"));
  options.rounds = 0;
  EXPECT_THAT(mapped(), HasSubstr("rounds is 0"));
  EXPECT_TRUE(results.empty());
}

GBIO_TEST_ON_ALL_BACKENDS(FormsTest);

TEST(FormsOfFiles, AlignmentsAreReadFromSam) {
  const auto draft = io::File::temporary(), sam = io::File::temporary();
  draft->append(">c\nGATTACATTAG\n");
  for (const std::string name : {"a", "b", "c"})
    sam->append(name + "\t0\tc\t1\t60\t6M1I5M\t*\t0\t0\tGATTACCATTAG\t*\n");
  std::string result;
  const auto keep = [&](const PolishedSequence& contig) { result = contig.bases; };
  polish_with_alignments({Device::cpu()}, draft->path(), sam->path(), keep,
                         {.method = PolishMethod::racon});
  EXPECT_EQ(result, "GATTACCATTAG");
}

std::string apply_changes(std::string text, const std::vector<PolishChange>& changes) {
  auto limit = std::ssize(text);
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    EXPECT_LE(change->position + std::ssize(change->draft), limit);
    EXPECT_EQ(text.substr(change->position, change->draft.size()), change->draft);
    text.replace(limit = change->position, change->draft.size(), change->polished);
  }
  return text;
}

// Two letters make repeats, and changes that undo each other, common.
std::string binary_bases(Random& random, int length) {
  std::string bases;
  while (std::ssize(bases) < length) bases += "AC"[random.below(2)];
  return bases;
}

std::vector<PolishChange> random_changes(Random& random, const std::string& text) {
  std::vector<PolishChange> changes;
  for (std::size_t at = random.below(6); at + 3 < text.size(); at += random.below(9)) {
    const PolishChange change{static_cast<std::int64_t>(at), text.substr(at, 1 + random.below(3)),
                              binary_bases(random, 1 + static_cast<int>(random.below(3))), 20};
    at += change.draft.size();
    if (change.draft != change.polished) changes.push_back(change);
  }
  return changes;
}

TEST(Compose, LeadsFromTheDraftToTheResultInShortestRecords) {
  Random random{11, 0};
  for (int trial = 0; trial < 3000; ++trial) {
    const std::string draft = binary_bases(random, 40);
    const auto first = random_changes(random, draft);
    const std::string middle = apply_changes(draft, first);
    const auto second = random_changes(random, middle);
    const auto both = detail::polish::compose(first, middle, second);
    ASSERT_EQ(apply_changes(draft, both), apply_changes(middle, second)) << trial;
    for (const PolishChange& change : both) {
      ASSERT_FALSE(change.draft.empty() || change.polished.empty() ||
                   change.draft == change.polished);
      if (change.draft.size() == 1 || change.polished.size() == 1) continue;
      EXPECT_TRUE(change.draft.front() != change.polished.front() &&
                  change.draft.back() != change.polished.back());
    }
  }
}

TEST(Compose, DropsWhatIsUndoneAndMovesTheRestLeft) {
  using detail::polish::compose;
  EXPECT_THAT(compose({{1, "C", "CA", 9}}, "GCAAT", {{1, "CA", "C", 9}}), ElementsAre());
  const auto both = compose({{4, "T", "GA", 30}}, "GCAAGAC", {{3, "AGA", "A", 12}});
  EXPECT_THAT(both, ElementsAre(testing::FieldsAre(3, "AT", "A", 12)));
  const auto moved = compose({{4, "T", "GT", 30}}, "GCAAGTC", {{4, "G", "A", 12}});
  EXPECT_THAT(moved, ElementsAre(testing::FieldsAre(1, "C", "CA", 12)));
}

}  // namespace
}  // namespace gbio::test
