#include "gbio/score_matrix.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>

#include "host/runtime/message.hpp"
#include "host/scores/built_in.hpp"

namespace gbio {
namespace {

using detail::BuiltInMatrix;
using detail::concat;

constexpr std::string_view kMatrixClass = "ScoreMatrix";

// Unlike std::toupper, it does not depend on the locale.
char upper_case(char byte) { return byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte; }

const BuiltInMatrix* find_built_in(std::string_view name) {
  for (const BuiltInMatrix& matrix : detail::built_in_matrices()) {
    if (std::ranges::equal(name, matrix.name, {}, upper_case)) return &matrix;
  }
  return nullptr;
}

std::string built_in_names() {
  std::string list;
  for (const std::string& name : ScoreMatrix::names()) list += (list.empty() ? "" : ", ") + name;
  return list;
}

// Reads a matrix a line at a time. Its errors are of type Failure, and begin with `source`.
template <class Failure>
class MatrixParser {
 public:
  explicit MatrixParser(std::string source) : source_(std::move(source)) {}

  ScoreMatrix parse(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(line.size());
      text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
      ++line_;
      std::string bare{line.substr(0, line.find('#'))};
      std::erase(bare, '"');  // R and spreadsheets put the letters in quotes.
      std::istringstream stream{bare};
      const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
      if (!words.empty()) letters_.empty() ? read_letters(words) : read_row(words);
    }
    if (letters_.empty()) throw Failure(source_ + ": there is no line of letters");
    for (const char letter : letters_) {
      if (rows_.find(letter) == std::string::npos) fail("the matrix ends without row ", letter);
    }
    return {letters_, scores_};
  }

 private:
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw Failure(concat(source_, ": line ", line_, ": ", parts...));
  }

  char letter_in(const std::string& word) const {
    if (!std::ranges::all_of(word, [](char byte) { return byte > ' ' && byte <= '~'; })) {
      fail("this is not plain text");
    }
    if (word.size() != 1) fail("expected a single letter, but found '", word.substr(0, 20), "'");
    return upper_case(word[0]);
  }

  void read_letters(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const char letter = letter_in(word);
      if (letters_.find(letter) != std::string::npos) fail("the letter ", letter, " repeats");
      letters_ += letter;
    }
    if (letters_.size() > ScoreMatrix::kMaxLetters) {
      fail("there are ", letters_.size(), " letters, and the most is ", ScoreMatrix::kMaxLetters);
    }
    scores_.resize(letters_.size() * letters_.size());
  }

  void read_row(const std::vector<std::string>& words) {
    const char letter = letter_in(words[0]);
    const std::size_t row = letters_.find(letter);
    if (row == std::string::npos) fail("row ", letter, " is not in the line of letters");
    if (rows_.find(letter) != std::string::npos) fail("row ", letter, " repeats");
    if (words.size() != letters_.size() + 1) {
      fail("row ", letter, " has ", words.size() - 1, " scores for ", letters_.size(), " letters");
    }
    rows_ += letter;
    for (std::size_t column = 0; column < letters_.size(); ++column) {
      const std::string& word = words[column + 1];
      // Biopython writes 4 as 4.0.
      const char* const end = word.data() + word.size() - (word.ends_with(".0") ? 2 : 0);
      std::int8_t score = 0;
      const auto read = std::from_chars(word.data() + word.starts_with('+'), end, score);
      if (read.ec != std::errc{} || read.ptr != end) {
        fail("'", word.substr(0, 20), "' is not a whole number from -128 to 127");
      }
      scores_[row * letters_.size() + column] = int{score};
    }
  }

  std::string source_;
  int line_ = 0;
  std::string letters_;
  std::string rows_;  // The letters of those read so far.
  std::vector<int> scores_;
};

void require_small_score(std::string_view name, int score) {
  if (score < INT8_MIN || score > INT8_MAX) {
    detail::refuse(kMatrixClass, name, " is ", score, ", but must be from -128 to 127");
  }
}

}  // namespace

ScoreMatrix::ScoreMatrix(std::string_view letters, Span<const int> scores) {
  if (letters.empty() || letters.size() > kMaxLetters) {
    detail::refuse(kMatrixClass, "there are ", letters.size(), " letters, but must be 1 to ",
                   kMaxLetters);
  }
  size_ = static_cast<int>(letters.size());
  if (scores.size() != size_ * size_) {
    detail::refuse(kMatrixClass, "scores has ", scores.size(), " elements, but ", size_,
                   " letters need ", size_ * size_);
  }
  std::ranges::transform(letters, letters_.begin(), upper_case);
  for (int row = 0; row < size_; ++row) {
    if (this->letters().rfind(letters_[row]) != static_cast<std::size_t>(row)) {
      detail::refuse(kMatrixClass, "the letter ", letters_[row], " repeats");
    }
    for (int column = 0; column < size_; ++column) {
      require_small_score("a score", scores[row * size_ + column]);
      scores_[row * kMaxLetters + column] = static_cast<std::int8_t>(scores[row * size_ + column]);
    }
  }
  for (std::size_t byte = 0; byte < indices_.size(); ++byte) {
    const std::size_t place = this->letters().find(upper_case(static_cast<char>(byte)));
    indices_[byte] = static_cast<std::uint8_t>(std::min(place, letters.size() - 1));
  }
  lowest_ = *std::min_element(scores.begin(), scores.end());
  highest_ = *std::max_element(scores.begin(), scores.end());
}

ScoreMatrix ScoreMatrix::dna(int match, int mismatch, int other) {
  require_small_score("match", match);
  require_small_score("mismatch", mismatch);
  require_small_score("other", other);
  std::array<int, 25> scores{};
  scores.fill(other);
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      scores[5 * row + column] = row == column ? match : mismatch;
    }
  }
  return {"ACGTN", scores};
}

ScoreMatrix ScoreMatrix::named(std::string_view name) {
  const BuiltInMatrix* const matrix = find_built_in(name);
  if (matrix == nullptr) {
    detail::refuse(kMatrixClass, "name is '", name, "', but must be one of ", built_in_names());
  }
  std::vector<int> scores;
  for (std::size_t row = 0; row < matrix->letters.size(); ++row) {
    for (std::size_t column = 0; column < matrix->letters.size(); ++column) {
      const auto [low, high] = std::minmax(row, column);
      scores.push_back(matrix->triangle[high * (high + 1) / 2 + low]);
    }
  }
  return {matrix->letters, scores};
}

std::vector<std::string> ScoreMatrix::names() {
  std::vector<std::string> all;
  for (const BuiltInMatrix& matrix : detail::built_in_matrices()) all.emplace_back(matrix.name);
  return all;
}

ScoreMatrix ScoreMatrix::parse(std::string_view text) {
  return MatrixParser<InvalidArgument>{concat("gbio::", kMatrixClass)}.parse(text);
}

ScoreMatrix ScoreMatrix::load(const std::string& name_or_path) {
  if (find_built_in(name_or_path) != nullptr) return named(name_or_path);
  constexpr std::streamsize kMostBytes = 1 << 20;
  std::string text(kMostBytes, '\0');
  std::ifstream file{name_or_path, std::ios::binary};
  if (!file || file.read(text.data(), kMostBytes).bad()) {
    throw FileError(concat(name_or_path, ": ", std::generic_category().message(errno),
                           "; the built-in matrices are ", built_in_names()));
  }
  if (!file.eof()) throw FileError(name_or_path + ": it is too large to be a matrix of scores");
  text.resize(file.gcount());
  return MatrixParser<FileError>{name_or_path}.parse(text);
}

}  // namespace gbio
