// The level 1 routines and gemv on ragged batches.
//
// Work split: see schedule.cuh. The lanes of a team take adjacent elements or packs of a vector. In
//   gemv they spread along whichever axis of the matrix has adjacent elements.
// Memory: straight from and to global memory. A lane issues several loads before it uses the first.
// Invariants:
//   - Lanes and parts merge in a fixed order, so the same call gives the same bits.
#include "kernels/ragged/schedule.cuh"
#include "kernels/ragged/vector_steps.cuh"

namespace gbio::detail::ragged {
namespace {

// The elements of a vector that a lane loads at once.
template <class T>
constexpr int kInFlight = sizeof(T) == 2 ? 16 : 8;

template <class T, Kind kWhich>
struct VectorWork {
  using Element = T;
  static constexpr Kind kKind = kWhich;
  static constexpr int kWarpBytes = 0;
  static constexpr int kLeastBlocks = sizeof(T) <= 4 ? 7 : sizeof(T) == 8 ? 5 : 4;
};

// A lane's elements of a vector: `count` of them, `step` apart.
template <class T>
struct Stride {
  T* next;
  std::int64_t step;

  GBIO_DEVICE Stride(const Matrix& vector, std::int64_t first, int lanes)
      : next(vector.at<T>(first)), step(vector.row_step * lanes) {}

  GBIO_DEVICE Pack<T, kInFlight<T>> load(int count) const {
    Pack<T, kInFlight<T>> values{};
    const T* own = next;
#pragma unroll
    for (int i = 0; i < kInFlight<T>; ++i, own += step) {
      if (i < count) values[i] = *own;
    }
    return values;
  }
  GBIO_DEVICE void store(const Pack<T, kInFlight<T>>& values, int count) const {
    T* own = next;
#pragma unroll
    for (int i = 0; i < kInFlight<T>; ++i, own += step) {
      if (i < count) *own = values[i];
    }
  }
  GBIO_DEVICE void advance() { next += kInFlight<T> * step; }
};

// How many of the elements from `first` to `end` fall to the lane that takes `first`.
GBIO_DEVICE int share_of(int first, int end, int lanes) {
  return first < end ? ((end - first - 1) >> (31 - __clz(lanes))) + 1 : 0;
}

// Those of a vector that fall to `task`, if each task has up to so many.
GBIO_DEVICE int elements_of(const Task& task, int per_task) {
  return static_cast<int>(min(task.end * per_task, std::int64_t{task.job->m}) -
                          task.first * per_task);
}

// How a team shares the next kInFlight elements for each lane, of which so many are `left`. If they
// are narrow and aligned, a lane takes packs of adjacent ones.
template <class T>
struct Round {
  static constexpr int kPack = kWidestAccess / sizeof(T);

  int lanes, lane;
  bool is_wide;
  int count;  // This lane's elements, if below kInFlight.

  static GBIO_DEVICE bool allows_packs(const Matrix& vector) {
    return vector.first == nullptr ||
           (vector.row_step == 1 &&
            reinterpret_cast<std::uintptr_t>(vector.first) % kWidestAccess == 0);
  }

  GBIO_DEVICE Round(const Task& task, int left, bool has_packs)
      : lanes(task.lanes),
        lane(task.lane()),
        is_wide(kPack > 2 && has_packs && (left >= lanes * kInFlight<T> || left % kPack == 0)),
        count(is_wide ? share_of(lane, left / kPack, lanes) * kPack : share_of(lane, left, lanes)) {
  }

  // Of this lane's element i, from the start of the round.
  GBIO_DEVICE int place(int i) const { return is_wide ? wide_place(i) : i * lanes + lane; }

  GBIO_DEVICE Pack<T, kInFlight<T>> load(const Stride<T>& vector) const {
    if (!is_wide) return vector.load(count);
    Pack<T, kInFlight<T>> values{};
#pragma unroll
    for (int i = 0; i < kInFlight<T>; i += kPack) {
      Pack<T, kPack> pack{};
      if (i < count) pack = load_pack<kPack>(vector.next + (wide_place(i) - lane));
#pragma unroll
      for (int e = 0; e < kPack; ++e) values[i + e] = pack[e];
    }
    return values;
  }

  GBIO_DEVICE void store(const Stride<T>& vector, const Pack<T, kInFlight<T>>& values) const {
    if (!is_wide) return vector.store(values, count);
#pragma unroll
    for (int i = 0; i < kInFlight<T>; i += kPack) {
      Pack<T, kPack> pack;
#pragma unroll
      for (int e = 0; e < kPack; ++e) pack[e] = values[i + e];
      if (i < count) store_pack(vector.next + (wide_place(i) - lane), pack);
    }
  }

 private:
  GBIO_DEVICE int wide_place(int i) const { return (i / kPack * lanes + lane) * kPack + i % kPack; }
};

// The fewest lanes that load most of a block's vectors at once.
template <class T>
GBIO_DEVICE int team_for_vectors(int mean, int largest) {
  return team_of(divide_up(min(mean * 3 / 2, largest), kInFlight<T>));
}

template <class T>
struct MapWork : VectorWork<T, Kind::map> {
  static GBIO_DEVICE int size_of(const Problem&, const Job& job) { return job.m; }
  static GBIO_DEVICE int lanes_for(const Problem&, int mean, int largest) {
    return team_for_vectors<T>(mean, largest);
  }

  static GBIO_DEVICE void run(const Args& args, const Task& task) {
    const Problem& problem = args.problem;
    const Job& job = *task.job;
    const std::int64_t first = task.first * task.lanes * kMapItems + task.lane();
    Stride<T> a{job.a, first, task.lanes}, b{job.b, first, task.lanes}, c{job.c, first, task.lanes};
    const auto alpha = problem.alpha.at<Wide<T>>(task.entry);
    const auto beta = problem.beta.at<Wide<T>>(task.entry);
    const bool has_packs = Round<T>::allows_packs(job.a) && Round<T>::allows_packs(job.b) &&
                           Round<T>::allows_packs(job.c);
#pragma unroll 1
    for (int left = elements_of(task, task.lanes * kMapItems); left > 0;
         left -= task.lanes * kInFlight<T>) {
      const Round<T> round{task, left, has_packs};
      Pack<T, kInFlight<T>> x = round.load(a), y{};
      if (problem.b.is_used) y = round.load(b);
      if (problem.map == blas::MapOp::swap) round.store(a, y);
      map_pack(problem.map, alpha, beta, x, y);
      round.store(c, x);
      a.advance();
      b.advance();
      c.advance();
    }
  }
};

template <class Fold>
struct ReduceWork : VectorWork<typename Fold::Element, Kind::reduce> {
  using T = typename Fold::Element;

  static GBIO_DEVICE int size_of(const Problem&, const Job& job) { return job.m; }
  static GBIO_DEVICE int lanes_for(const Problem&, int mean, int largest) {
    return max(team_for_vectors<T>(mean, largest), team_of(largest / (4 * kInFlight<T>)));
  }

  static GBIO_DEVICE void run(const Args& args, const Task& task) {
    const Job& job = *task.job;
    const std::int64_t first = task.first * kReduceItems + task.lane();
    Stride<T> a{job.a, first, task.lanes}, b{job.b, first, task.lanes};
    auto position = static_cast<std::uint32_t>(first - task.lane());
    const bool has_packs = Round<T>::allows_packs(job.a) && Round<T>::allows_packs(job.b);
    Fold fold{};
#pragma unroll 1
    for (int left = elements_of(task, kReduceItems); left > 0; left -= task.lanes * kInFlight<T>) {
      const Round<T> round{task, left, has_packs};
      const Pack<T, kInFlight<T>> x = round.load(a), y = Fold::kProduct ? round.load(b) : x;
#pragma unroll
      for (int i = 0; i < kInFlight<T>; ++i) {
        if (i < round.count)
          blas::add_term(fold, x[i], y[i], args.problem.a.conjugate, position + round.place(i));
      }
      position += task.lanes * kInFlight<T>;
      a.advance();
      b.advance();
    }
    merge_team(fold, task.lanes);
    if (task.lane() != 0 || task.first >= task.end) return;
    if (task.turn < 0) return args.problem.emit(fold, task.entry);
    static_cast<Fold*>(args.parts)[task.turn] = fold;
  }

  // A warp for each listed entry.
  static GBIO_DEVICE void merge(const Args& args) {
    const List<ReduceWork> list{args};
    for (auto index = static_cast<int>(warp_of_grid()); index < list.count();
         index += warps_of_grid()) {
      const std::int64_t entry = args.list.entries[index].entry;
      Job job{};
      job.m = static_cast<int>(
          args.problem.a.view.rows[args.problem.a.view.batch_count == 1 ? 0 : entry]);
      const Fold* parts = static_cast<const Fold*>(args.parts) + list.first_turn(index);
      const Fold fold = merge_parts(parts, list.turns_of(job));
      if (warp::lane() == 0) args.problem.emit(fold, entry);
    }
  }
};

template <class T>
struct GemvWork : VectorWork<T, Kind::gemv> {
  using Sum = blas::SumOfProducts<T>;

  static GBIO_DEVICE int size_of(const Problem& problem, const Job& job) {
    return sums_along_lanes(problem) ? job.k : job.m;
  }
  static GBIO_DEVICE int lanes_for(const Problem& problem, int mean, int largest) {
    return team_of(sums_along_lanes(problem) ? max(mean / 3, largest / 16) : mean);
  }

  static GBIO_DEVICE void run(const Args& args, const Task& task) {
    const level3::Blend<T> blend = args.problem.blend<T>(*task.job, task.entry);
    const bool has_task = task.first < task.end;
    const int k = has_task && blend.needs_sum() ? task.job->k : 0;
    const auto finish = [&](std::int64_t i, const Sum& sum) {
      if (has_task && i < task.job->m)
        level3::update_element(blend, *task.job->c.at<T>(i), sum.sum, false);
    };
    if (sums_along_lanes(args.problem))
      return sum_along(args.problem, task, task.first * kGemvRows, k, finish);
    const std::int64_t row = task.first * task.lanes + task.lane();
    if (row < task.job->m) finish(row, sum_across(args.problem, *task.job, row, k));
  }

 private:
  static GBIO_DEVICE Sum sum_across(const Problem& problem, const Job& job, std::int64_t row,
                                    int k) {
    Stride<T> a{{job.a.at<T>(row), job.a.col_step, 0}, 0, 1},
        x{{job.b.first, job.b.col_step, 0}, 0, 1};
    Sum sum{};
#pragma unroll 1
    for (; k > 0; k -= kInFlight<T>, a.advance(), x.advance()) {
      const Pack<T, kInFlight<T>> from_a = a.load(k), from_x = x.load(k);
#pragma unroll
      for (int i = 0; i < kInFlight<T>; ++i) {
        if (i < k) sum.add(from_a[i], from_x[i], problem.a.conjugate);
      }
    }
    return sum;
  }

  template <class Finish>
  static GBIO_DEVICE void sum_along(const Problem& problem, const Task& task, std::int64_t row,
                                    int k, const Finish& finish) {
    constexpr int kSteps = sizeof(T) <= 4 ? 4 : 2;
    const Job& job = *task.job;
    const T* a = job.a.at<T>(row, task.lane());
    const T* x = job.b.at<T>(0, task.lane());
    const std::int64_t a_step = job.a.col_step * task.lanes, x_step = job.b.col_step * task.lanes,
                       row_step = job.a.row_step;
    const auto rows = static_cast<int>(min(job.m - row, std::int64_t{kGemvRows}));
    Sum sums[kGemvRows] = {};
#pragma unroll 1
    for (int left = share_of(task.lane(), k, task.lanes); left > 0; left -= kSteps) {
      T from_a[kSteps][kGemvRows] = {}, from_x[kSteps] = {};
#pragma unroll
      for (int s = 0; s < kSteps; ++s, a += a_step, x += x_step) {
        if (s < left) from_x[s] = *x;
#pragma unroll
        for (int r = 0; r < kGemvRows; ++r) {
          if (s < left && r < rows) from_a[s][r] = a[r * row_step];
        }
      }
#pragma unroll
      for (int i = 0; i < kSteps * kGemvRows; ++i) {
        sums[i % kGemvRows].add(from_a[i / kGemvRows][i % kGemvRows], from_x[i / kGemvRows],
                                problem.a.conjugate);
      }
    }
#pragma unroll
    for (int r = 0; r < kGemvRows; ++r) {
      merge_team(sums[r], task.lanes);
      if (task.lane() == (r & (task.lanes - 1))) finish(row + r, sums[r]);
    }
  }
};

}  // namespace

RaggedKernel vector_kernel(const Problem& problem, NumberType type) {
  if (problem.kind == Kind::reduce) {
    return blas::with_fold(problem.reduce, type,
                           []<class Fold>(Fold) { return ragged_kernel<ReduceWork<Fold>>(); });
  }
  return with_type(type, [&]<class T>(T) {
    return problem.kind == Kind::map ? ragged_kernel<MapWork<T>>() : ragged_kernel<GemvWork<T>>();
  });
}

}  // namespace gbio::detail::ragged
