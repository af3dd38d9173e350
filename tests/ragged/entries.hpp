// Random ragged operands, on the host as exact values and in a back end's memory.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <random>

#include "gbio/buffer.hpp"
#include "gbio/ragged.hpp"

namespace gbio::test {

using Value = std::complex<double>;
using Extents = std::vector<std::int32_t>;
using Cell = std::function<Value(int entry, int row, int col)>;

constexpr Value kUnread{NAN, NAN};

// What all operands of one call share.
struct Dice {
  const Context& ctx;
  bool is_complex;
  std::mt19937 random;
  bool is_uniform = false;  // All entries have one shape, which the host knows.
  bool is_plain = false;    // No entry has gaps, most vectors are aligned, and beta is often 0.
  int kernel = -1;          // The one to run, if it can serve.

  std::vector<std::shared_ptr<void>> sources = {};  // Of copies that may be under way.

  // Unlike a Buffer's constructor, it does not wait, which takes long on a GPU that others use.
  template <class T>
  Buffer<T> upload(std::vector<T> values) {
    Buffer<T> buffer{ctx, std::ssize(values)};
    const auto source = std::make_shared<std::vector<T>>(std::move(values));
    ctx.copy_bytes(buffer.data(), source->data(), buffer.bytes());
    sources.push_back(source);
    return buffer;
  }

  int below(int count) { return static_cast<int>(random() % count); }
  template <class Enum>
  Enum any(int count) {
    return static_cast<Enum>(below(count));
  }
  Value value() { return {below(5) - 2.0, is_complex ? below(5) - 2.0 : 0}; }
  Cell values() {
    return [this](int, int, int) { return value(); };
  }

  // The last entry has the largest size.
  Extents sizes(int count, int largest) {
    if (is_uniform) return Extents(count, below(2) == 0 ? largest : 1 + below(largest));
    Extents all(count, largest);
    for (int b = 0; b + 1 < count; ++b) all[b] = below(std::min(largest, 70) + 1);
    return all;
  }
};

// Entries with gaps, in the order of their numbers or against it. A vector is a column.
class Entries {
 public:
  Entries(Dice& dice, const Extents& rows, const Extents& cols, bool is_vector, const Cell& cell)
      : rows_(rows),
        cols_(cols),
        lds_(rows.size()),
        offsets_(rows.size()),
        order_(is_vector ? Order::row_major : dice.any<Order>(2)),
        by_pointers_(dice.below(2) == 0),
        is_packed_(dice.is_plain || (!is_vector && dice.below(3) == 0)),
        is_uniform_(dice.is_uniform) {
    const bool is_reversed = dice.below(2) == 0;
    const int shared_gap = dice.below(3);
    const bool is_aligned = (is_vector && dice.is_plain) || (is_uniform_ && dice.below(2) == 0);
    for (int i = 0; i < count(); ++i) {
      const int b = is_reversed ? count() - 1 - i : i;
      const bool by_rows = order_ == Order::row_major;
      lds_[b] = (by_rows ? cols[b] : rows[b]) + (is_packed_    ? 0
                                                 : is_uniform_ ? shared_gap
                                                               : dice.below(3));
      offsets_[b] = is_aligned && i != 1 ? (std::ssize(values_) + 7) / 8 * 8
                                         : std::ssize(values_) + dice.below(3);
      values_.resize(offsets_[b] + std::int64_t{lds_[b]} * (by_rows ? rows[b] : cols[b]), kUnread);
      if (is_vector && !is_uniform_ && !is_packed_ && dice.below(4) == 0) lds_[b] = -lds_[b];
    }
    for_each([&](int b, int i, int j) { at(b, i, j) = cell(b, i, j); });
  }

  int count() const { return static_cast<int>(rows_.size()); }
  Value& at(int b, int i, int j = 0, Op op = Op::none) {
    if (op != Op::none) std::swap(i, j);
    if (lds_[b] < 0) i -= rows_[b] - 1;
    return values_[offsets_[b] + (order_ == Order::row_major ? i * lds_[b] + j : j * lds_[b] + i)];
  }
  Value applied(Op op, int b, int i, int j) {
    return op == Op::conjugate_transpose ? std::conj(at(b, i, j, op)) : at(b, i, j, op);
  }
  void for_each(const std::function<void(int, int, int)>& body) const {
    for (int b = 0; b < count(); ++b) {
      for (int i = 0; i < rows_[b] * cols_[b]; ++i) body(b, i / cols_[b], i % cols_[b]);
    }
  }

 protected:
  Extents rows_, cols_, lds_;
  std::vector<std::int64_t> offsets_;
  std::vector<Value> values_;
  Order order_;
  bool by_pointers_, is_packed_, is_uniform_;
};

template <class T>
T stored_as(Value value) {
  if constexpr (std::is_same_v<T, RealOf<T>>) {
    return T(static_cast<ScalarOf<T>>(value.real()));
  } else {
    return T(value);
  }
}

// The same in the back end's memory. The test changes the values on the host to what it expects.
template <class T>
class Uploaded : public Entries {
 public:
  Uploaded(Dice& dice, const Extents& rows, const Extents& cols, bool is_vector, const Cell& cell)
      : Entries(dice, rows, cols, is_vector, cell),
        memory_(dice.upload(converted())),
        on_rows_(dice.upload(rows_)),
        on_cols_(dice.upload(cols_)),
        on_lds_(dice.upload(lds_)),
        on_offsets_(dice.upload(offsets_)),
        pointers_(dice.upload(addresses())) {}
  // Vectors.
  Uploaded(Dice& dice, const Extents& n)
      : Uploaded(dice, n, Extents(n.size(), 1), true, dice.values()) {}
  // Matrices whose op is rows x cols.
  Uploaded(Dice& dice, Op op, const Extents& rows, const Extents& cols, const Cell& cell)
      : Uploaded(dice, op == Op::none ? rows : cols, op == Op::none ? cols : rows, false, cell) {}

  RaggedVectorBatch<T> vectors() {
    const Sizes n = is_uniform_ ? Sizes{rows_[0]} : Sizes{on_rows_};
    const Sizes inc = is_uniform_ ? Sizes{lds_[0]} : Sizes{on_lds_};
    return by_pointers_ ? RaggedVectorBatch{pointers_, n, inc}
                        : RaggedVectorBatch{memory_, on_offsets_, n, inc};
  }
  RaggedMatrixBatch<T> matrices() {
    const Sizes rows = is_uniform_ ? Sizes{rows_[0]} : Sizes{on_rows_};
    const Sizes cols = is_uniform_ ? Sizes{cols_[0]} : Sizes{on_cols_};
    const Sizes ld = is_packed_ ? Sizes{0} : is_uniform_ ? Sizes{lds_[0]} : Sizes{on_lds_};
    return by_pointers_ ? RaggedMatrixBatch{pointers_, rows, cols, order_, ld}
                        : RaggedMatrixBatch{memory_, on_offsets_, rows, cols, order_, ld};
  }

  int wrong_elements() const {
    const std::vector<T> found = memory_.to_host(), expected = converted();
    int wrong = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const bool is_unread = std::isnan(values_[i].real());
      // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself, in any type.
      wrong += (is_unread ? found[i] != found[i] : found[i] == expected[i]) ? 0 : 1;
    }
    return wrong;
  }

 private:
  std::vector<T> converted() const {
    std::vector<T> all(values_.size());
    std::ranges::transform(values_, all.begin(), stored_as<T>);
    return all;
  }
  std::vector<T*> addresses() {
    std::vector<T*> all(count());
    for (int b = 0; b < count(); ++b)
      all[b] = rows_[b] * cols_[b] == 0 ? nullptr : memory_.data() + offsets_[b];
    return all;
  }

  Buffer<T> memory_;
  Buffer<std::int32_t> on_rows_, on_cols_, on_lds_;
  Buffer<std::int64_t> on_offsets_;
  Buffer<T*> pointers_;
};

// A real factor for each entry, of which some are 0.
template <class S>
struct Factors {
  Factors(Dice& dice, int count, bool are_zero = false) : values(count), memory(dice.ctx, 0) {
    for (double& value : values) value = are_zero ? 0 : std::array{0, 1, 1, -1, 2}[dice.below(5)];
    memory = dice.upload(std::vector<S>(values.begin(), values.end()));
  }
  Scalar<S> argument() const { return Scalar<S>::per_entry(memory.data()); }
  Value times(int b, Value value) const { return values[b] == 0 ? 0 : values[b] * value; }

  std::vector<double> values;
  Buffer<S> memory;
};

}  // namespace gbio::test
