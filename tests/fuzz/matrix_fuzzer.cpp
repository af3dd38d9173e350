// Substitution matrices: any bytes are refused, or give a matrix that survives being written and
// read again.
#include "gbio/error.hpp"
#include "gbio/score_matrix.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

std::string text_of(const ScoreMatrix& matrix) {
  std::string text;
  for (const char letter : matrix.letters()) text += {' ', letter};
  for (const char row : matrix.letters()) {
    text += {'\n', row};
    for (const char column : matrix.letters()) {
      text += ' ' + std::to_string(matrix.score(row, column));
    }
  }
  return text;
}

void check(std::string_view text) {
  std::string once;
  try {
    once = text_of(ScoreMatrix::parse(text));
  } catch (const InvalidArgument& error) {
    return require(std::string_view{error.what()}.find("line") != std::string_view::npos,
                   "an error names the line");
  }
  require(text_of(ScoreMatrix::parse(once)) == once, "what was written reads back the same");
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gbio::test::check({data, size});
  return 0;
}
