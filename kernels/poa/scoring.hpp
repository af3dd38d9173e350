// Scores with their defaults filled in and their gap model decided.
#pragma once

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

}  // namespace gbio::detail::poa
