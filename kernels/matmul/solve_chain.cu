// Large triangular systems with few right-hand sides, in one launch.
//
// Work split: a block takes one link of a chain, which is kLinkRows unknowns of one right-hand
// side.
//   It subtracts the share of each earlier link as that is solved, and one warp then solves its
//   own.
// Memory: a square of the matrix is in registers before its unknowns are waited for. Unknowns pass
//   through scratch memory in 32-bit words that each carry a mark, so they need no fence.
// Invariants:
//   - Blocks draw their links in order from a counter, so a block waits only for running ones.
//   - Rows and columns count in the order of solving.
#include "kernels/matmul/copy.cuh"
#include "kernels/matmul/lanes.cuh"
#include "kernels/matmul/pivot.cuh"

namespace gbio::detail::level3 {
namespace {

constexpr int kChainWarps = 8;
constexpr int kPerLane = kLinkRows / warp::kLanes, kPerWarp = kLinkRows / kChainWarps;

template <class T>
struct ChainArgs {
  Elements a, b;
  Factor<T> alpha;
  int order, sides, chains;
  bool along_depth, unit_diagonal;
  unsigned long long* words;  // The counter, and then the unknowns of each chain.
};

template <class T>
struct ChainMemory {
  T columns[kLinkRows][kLinkRows + 1];  // Of the diagonal square.
  T known[2][kLinkRows];
  T shares[kChainWarps][kLinkRows];
  int ticket;
};

template <class T>
class Link {
  static constexpr int kWords = sizeof(T) / 4;
  using Square = T[kPerWarp][kPerLane];

 public:
  GBIO_DEVICE Link(const ChainArgs<T>& args, int ticket)
      : args_(args),
        memory_(*dynamic_shared<ChainMemory<T>>()),
        first_(ticket / args.chains * kLinkRows),
        chain_(ticket % args.chains),
        entry_(chain_ / args.sides) {}

  GBIO_DEVICE void run() const {
    const T alpha = args_.alpha[entry_];
    T x[kPerLane] = {};
    if (!is_zero(alpha)) {
      stage_diagonal();
      __syncthreads();
      T pivots[kPerLane], reciprocals[kPerLane];
      bool is_tame = true;
#pragma unroll
      for (int r = 0; r < kPerLane; ++r) {
        const int row = of_lane(r);
        if (exists(row)) x[r] = scaled(alpha, unknown(row));
        pivots[r] = exists(row) && !args_.unit_diagonal ? memory_.columns[row][row] : T{1};
        reciprocals[r] = T{1} / pivots[r];
        is_tame = is_tame && is_moderate(pivots[r]);
      }
      args_.along_depth ? add_earlier_links<true>() : add_earlier_links<false>();
      __syncthreads();
      if (threadIdx.x >= warp::kLanes) return;
      subtract_shares(x);
      if (warp::any(!is_tame)) {
        substitute<1>(x, [&](int r, T value) { return value / pivots[r]; });
      } else {
        substitute<8>(
            x, [&](int r, T value) { return moderate_quotient(value, pivots[r], reciprocals[r]); });
      }
    }
    if (threadIdx.x < warp::kLanes) publish(x);
  }

 private:
  static GBIO_DEVICE int of_lane(int r) { return r * warp::kLanes + warp::lane(); }
  static GBIO_DEVICE int of_warp(int i) { return threadIdx.x / warp::kLanes * kPerWarp + i; }

  GBIO_DEVICE bool exists(int row) const { return first_ + row < args_.order; }
  GBIO_DEVICE T& unknown(int row) const {
    return *args_.b.template at<T>(entry_, chain_ % args_.sides, first_ + row);
  }
  GBIO_DEVICE volatile unsigned long long* words_of(int index) const {
    return args_.words + 1 + (std::int64_t{chain_} * args_.order + index) * kWords;
  }

  // The lanes of a warp lie along the lines of the matrix.
  GBIO_DEVICE void stage_diagonal() const {
#pragma unroll
    for (int at = 0; at < kPerWarp * kPerLane; ++at) {
      const int line = of_warp(at / kPerLane), position = of_lane(at % kPerLane);
      const int row = args_.along_depth ? line : position,
                col = args_.along_depth ? position : line;
      const bool is_given = exists(row) && row - col >= (args_.unit_diagonal ? 1 : 0);
      memory_.columns[col][row] =
          is_given ? args_.a.template value<T>(entry_, first_ + row, first_ + col) : T{};
    }
  }

  // Waits for the unknowns of the link that starts at `first`, for the whole block.
  GBIO_DEVICE const T* await_link(int first) const {
    T* known = memory_.known[first / kLinkRows % 2];
    if (threadIdx.x < kLinkRows * kWords) {
      unsigned long long word;
      while ((word = words_of(first)[threadIdx.x]) == 0) {
#ifdef __CUDA_ARCH__
        // Only the next link is in a hurry, and the others would crowd it out of the cache.
        if (first + kLinkRows < first_) __nanosleep(300);
#endif
      }
      const auto bits = static_cast<std::uint32_t>(word);
      memcpy(reinterpret_cast<std::uint32_t*>(known) + threadIdx.x, &bits, sizeof bits);
    }
    __syncthreads();
    return known;
  }

  // Leaves in `shares` what each warp has found to subtract from each row.
  template <bool kAlongDepth>
  GBIO_DEVICE void add_earlier_links() const {
    T sums[kAlongDepth ? kPerWarp : kPerLane] = {};
#pragma unroll 1
    for (int first = 0; first < first_; first += kLinkRows) {
      Square square;
#pragma unroll
      for (int at = 0; at < kPerWarp * kPerLane; ++at) {
        const int i = at / kPerLane, r = at % kPerLane;
        const int row = kAlongDepth ? of_warp(i) : of_lane(r),
                  col = kAlongDepth ? of_lane(r) : of_warp(i);
        square[i][r] =
            *args_.a.template at<T>(entry_, min(first_ + row, args_.order - 1), first + col);
      }
      const T* known = await_link(first);
#pragma unroll
      for (int at = 0; at < kPerWarp * kPerLane; ++at) {
        const int i = at / kPerLane, r = at % kPerLane;
        T& sum = sums[kAlongDepth ? i : r];
        sum = multiply_add(conjugate_if(args_.a.conjugate, square[i][r]),
                           known[kAlongDepth ? of_lane(r) : of_warp(i)], sum);
      }
    }
    if constexpr (kAlongDepth) {
      // Each of the first kChainWarps lanes is left with a share of every row of its warp.
#pragma unroll
      for (int i = 0; i < kPerWarp; ++i) {
#pragma unroll
        for (int distance = warp::kLanes / 2; distance >= kChainWarps; distance /= 2)
          sums[i] = sums[i] + from_lane(sums[i], warp::lane() ^ distance);
        if (warp::lane() < kChainWarps) memory_.shares[warp::lane()][of_warp(i)] = sums[i];
      }
    } else {
#pragma unroll
      for (int r = 0; r < kPerLane; ++r)
        memory_.shares[threadIdx.x / warp::kLanes][of_lane(r)] = sums[r];
    }
  }

  GBIO_DEVICE void subtract_shares(T (&x)[kPerLane]) const {
#pragma unroll
    for (int at = 0; at < kChainWarps * kPerLane; ++at)
      x[at % kPerLane] = x[at % kPerLane] - memory_.shares[at / kPerLane][of_lane(at % kPerLane)];
  }

  // Every lane divides at every step, since that costs no more than one lane's division.
  template <int kUnrolled, class Divide>
  GBIO_DEVICE void substitute(T (&x)[kPerLane], const Divide& divide) const {
#pragma unroll
    for (int own = 0; own < kPerLane; ++own) {
#pragma unroll kUnrolled
      for (int step = 0; step < warp::kLanes; ++step) {
        const T* column = memory_.columns[own * warp::kLanes + step];
        const T known = from_lane(divide(own, x[own]), step);
#pragma unroll
        for (int r = own; r < kPerLane; ++r) {
          const T rest = multiply_add(-column[of_lane(r)], known, x[r]);
          if (r > own || warp::lane() > step) x[r] = rest;
        }
      }
      x[own] = divide(own, x[own]);
    }
  }

  GBIO_DEVICE void publish(const T (&x)[kPerLane]) const {
#pragma unroll
    for (int r = 0; r < kPerLane; ++r) {
      if (!exists(of_lane(r))) return;
      const auto words = bit_cast<Pack<std::uint32_t, kWords>>(x[r]);
#pragma unroll
      for (int w = 0; w < kWords; ++w) words_of(first_ + of_lane(r))[w] = 1ULL << 32 | words[w];
      unknown(of_lane(r)) = x[r];
    }
  }

  const ChainArgs<T>& args_;
  ChainMemory<T>& memory_;
  int first_, chain_, entry_;
};

template <class T>
__global__ void __launch_bounds__(kChainWarps* warp::kLanes, sizeof(T) == 16 ? 1 : 2)
    solve_in_chains(const __grid_constant__ ChainArgs<T> args) {
  int& ticket = dynamic_shared<ChainMemory<T>>()->ticket;
  if (threadIdx.x == 0) ticket = static_cast<int>(atomicAdd(args.words, 1ULL));
  __syncthreads();
  Link<T>{args, ticket}.run();
}

}  // namespace

void launch_solve_in_chains(const SystemCall& call, Plan& plan) {
  const System& system = call.system;
  const std::int64_t chains = system.batch_count * system.sides;
  with_type(call.type, [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      static_assert(sizeof(ChainMemory<T>) <= chain_bytes(sizeof(T)));
      const std::int64_t count = 1 + chains * system.order * (sizeof(T) / 4);
      ChainArgs<T> args{Elements::of(system.a, 1),
                        Elements::of(system.b, 1),
                        factor_of<T>(call.alpha),
                        static_cast<int>(system.order),
                        static_cast<int>(system.sides),
                        static_cast<int>(chains),
                        system.a.along_depth,
                        system.unit_diagonal,
                        plan.scratch<unsigned long long>(count)};
      if (!system.lower) {
        const std::int64_t last = system.order - 1;
        args.a.first = args.a.template at<T>(0, last, last);
        args.b.first = args.b.template at<T>(0, 0, last);
        for (auto* step : {&args.a.outer_step, &args.a.depth_step, &args.b.depth_step})
          *step = -*step;
      }
      plan.fill(args.words, count, 0);
      const auto links = static_cast<unsigned>(chains * divide_up(system.order, kLinkRows));
      plan.launch(kernel_handle<solve_in_chains<T>>(),
                  {{links}, {kChainWarps * warp::kLanes}, sizeof(ChainMemory<T>)}, args);
    }
  });
}

}  // namespace gbio::detail::level3
