// One recurrence for every mode, gap model and cell width. Highway compiles this file once for each
// instruction set.
//
// A row takes three steps. The moves from above need nothing of the row itself, and meanwhile each
// lane finds the best horizontal gap that leaves its own stretch of columns. A scan across the
// lanes turns those into the best gap that enters each stretch. A last sweep applies them. Gaps
// open from scores that have no horizontal gap yet, which loses nothing: two gaps in a row never
// beat one.

#include "host/poa/cpu/fill.hpp"

#include <algorithm>
#include <bit>

#include "host/runtime/vector_dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/poa/cpu/fill.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gbio::detail::poa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Cell, GapModel kModel, bool kLocal>
class Recurrence {
  using Tag = hn::ScalableTag<Cell>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr int kLanes = hn::MaxLanes(kTag);
  static constexpr int kScanSteps = std::countr_zero(unsigned{kLanes});
  static constexpr int kPlanes = gap_planes(kModel);
  static constexpr int kLines = std::max(kPlanes, 1);

  // One line of the gap score.
  struct Line {
    Vector open;
    Vector extend;
    Vector across[kScanSteps + 1];  // Extending over the stretches of 1, 2, 4... lanes.
  };

 public:
  HWY_INLINE explicit Recurrence(const StripedMatrix<Cell>& matrix)
      : matrix_(matrix), width_(std::int64_t{matrix.segments} * kLanes) {
    match_ = broadcast(matrix.scoring.match);
    for (int k = 0; k < kLines; ++k) {
      const std::int64_t extend = matrix.scoring.extend[k];
      lines_[k].open = broadcast(matrix.scoring.open[k]);
      lines_[k].extend = broadcast(extend);
      for (int step = 0; step < kScanSteps; ++step) {
        lines_[k].across[step] = broadcast(extend * matrix.segments * (1 << step));
      }
    }
  }

  HWY_INLINE void fill_row(std::int32_t row) const {
    Vector gaps[kLines];
    const auto predecessors = matrix_.rows->predecessors(row);
    move_down<true>(predecessors[0], row, gaps);
    for (std::int64_t i = 1; i < predecessors.size(); ++i) {
      move_down<false>(predecessors[i], row, gaps);
    }
    for (int k = 0; k < kLines; ++k) {
      const Vector from_border = add(broadcast(matrix_.border[row]), lines_[k].open);
      gaps[k] = scan<0>(shift<1>(gaps[k], from_border), lines_[k]);
    }
    move_right(row, gaps);
  }

 private:
  static HWY_INLINE Vector broadcast(std::int64_t value) {
    return hn::Set(kTag, static_cast<Cell>(std::max<std::int64_t>(value, kMinusInfinity<Cell>)));
  }

  static HWY_INLINE Vector add(Vector a, Vector b) {
    if constexpr (sizeof(Cell) == 2) {
      return hn::SaturatedAdd(a, b);
    } else {
      return hn::Add(a, b);
    }
  }

  // The best gap one step on: `gap` extended, or a new one opened from `score`.
  static HWY_INLINE Vector advance(Vector gap, Vector score, const Line& line) {
    if constexpr (kModel == GapModel::linear) {
      return add(hn::Max(gap, score), line.open);
    } else {
      return hn::Max(add(gap, line.extend), add(score, line.open));
    }
  }

  // Moves each lane kBy lanes up, and takes the lowest ones from `first`.
  template <int kBy>
  static HWY_INLINE Vector shift([[maybe_unused]] Vector lanes, Vector first) {
#if HWY_TARGET == HWY_SCALAR
    return first;
#else
    // Only whole 32-bit words can cross a wide vector.
    constexpr hn::Repartition<std::uint32_t, Tag> kWords;
    constexpr int kBytes = kBy * sizeof(Cell);
    constexpr std::uint32_t kCount = hn::MaxLanes(kWords);
    const auto words = hn::BitCast(kWords, lanes);
    const auto from =
        hn::And(hn::Iota(kWords, kCount - (kBytes + 3) / 4), hn::Set(kWords, kCount - 1));
    auto moved = hn::TableLookupLanes(words, hn::IndicesFromVec(kWords, from));
    if constexpr (kBytes == 2) moved = hn::Or(hn::ShiftLeft<16>(words), hn::ShiftRight<16>(moved));
    return hn::IfThenElse(hn::FirstN(kTag, kBy), first, hn::BitCast(kTag, moved));
#endif
  }

  // Lets the gap in each lane run on through all later lanes.
  template <int kStep>
  static HWY_INLINE Vector scan(Vector gap, const Line& line) {
    if constexpr (kStep == kScanSteps) {
      return gap;
    } else {
      const Vector earlier = shift<1 << kStep>(add(gap, line.across[kStep]), gap);
      return scan<kStep + 1>(hn::Max(gap, earlier), line);
    }
  }

  // Takes the diagonal and vertical moves from one predecessor. `gaps` receives the horizontal gaps
  // that leave each lane.
  template <bool kFirst>
  HWY_INLINE void move_down(std::int32_t predecessor, std::int32_t row, Vector* gaps) const {
    const Cell* above = matrix_.cells[predecessor];
    Cell* cells = matrix_.cells[row];
    const std::uint8_t byte = (*matrix_.rows)[row].base;
    const Vector base = broadcast(byte);
    const ScoreMatrix* letters = matrix_.scoring.matrix;
    const Cell* mismatches = matrix_.mismatches;
    if (letters != nullptr) mismatches += letters->index_of(static_cast<char>(byte)) * width_;
    Vector diagonal =
        shift<1>(hn::Load(kTag, above + width_ - kLanes), broadcast(matrix_.border[predecessor]));
    for (int k = 0; k < kLines; ++k) gaps[k] = broadcast(kMinusInfinity<Cell>);

    for (std::int64_t at = 0; at < width_; at += kLanes) {
      const auto matches = hn::Eq(hn::Load(kTag, matrix_.bases + at), base);
      const Vector up = hn::Load(kTag, above + at);
      Vector score =
          add(diagonal, hn::IfThenElse(matches, match_, hn::Load(kTag, mismatches + at)));
      diagonal = up;
      if constexpr (kPlanes == 0) score = hn::Max(score, add(up, lines_[0].open));
      for (int k = 0; k < kPlanes; ++k) {
        const std::int64_t in_plane = (k + 1) * width_ + at;
        Vector vertical = advance(hn::Load(kTag, above + in_plane), up, lines_[k]);
        if constexpr (!kFirst) vertical = hn::Max(vertical, hn::Load(kTag, cells + in_plane));
        hn::Store(vertical, kTag, cells + in_plane);
        score = hn::Max(score, vertical);
      }
      if constexpr (!kFirst) score = hn::Max(score, hn::Load(kTag, cells + at));
      if constexpr (kFirst && kLocal) score = hn::Max(score, hn::Zero(kTag));
      hn::Store(score, kTag, cells + at);
      for (int k = 0; k < kLines; ++k) gaps[k] = advance(gaps[k], score, lines_[k]);
    }
  }

  // Takes the horizontal moves, given the gaps that enter each lane.
  HWY_INLINE void move_right(std::int32_t row, Vector* gaps) const {
    Cell* cells = matrix_.cells[row];
    Vector best = hn::Zero(kTag);
    for (std::int64_t at = 0; at < width_; at += kLanes) {
      const Vector before = hn::Load(kTag, cells + at);
      Vector score = before;
      for (int k = 0; k < kLines; ++k) {
        score = hn::Max(score, gaps[k]);
        gaps[k] = advance(gaps[k], before, lines_[k]);
      }
      hn::Store(score, kTag, cells + at);
      if constexpr (kLocal) best = hn::Max(best, score);
    }
    if constexpr (kLocal) matrix_.row_best[row] = hn::GetLane(hn::MaxOfLanes(kTag, best));
  }

  const StripedMatrix<Cell> matrix_;
  const std::int64_t width_;
  Vector match_;
  Line lines_[kLines];
};

template <class Cell, GapModel kModel, bool kLocal>
void fill_rows(const StripedMatrix<Cell>& matrix, std::int32_t begin, std::int32_t end) {
  const Recurrence<Cell, kModel, kLocal> recurrence(matrix);
  for (std::int32_t row = begin; row < end; ++row) recurrence.fill_row(row);
}

template <class Cell, bool kLocal>
auto filler_for(GapModel model) {
  if (model == GapModel::linear) return fill_rows<Cell, GapModel::linear, kLocal>;
  if (model == GapModel::affine) return fill_rows<Cell, GapModel::affine, kLocal>;
  return fill_rows<Cell, GapModel::convex, kLocal>;
}

template <class Cell>
void fill_any(const StripedMatrix<Cell>& matrix, std::int32_t begin, std::int32_t end) {
  const GapModel model = matrix.scoring.model;
  (matrix.local ? filler_for<Cell, true>(model) : filler_for<Cell, false>(model))(matrix, begin,
                                                                                  end);
}

}  // namespace

void fill_narrow(const StripedMatrix<std::int16_t>& matrix, std::int32_t begin, std::int32_t end) {
  fill_any(matrix, begin, end);
}

void fill_wide(const StripedMatrix<std::int32_t>& matrix, std::int32_t begin, std::int32_t end) {
  fill_any(matrix, begin, end);
}

int count_lanes(int cell_bytes) {
  return cell_bytes == 2 ? hn::Lanes(hn::ScalableTag<std::int16_t>())
                         : hn::Lanes(hn::ScalableTag<std::int32_t>());
}

}  // namespace gbio::detail::poa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gbio::detail::poa {

int vector_lanes(int cell_bytes) { return GBIO_DISPATCH(count_lanes)(cell_bytes); }

void fill(const StripedMatrix<std::int16_t>& matrix, std::int32_t begin, std::int32_t end) {
  GBIO_DISPATCH(fill_narrow)(matrix, begin, end);
}

void fill(const StripedMatrix<std::int32_t>& matrix, std::int32_t begin, std::int32_t end) {
  GBIO_DISPATCH(fill_wide)(matrix, begin, end);
}

}  // namespace gbio::detail::poa
#endif
