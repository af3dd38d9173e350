// The two ways in which the algorithms see one entry: as a padded copy, or where it lies.
#pragma once

#include "kernels/factor/arithmetic.hpp"

namespace gbio::detail::factor {

// The part of a row that lies in one panel.
template <class T>
struct alignas(16) Quad {
  T items[kPanel];

  GBIO_STEP T& operator[](int index) { return items[index]; }
  GBIO_STEP const T& operator[](int index) const { return items[index]; }

  GBIO_STEP Quad operator+(Quad other) const {
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) other[c] = items[c] + other[c];
    return other;
  }
};

// A copy. Where quads are used, it is row-major, and the rows are aligned and padded to whole
// quads. The padding holds anything, so no result may depend on it.
template <class T>
struct Tile {
  using Element = T;

  T* first;
  int pitch, rows, cols;
  int col_step = 1;

  GBIO_STEP T& operator()(int row, int col = 0) const { return first[offset(row, col)]; }
  GBIO_STEP Quad<T> load(int row, int col) const {
    return *reinterpret_cast<const Quad<T>*>(first + offset(row, col));
  }
  GBIO_STEP void store(int row, int col, const Quad<T>& quad) const {
    *reinterpret_cast<Quad<T>*>(first + offset(row, col)) = quad;
  }
  // For single elements alone.
  GBIO_STEP Tile transposed() const { return {first, col_step, cols, rows, pitch}; }

 private:
#ifdef __CUDACC__
  GBIO_STEP int offset(int row, int col) const { return row * pitch + col * col_step; }
#else
  std::int64_t offset(std::int64_t row, int col) const { return row * pitch + col * col_step; }
#endif
};

// The caller's own matrix. The elements of a quad outside it, or outside `part`, read as 0 and
// are not written.
template <class T>
struct InPlace {
  using Element = T;

  T* first;
  std::int64_t row_step, col_step;
  int rows, cols;
  Part part;

  GBIO_STEP static InPlace of(const Operand& operand, std::int64_t entry, Part part = Part::all) {
    return {operand.at<T>(entry), operand.row_step, operand.col_step,
            operand.rows,         operand.cols,     part};
  }

  GBIO_STEP T& operator()(int row, int col = 0) const {
    return first[row * row_step + col * col_step];
  }
  GBIO_STEP Quad<T> load(int row, int col) const {
    Quad<T> quad;
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) quad[c] = col + c < end(row) ? (*this)(row, col + c) : T{};
    return quad;
  }
  GBIO_STEP void store(int row, int col, const Quad<T>& quad) const {
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) {
      if (col + c < end(row)) (*this)(row, col + c) = quad[c];
    }
  }

 private:
  GBIO_STEP int end(int row) const { return part == Part::lower ? row + 1 : cols; }
};

// The operands of one entry. `Item` is the type of the job's list.
template <template <class> class Matrix, class T, class Item>
struct Entry {
  Matrix<T> a, b;
  Matrix<Item> list;
  T* work;
};

// A team's threads as a grid over the columns and rows of a matrix. Those of one column are in one
// warp.
struct Split {
  int col, across;
  int row, down;
};

// Calls body(row, col) for each element of `matrix`, and then joins the team.
template <class Team, class Matrix, class Body>
GBIO_STEP void for_each_element(Team& team, const Matrix& matrix, const Body& body) {
  const Split split = team.split(matrix.cols);
  GBIO_NO_UNROLL
  for (int col = split.col; col < matrix.cols; col += split.across) {
    GBIO_NO_UNROLL
    for (int row = split.row; row < matrix.rows; row += split.down) body(row, col);
  }
  team.sync();
}

template <class Team, class Matrix>
GBIO_STEP void swap_rows(const Team& team, const Matrix& a, int first, int second) {
  if (first == second) return;
  GBIO_NO_UNROLL
  for (int col = kPanel * team.rank; col < a.cols; col += kPanel * team.size) {
    const auto upper = a.load(first, col);
    const auto lower = a.load(second, col);
    a.store(first, col, lower);
    a.store(second, col, upper);
  }
}

// Runs `Algorithm` on one entry, and returns its `info`.
template <class Algorithm, class Team, template <class> class Matrix, class T, class Item>
GBIO_STEP int run_entry(Team& team, const Job& job, const Entry<Matrix, T, Item>& entry) {
  const auto conjugate_b = [&] {
    if (!kIsComplex<T> || !job.steps.conjugate) return;
    for_each_element(team, entry.b,
                     [&](int i, int j) { entry.b(i, j) = conjugated(entry.b(i, j)); });
  };
  conjugate_b();
  const int info = Algorithm::run(team, job, entry);
  conjugate_b();
  return info;
}

}  // namespace gbio::detail::factor
