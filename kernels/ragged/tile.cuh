// A warp's way through a rectangle of up to 32 x 32 elements, between global and shared memory.
#pragma once

#include "kernels/matmul/copy.cuh"
#include "kernels/ragged/schedule.cuh"

namespace gbio::detail::ragged {

// Where a rectangle lies in shared memory.
template <class S>
struct Place {
  S* first;
  int row_step, col_step;
};

// Adjacent lanes take adjacent elements in global memory. If those lines are short, the warp takes
// two or four of them in each pass.
template <class T, class S = T>
class Tile {
 public:
  GBIO_DEVICE Tile(const Matrix& matrix, std::int64_t row, std::int64_t col, int rows, int cols,
                   const Place<S>& place) {
    const auto size = [](std::int64_t step) { return step < 0 ? -step : step; };
    by_rows_ = size(matrix.col_step) <= size(matrix.row_step);
    const int length = by_rows_ ? cols : rows;
    const int lines = by_rows_ ? rows : cols;
    const int bits = length > 16 ? 5 : length > 8 ? 4 : 3;
    position_ = warp::lane() & ((1 << bits) - 1);
    line_ = warp::lane() >> bits;
    lines_at_once_ = warp::kLanes >> bits;
    passes_ = position_ < length ? (lines - line_ + lines_at_once_ - 1) >> (5 - bits) : 0;
    global_ = matrix.at<T>(row + this->row(0), col + this->col(0));
    shared_ = place.first + this->row(0) * place.row_step + this->col(0) * place.col_step;
    global_step_ = (by_rows_ ? matrix.row_step : matrix.col_step) * lines_at_once_;
    shared_step_ = (by_rows_ ? place.row_step : place.col_step) * lines_at_once_;
  }

  // Those in which this lane has an element.
  GBIO_DEVICE int passes() const { return passes_; }
  GBIO_DEVICE int row(int pass) const {
    return by_rows_ ? line_ + pass * lines_at_once_ : position_;
  }
  GBIO_DEVICE int col(int pass) const {
    return by_rows_ ? position_ : line_ + pass * lines_at_once_;
  }
  GBIO_DEVICE T& global(int pass) const { return global_[pass * global_step_]; }
  GBIO_DEVICE S& shared(int pass) const { return shared_[pass * shared_step_]; }

  // Calls body(global, shared, pass) for each element of this lane.
  template <class Body>
  GBIO_DEVICE void for_each(const Body& body) const {
    T* global = global_;
    S* shared = shared_;
#pragma unroll 4
    for (int pass = 0; pass < passes_; ++pass, global += global_step_, shared += shared_step_)
      body(global, shared, pass);
  }

  GBIO_DEVICE void start_load() const {
    for_each([](const T* global, S* shared, int) { level3::start_element_copy(shared, global); });
  }

  // Elements too narrow for an asynchronous copy pass through registers, kCount passes at a time.
  template <int kCount>
  GBIO_DEVICE Pack<T, kCount> fetch(int first) const {
    Pack<T, kCount> values{};
    const T* global = global_ + first * global_step_;
#pragma unroll
    for (int i = 0; i < kCount; ++i, global += global_step_) {
      if (first + i < passes_) values[i] = *global;
    }
    return values;
  }
  template <int kCount>
  GBIO_DEVICE void put(int first, const Pack<T, kCount>& values) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (first + i < passes_) shared(first + i) = values[i];
    }
  }

 private:
  T* global_;
  S* shared_;
  std::int64_t global_step_;
  int shared_step_, passes_, position_, line_, lines_at_once_;
  bool by_rows_;
};

// After this, every lane sees the copies of the whole warp.
GBIO_DEVICE void await_warp_copies() {
  finish_wide_copies();
  warp::sync();
}

// Of an element that is only moved. Only complex numbers are conjugated, whose last bit is the sign
// of the imaginary part.
template <class T>
GBIO_DEVICE T flipped(T value, [[maybe_unused]] bool conjugate) {
  if constexpr (sizeof(T) >= 8) {
    auto words = bit_cast<Pack<std::uint32_t, sizeof(T) / 4>>(value);
    words[sizeof(T) / 4 - 1] ^= conjugate ? 1U << 31 : 0;
    value = bit_cast<T>(words);
  }
  return value;
}

// Takes `known` times a column, which starts on a chunk, from the unknowns from `first` on.
template <class T, int kRows>
GBIO_DEVICE void subtract_column(const T* column, bool conjugate, T known, int first,
                                 T (&x)[kRows]) {
  constexpr int kPack = level3::kChunkBytes / sizeof(T);
#pragma unroll
  for (int r = 0; r < kRows; r += kPack) {
    if (r + kPack <= first) continue;
    const Pack<T, kPack> pack = load_pack<kPack>(column + r);
#pragma unroll
    for (int e = 0; e < kPack; ++e) {
      if (r + e >= first)
        x[r + e] = multiply_add(conjugate_if(conjugate, pack[e]), -known, x[r + e]);
    }
  }
}

// What the works on matrices share: a block of small entries gives its tasks to single threads.
template <class T, Kind kWhich>
struct MatrixWork {
  using Element = T;
  static constexpr Kind kKind = kWhich;

  static GBIO_DEVICE int size_of(const Problem&, const Job& job) { return max(job.m, job.n); }
  static GBIO_DEVICE int lanes_for(const Problem&, int, int largest) {
    return largest <= kSmallSide ? 1 : warp::kLanes;
  }
};

// Rectangle `number`, of those of height x width that cover a result. Both are powers of two.
GBIO_DEVICE Rectangle rectangle_of(const Job& job, std::int64_t number, int height, int width) {
  const unsigned across = (static_cast<unsigned>(job.n) + width - 1) >> (31 - __clz(width));
  const unsigned down = number >> 32 == 0 ? static_cast<unsigned>(number) / across
                                          : static_cast<unsigned>(number / across);
  const int row = static_cast<int>(down) * height;
  const int col = static_cast<int>(static_cast<unsigned>(number) - down * across) * width;
  return {row, col, min(height, job.m - row), min(width, job.n - col)};
}

}  // namespace gbio::detail::ragged
