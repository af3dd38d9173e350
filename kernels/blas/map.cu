// Element-wise updates of a strided batch.
//
// Work split: the elements are numbered across the whole batch, with the target's smallest step
//   innermost, and cut into packs. Consecutive threads take consecutive packs, so the split is the
//   same for one long vector, for millions of short ones, and for an interleaved batch.
// Memory: a thread issues the loads of all its packs before its first store. No shared memory.
// Indexing: a thread divides once, to find its first pack, and reaches the others by additions.
// Invariants, for a wide kernel:
//   - Every pack of the target, and of x and y except in ger, is contiguous and aligned to 16
//   bytes.
//   - A pack reaches into at most one more row, and the scalars do not vary by item.
//   - If rows have short packs, those end their rows.
#include "kernels/blas/map.hpp"

#include "kernels/blas/access.cuh"

namespace gbio::detail::blas {
namespace {

// The address of one operand's element, at a cursor.
template <class T>
class Track {
 public:
  GBIO_DEVICE Track(const Strided& operand, const Index& index)
      : address_(static_cast<char*>(operand.origin)) {
    const Index& step = operand.step;
    move((index.entry * step.entry + index.row * step.row + index.item * step.item) * sizeof(T));
  }

  GBIO_DEVICE T* get() const { return reinterpret_cast<T*>(address_); }
  GBIO_DEVICE void move(std::uintptr_t bytes) { address_ += static_cast<std::ptrdiff_t>(bytes); }
  GBIO_DEVICE void wrap(const Jumps& jumps, bool to_next_row, bool to_next_entry) {
    if (to_next_row) move(jumps.next_row);
    if (to_next_entry) move(jumps.next_entry);
  }

 private:
  char* address_;
};

// The first element of a pack, in every operand.
template <class T, bool kHasRows>
struct Cursor {
  Index index;
  Track<T> target, x, y;
  Track<Wide<T>> alpha, beta;

  static GBIO_DEVICE Cursor at(const MapArgs& args, std::int64_t element) {
    const auto [line, item] = args.items.divide(element);
    Index index{line, 0, item};
    if constexpr (kHasRows) {
      const auto [entry, row] = args.rows.divide(line);
      index = {entry, row, item};
    }
    const MapProblem& problem = args.problem;
    // Leaves out the axes along which an operand of ger does not vary.
    return {index,
            {problem.target, index},
            {problem.x, {index.entry, 0, item}},
            {problem.y, {index.entry, index.row, kHasRows ? 0 : item}},
            {problem.alpha.memory, {index.entry, 0, kHasRows ? 0 : item}},
            {problem.beta.memory, {index.entry, 0, item}}};
  }

  GBIO_DEVICE void hop(const MapArgs& args) {
    index.item += args.hop.item;
    index.row += args.hop.row;
    target.move(args.target.hop);
    x.move(args.x.hop);
    y.move(args.y.hop);
    alpha.move(args.alpha.hop);
    beta.move(args.beta.hop);
    wrap(args, index.item >= args.items.value());
  }

  // The same place counted from the next row, so at a negative item.
  GBIO_DEVICE Cursor in_next_row(const MapArgs& args) const {
    Cursor next = *this;
    next.wrap(args, true);
    return next;
  }

  // How many of `count` elements from here on lie in this row.
  GBIO_DEVICE int in_row(const MapArgs& args, int count) const {
    return count == 1 ? 1
                      : static_cast<int>(min(args.items.value() - index.item, std::int64_t{count}));
  }

  // How many of the `count` elements of a pack exist.
  GBIO_DEVICE int filled(const MapArgs& args, int count) const {
    if (count == 1 || !args.has_short_packs) return count;
    return static_cast<int>(min(args.problem.extent.item - index.item, std::int64_t{count}));
  }

  GBIO_DEVICE Wide<T> load_alpha(const MapProblem& problem) const {
    return problem.alpha.memory.origin != nullptr ? *alpha.get() : problem.alpha.value<Wide<T>>();
  }

  GBIO_DEVICE Wide<T> load_beta(const MapProblem& problem) const {
    return problem.beta.memory.origin != nullptr ? *beta.get() : problem.beta.value<Wide<T>>();
  }

  GBIO_DEVICE void wrap(const MapArgs& args, bool to_next_row) {
    if (to_next_row) index = {0, index.row + 1, index.item - args.items.value()};
    const bool to_next_entry = kHasRows ? index.row >= args.rows.value() : to_next_row;
    if (to_next_entry) index.row -= args.rows.value();
    // Without rows, `next_entry` includes `next_row`.
    target.wrap(args.target, kHasRows && to_next_row, to_next_entry);
    x.wrap(args.x, kHasRows && to_next_row, to_next_entry);
    y.wrap(args.y, kHasRows && to_next_row, to_next_entry);
    alpha.wrap(args.alpha, false, to_next_entry);
    beta.wrap(args.beta, false, to_next_entry);
  }
};

// One pack of copy, swap, scal or axpy, between its loads and its stores.
template <class T, bool kWide>
class VectorUpdate {
  using Memory = Access<T, kWide>;

 public:
  using Place = Cursor<T, false>;
  static constexpr int kCount = Memory::kCount;

  GBIO_DEVICE void load(const MapArgs& args, const Place& place) {
    const MapProblem& problem = args.problem;
    target_ = place.target.get();
    source_ = place.x.get();
    filled_ = place.filled(args, kCount);
    if (problem.op != MapOp::scal) x_ = Memory::load(source_, filled_);
    if (problem.op != MapOp::copy) old_ = Memory::load(target_, filled_);
    alpha_[0] = place.load_alpha(problem);
    split_ = problem.alpha.memory.origin != nullptr ? place.in_row(args, kCount) : kCount;
    if (split_ < kCount) alpha_[1] = place.in_next_row(args).load_alpha(problem);
  }

  GBIO_DEVICE void store(const MapProblem& problem) {
    if (problem.op == MapOp::swap) Memory::store(source_, old_, filled_);
    auto x = bit_cast<typename Memory::Items>(x_);
    const auto old = bit_cast<typename Memory::Items>(old_);
    if (problem.op == MapOp::scal) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) x[i] = narrow<T>(scaled(alpha(i), widen(old[i])));
      x_ = bit_cast<typename Memory::Held>(x);
    } else if (problem.op == MapOp::axpy) {
#pragma unroll
      for (int i = 0; i < kCount; ++i)
        x[i] = add_scaled(is_zero(alpha(i)), alpha(i), widen(x[i]), old[i]);
      x_ = bit_cast<typename Memory::Held>(x);
    }
    Memory::store(target_, x_, filled_);
  }

 private:
  GBIO_DEVICE Wide<T> alpha(int i) const { return i == 0 || i < split_ ? alpha_[0] : alpha_[1]; }

  T* target_;
  T* source_;
  typename Memory::Held x_, old_;
  Wide<T> alpha_[2];
  int filled_;
  int split_;  // The elements that take the first alpha.
};

// One pack of axpby, multiply or divide.
template <class T, bool kWide>
class Combination {
  using Memory = Access<T, kWide>;

 public:
  using Place = Cursor<T, false>;
  static constexpr int kCount = Memory::kCount;

  GBIO_DEVICE void load(const MapArgs& args, const Place& place) {
    const MapProblem& problem = args.problem;
    target_ = place.target.get();
    filled_ = place.filled(args, kCount);
    x_ = Memory::load(place.x.get(), filled_);
    y_ = Memory::load(place.y.get(), filled_);
    alpha_[0] = place.load_alpha(problem);
    beta_[0] = place.load_beta(problem);
    split_ = place.in_row(args, kCount);
    if (split_ == kCount) return;
    const Place next = place.in_next_row(args);
    alpha_[1] = next.load_alpha(problem);
    beta_[1] = next.load_beta(problem);
  }

  GBIO_DEVICE void store(const MapProblem& problem) {
    auto x = bit_cast<typename Memory::Items>(x_);
    const auto y = bit_cast<typename Memory::Items>(y_);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const bool first = i == 0 || i < split_;
      x[i] = combine(problem.op, first ? alpha_[0] : alpha_[1], x[i], first ? beta_[0] : beta_[1],
                     y[i]);
    }
    Memory::store(target_, bit_cast<typename Memory::Held>(x), filled_);
  }

 private:
  T* target_;
  typename Memory::Held x_, y_;
  Wide<T> alpha_[2], beta_[2];
  int filled_;
  int split_;  // The elements in the first row.
};

// One pack of ger. The vectors are small beside the matrix, and come through the cache.
template <class T, bool kWide>
class RankOneUpdate {
  using Memory = Access<T, kWide>;

 public:
  using Place = Cursor<T, true>;
  static constexpr int kCount = Memory::kCount;

  GBIO_DEVICE void load(const MapArgs& args, const Place& place) {
    const MapProblem& problem = args.problem;
    target_ = place.target.get();
    old_ = Memory::load(target_);
    alpha_[0] = place.load_alpha(problem);
    y_[0] = *place.y.get();
    split_ = place.in_row(args, kCount);
    const Place next = place.in_next_row(args);
    if (split_ < kCount) {
      alpha_[1] = next.load_alpha(problem);
      y_[1] = *next.y.get();
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      x_[i] = (i == 0 || i < split_ ? place.x.get() : next.x.get())[i * problem.x.step.item];
    }
  }

  GBIO_DEVICE void store(const MapProblem& problem) {
    const Wide<T> factors[2] = {alpha_[0] * conjugate_if(problem.conjugate_y, widen(y_[0])),
                                alpha_[1] * conjugate_if(problem.conjugate_y, widen(y_[1]))};
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const bool first = i == 0 || i < split_;
      old_[i] = add_scaled(first ? is_zero(alpha_[0]) : is_zero(alpha_[1]),
                           first ? factors[0] : factors[1],
                           conjugate_if(problem.conjugate_x, widen(x_[i])), old_[i]);
    }
    Memory::store(target_, old_);
  }

 private:
  T* target_;
  typename Memory::Items old_;
  T x_[kCount];
  T y_[2];
  Wide<T> alpha_[2];
  int split_;  // The elements in the first row.
};

// The fewer than two packs of elements that lie before the first pack and after the last.
template <class Single>
GBIO_DEVICE void update_edges(const MapArgs& args, std::int64_t in_packs) {
  const std::int64_t element = threadIdx.x < args.head ? threadIdx.x : threadIdx.x + in_packs;
  if (element >= args.elements) return;
  Single update{};
  update.load(args, Single::Place::at(args, element));
  update.store(args.problem);
}

template <template <class, bool> class UpdateOf, class T, bool kWide>
__global__ __launch_bounds__(kMaxMapThreads) void map(const __grid_constant__ MapArgs args) {
  using Update = UpdateOf<T, kWide>;
  constexpr int kPerThread = packs_per_thread(kWide, sizeof(T));
  const int threads = static_cast<int>(blockDim.x);
  const int per_block = kPerThread * threads;
  const std::int64_t first = block_number() * per_block;
  const int in_block = static_cast<int>(min(args.packs - first, std::int64_t{per_block}));
  const int ahead = in_block - static_cast<int>(threadIdx.x);

  auto place = Update::Place::at(args, args.head + (first + threadIdx.x) * Update::kCount);
  Update updates[kPerThread]{};
#pragma unroll
  for (int i = 0; i < kPerThread; ++i, place.hop(args)) {
    if (i * threads < ahead) updates[i].load(args, place);
  }
#pragma unroll
  for (int i = 0; i < kPerThread; ++i) {
    if (i * threads < ahead) updates[i].store(args.problem);
  }
  if constexpr (Update::kCount > 1) {
    if (first == 0) update_edges<UpdateOf<T, false>>(args, args.packs * Update::kCount);
  }
}

template <template <class, bool> class Update, class T>
Kernel<MapArgs> of_width(bool wide) {
  return wide ? kernel_handle<map<Update, T, true>>() : kernel_handle<map<Update, T, false>>();
}

}  // namespace

Kernel<MapArgs> map_kernel(MapOp op, NumberType type, bool wide) {
  return with_type(type, [&]<class T>(T) {
    if (is_combination(op)) return of_width<Combination, T>(wide);
    return op == MapOp::ger ? of_width<RankOneUpdate, T>(wide) : of_width<VectorUpdate, T>(wide);
  });
}

}  // namespace gbio::detail::blas
