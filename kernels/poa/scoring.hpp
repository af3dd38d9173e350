// Scores with their defaults filled in and their gap model decided.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

enum class GapModel { linear, affine, convex };

// A gap scores the better of two lines, open[i] + (length - 1) * extend[i]. Under the linear and
// the affine model both are the same line, and under the linear one extend equals open.
struct Scoring {
  GapModel model;
  int match;
  int mismatch;
  int open[2];
  int extend[2];
  // With a matrix, `match` and `mismatch` are its highest and lowest score. It is in host memory.
  const ScoreMatrix* matrix = nullptr;

  int pair(std::uint8_t node, char base) const {
    if (matrix != nullptr) return matrix->score(base, static_cast<char>(node));
    return node == static_cast<std::uint8_t>(base) ? match : mismatch;
  }

  // No step scores less.
  GBIO_HOST_DEVICE int lowest_step() const {
    return std::min(std::min(match, mismatch), std::min(open[1], INT8_MIN));
  }
  GBIO_HOST_DEVICE bool fits_bytes() const {
    return lowest_step() == INT8_MIN && std::max(match, mismatch) <= INT8_MAX;
  }
  // Whether a path can be judged by its loss, which is what skipping and the bound on it do.
  GBIO_HOST_DEVICE bool has_losses() const {
    return matrix == nullptr && fits_bytes() && match > 0 && mismatch < match;
  }

  GBIO_HOST_DEVICE std::int64_t gap(std::int64_t length) const {
    if (length == 0) return 0;
    const std::int64_t first = open[0] + (length - 1) * extend[0];
    const std::int64_t second = open[1] + (length - 1) * extend[1];
    return first > second ? first : second;
  }
};

inline Scoring resolve(const PoaScores& scores) {
  const int gap = scores.gap;
  const int extend = scores.extend.value_or(gap);
  const int gap2 = scores.gap2.value_or(gap);
  const int extend2 = scores.extend2.value_or(extend);
  if (gap >= extend)
    return {GapModel::linear, scores.match, scores.mismatch, {gap, gap}, {gap, gap}};
  if (gap <= gap2 || extend >= extend2) {
    return {GapModel::affine, scores.match, scores.mismatch, {gap, gap}, {extend, extend}};
  }
  return {GapModel::convex, scores.match, scores.mismatch, {gap, gap2}, {extend, extend2}};
}

// The result refers to the options' matrix.
inline Scoring resolve(const PoaOptions& options) {
  Scoring scoring = resolve(options.scores);
  if (!options.matrix) return scoring;
  scoring.matrix = &*options.matrix;
  scoring.match = options.matrix->highest();
  scoring.mismatch = options.matrix->lowest();
  return scoring;
}

}  // namespace gbio::detail::poa
