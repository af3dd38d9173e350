// Whether the latest layers have lost too much for skipping cells to pay on a GPU. This changes the
// time and never the result. The figures were measured on Hopper.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/poa/credit.hpp"

namespace gbio::detail::poa {

// For the layers of a window of `length` bases.
class NoiseLimit {
 public:
  GBIO_HOST_DEVICE NoiseLimit(int length, int credit, bool has_linear_gaps, bool is_crowded)
      : length_(length),
        credit_(std::max(credit, 0)),
        overhead_(is_crowded ? (has_linear_gaps ? 120 : 64) : length / 8),
        share_(length > kLongWindow            ? 0.5F
               : is_crowded && has_linear_gaps ? 0.36F
                                               : 0.333F),
        is_crowded_(is_crowded) {}

  GBIO_HOST_DEVICE bool can_pay() const { return length_ >= overhead_ + 2 * kShortestSeed; }

  // The loss of a layer with which skipping takes as long as the whole matrix.
  GBIO_HOST_DEVICE int loss(int bases) const {
    const int paying = std::max(length_ - overhead_, length_ / 4);
    const float for_window =
        share_ / kShortestSeed * static_cast<float>(paying) * static_cast<float>(credit_);
    return static_cast<int>(for_window * static_cast<float>(bases) / static_cast<float>(length_)) +
           1;
  }

  // By how much the layers must together miss that to change the choice. A crowded launch is more
  // patient, since a mixture of both ways misses the instruction cache, and is slower than either.
  GBIO_HOST_DEVICE int patience() const {
    return std::min((is_crowded_ ? 10 : 2) * loss(length_), 100 * credit_ + 2);
  }

 private:
  static constexpr int kLongWindow = 2048;

  int length_;
  int credit_;
  int overhead_;  // The fixed cost of skipping, in columns of the matrix.
  float share_;   // Of the credit of the other columns' seeds, which a layer may lose.
  bool is_crowded_;
};

// The windows of a batch are mostly alike, so a window begins with the noise of another.
struct Noise {
  int level = 0;  // 0 before the first layer.

  GBIO_HOST_DEVICE bool is_high() const { return level > 0; }

  // A level that changes its sign jumps to the far end. One bad layer counts only so much.
  GBIO_HOST_DEVICE Noise after(std::int64_t loss, int bases, const NoiseLimit& limit) const {
    const int far = limit.patience();
    const int allowed = limit.loss(bases);
    const int excess =
        static_cast<int>(std::clamp<std::int64_t>(loss, 0, std::int64_t{2} * allowed)) - allowed;
    const int next = (level == 0 ? -far : std::clamp(level, -far, far)) + excess;
    if (is_high() ? next <= 0 : next >= 0) return {is_high() ? -far : far};
    return {std::clamp(next, -far, far)};
  }
};

}  // namespace gbio::detail::poa
