/// @file
/// Substitution scores for pairs of letters.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/span.hpp"

namespace gbio {

/// A score from -128 to 127 for each pair of letters. It is a small value in host memory.
///
/// Case is ignored, and a byte that is no letter of the matrix counts as its last letter. Rows
/// belong to the query and columns to the target, so the matrix need not be symmetric.
class ScoreMatrix {
 public:
  /// The most letters of a matrix.
  static constexpr int kMaxLetters = 32;

  /// `scores` holds a row for each of `letters`.
  /// @throws InvalidArgument if a letter repeats, if the sizes do not fit or a score is too large.
  ScoreMatrix(std::string_view letters, Span<const int> scores);

  /// Scores A, C, G and T by `match` and `mismatch`. Any other byte scores `other` against
  /// everything, itself included; parasail uses 0 for that, and minimap2 uses -1.
  static ScoreMatrix dna(int match, int mismatch, int other = 0);

  /// A built-in matrix, by one of `names()` in any case.
  /// @throws InvalidArgument that lists the names.
  static ScoreMatrix named(std::string_view name);
  /// BLOSUM45, 50, 62, 80 and 90, PAM30, 70 and 250, and EDNAFULL.
  static std::vector<std::string> names();

  /// Reads NCBI's format: a line of letters, and a line for each letter with it and its scores.
  /// `#` starts a comment.
  /// @throws InvalidArgument naming the line.
  static ScoreMatrix parse(std::string_view text);

  /// The built-in matrix of that name, or else the one in that file.
  /// @throws FileError naming the file, and the line if it is malformed.
  static ScoreMatrix load(const std::string& name_or_path);

  /// The number of letters.
  int size() const { return size_; }
  /// The letters in order, in upper case.
  std::string_view letters() const { return {letters_.data(), static_cast<std::size_t>(size_)}; }
  /// The place of `byte` among the letters.
  int index_of(char byte) const { return indices_[static_cast<unsigned char>(byte)]; }
  /// The score of two letters, by their places.
  int at(int row, int column) const { return scores_[row * kMaxLetters + column]; }
  /// The score of two bytes.
  int score(char query, char target) const { return at(index_of(query), index_of(target)); }

  /// The lowest score.
  int lowest() const { return lowest_; }
  /// The highest score.
  int highest() const { return highest_; }

 private:
  int size_ = 0;
  int lowest_ = 0;
  int highest_ = 0;
  std::array<char, kMaxLetters> letters_{};
  std::array<std::uint8_t, 256> indices_{};
  std::array<std::int8_t, kMaxLetters * kMaxLetters> scores_{};
};

}  // namespace gbio
