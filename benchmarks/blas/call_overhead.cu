// The host time of a warm call, beside that of launching an empty kernel on the same stream.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"

namespace gbio::bench {
namespace {

__global__ void do_nothing() {}

// Few enough calls that the stream's queue never fills.
template <class Call>
double seconds_per_call(const Context& ctx, const Call& call) {
  constexpr int kCalls = 100;
  ctx.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCalls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kCalls;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

enum class Called { axpy, dot, gemv };

void call_overhead(benchmark::State& state, Called called) {
  if (const auto reason = why_no_gpu()) return state.SkipWithError(reason->c_str());
  const Context ctx{Device::gpu()};
  constexpr std::int64_t kSize = 8;
  Buffer<float> memory{ctx, 3 * kSize * kSize * kSize};
  ctx.fill_bytes(memory.data(), 0, memory.bytes());
  const VectorBatch x{memory.data(), VectorLayout::packed(kSize, kSize)};
  const VectorBatch y{x.data() + x.span(), x.layout()};
  const MatrixBatch a{y.data() + y.span(),
                      MatrixLayout::packed(kSize, kSize, Order::row_major, kSize)};
  const auto call = [&] {
    if (called == Called::axpy) axpy(ctx, 2, x, y);
    if (called == Called::dot) dot(ctx, x, x, {y.data(), kSize});
    if (called == Called::gemv) gemv(ctx, Op::none, 1, a, x, 0, y);
  };

  std::vector<double> bare;
  std::vector<double> own;
  for (auto _ : state) {
    bare.push_back(seconds_per_call(ctx, [&] { do_nothing<<<1, 32, 0, ctx.stream()>>>(); }));
    own.push_back(seconds_per_call(ctx, call));
    state.SetIterationTime(own.back());
  }
  state.counters["launch_ns"] = 1e9 * median(bare);
  state.counters["call_ns"] = 1e9 * median(own);
  state.counters["extra_ns"] = 1e9 * (median(own) - median(bare));
}

BENCHMARK_CAPTURE(call_overhead, axpy, Called::axpy)->UseManualTime()->Iterations(101);
BENCHMARK_CAPTURE(call_overhead, dot, Called::dot)->UseManualTime()->Iterations(101);
BENCHMARK_CAPTURE(call_overhead, gemv, Called::gemv)->UseManualTime()->Iterations(101);

}  // namespace
}  // namespace gbio::bench
