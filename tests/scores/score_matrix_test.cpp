#include "gbio/score_matrix.hpp"

#include <gmock/gmock.h>

#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

TEST(ScoreMatrix, BuiltInOnesEqualTheirFiles) {
  const auto folder = find_data("align/matrices");
  if (!folder) return;
  EXPECT_EQ(ScoreMatrix::names().size(), 9);
  for (const std::string& name : ScoreMatrix::names()) {
    const ScoreMatrix own = ScoreMatrix::named(name), read = ScoreMatrix::load(*folder / name);
    ASSERT_EQ(own.letters(), read.letters());
    for (const char query : own.letters()) {
      for (const char target : own.letters()) {
        ASSERT_EQ(own.score(query, target), read.score(query, target)) << name;
      }
    }
  }
}

TEST(ScoreMatrix, IgnoresCaseAndTakesUnknownBytesForTheLastLetter) {
  const ScoreMatrix blosum = ScoreMatrix::load("blosum62");
  EXPECT_EQ(blosum.score('w', 'W'), 11);
  EXPECT_EQ(blosum.score('\xE9', 'A'), -4);
  EXPECT_EQ(ScoreMatrix::dna(2, -4, -1).score('N', 'N'), -1);
}

TEST(ScoreMatrix, ReadsTextAsPeopleSaveIt) {
  const ScoreMatrix matrix =
      ScoreMatrix::parse("\xEF\xBB\xBF# two letters\r\n\r\n\ta\tB \r\nb -3 +4 # last\rA\t1 -2");
  EXPECT_EQ(matrix.letters(), "AB");
  EXPECT_EQ(matrix.score('A', 'B'), -2);
  EXPECT_EQ(matrix.score('B', 'A'), -3);
  EXPECT_EQ(matrix.highest(), 4);
  EXPECT_EQ(ScoreMatrix::parse("\"\" \"A\"\n\"A\" -10.0\n").score('A', 'A'), -10);
}

TEST(ScoreMatrix, NamesWhatIsWrong) {
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"# nothing\n", "no line of letters"},
           {"A a\n", "line 1: the letter A repeats"},
           {"A B\nA 1 2\n", "ends without row B"},
           {"A B\nA 1\n", "line 2: row A has 1 scores for 2 letters"},
           {"A\nA 1\nA 1\n", "line 3: row A repeats"},
           {"A\nC 1\n", "row C is not in the line of letters"},
           {"A\nA 1.5\n", "'1.5' is not a whole number"},
           {"A\nA 128\n", "'128' is not a whole number from -128 to 127"},
           {">read\nACGT\n", "expected a single letter"}}) {
    EXPECT_THAT(message_of([&text = text] { ScoreMatrix::parse(text); }),
                testing::HasSubstr(problem));
  }
  EXPECT_THAT(message_of<FileError>([] { ScoreMatrix::load("BLOSUM63"); }),
              testing::HasSubstr("BLOSUM63: No such file or directory; the built-in matrices are"));
  EXPECT_THAT(message_of([] { ScoreMatrix::dna(200, -1); }), testing::HasSubstr("match is 200"));
}

}  // namespace
}  // namespace gbio::test
