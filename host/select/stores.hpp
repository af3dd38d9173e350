// What the public handles of selection own, and the helpers that its routines share.
#pragma once

#include <algorithm>
#include <string_view>

#include "gbio/buffer.hpp"
#include "gbio/select.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/parallel.hpp"
#include "kernels/select/kernels.hpp"

namespace gbio::detail {

struct SeedStore {
  Context ctx;
  SelectOrder order;
  int row_bytes;
  selection::Lists lists{};
  std::int64_t space = 0;  // The length of the arrays that lists share.
  unsigned longest_short = 0;
  unsigned longest_long = 0;
  std::vector<std::shared_ptr<void>> memory;

  bool randomized() const { return order == SelectOrder::randomized; }
};

struct QueueStore {
  Context ctx;
  Buffer<QueuedRead> entries;
  Buffer<selection::QueueState> state;

  selection::Queue view() { return {entries, state.data()}; }
};

struct IndexStore {
  Context ctx;
  SeedHitsBase seeds;
  HitScope scope;
  Buffer<selection::IndexTotals> totals;
  Buffer<std::int64_t> offsets;
  std::shared_ptr<void> hits;

  selection::Index view() { return {totals.data(), offsets.data(), hits.get()}; }
};

struct SelectAccess {
  template <class Handle>
  static auto& store(const Handle& handle) {
    return *handle.store_;
  }
};

namespace selection {

template <class Handle>
auto& store_of(const Handle& handle) {
  return SelectAccess::store(handle);
}

// Calls body(Row{}) for the type of row that `seeds` holds.
template <class Body>
void with_row_type(const SeedStore& seeds, const Body& body) {
  seeds.row_bytes == 4 ? body(std::uint32_t{}) : body(std::uint64_t{});
}

inline void require_backend(std::string_view routine, const Context& owner, Backend used) {
  if (owner.backend() == used) return;
  refuse(routine, "ctx is a ", used == Backend::gpu ? "GPU" : "CPU",
         " context, but the seed hits belong to a ", used == Backend::gpu ? "CPU" : "GPU", " one");
}

inline void require_same_device(std::string_view routine, const Context& seeds,
                                const Context& other, std::string_view argument) {
  if (seeds.device().ordinal() == other.device().ordinal()) return;
  refuse(routine, argument, " and seeds belong to different devices");
}

// Enough blocks for `items`, and at least one.
inline LaunchShape blocks_for(std::int64_t items, unsigned threads = kThreads) {
  return {{static_cast<unsigned>(std::max<std::int64_t>((items + threads - 1) / threads, 1))},
          {threads}};
}

inline TileCounts plan_tile_counts(Plan& plan, std::int64_t items) {
  TileCounts counts{nullptr, blocks_for(items, kTile).grid.x};
  counts.values = plan.scratch<std::int64_t>(counts.size());
  return counts;
}

template <class Work>
void plan_for_each(Plan& plan, Kernel<ForEach<Work>> kernel, std::int64_t count, const Work& work) {
  plan.launch(kernel, blocks_for(count), ForEach<Work>{count, work});
}

// How many reads a host thread takes at a time.
constexpr std::int64_t kHostChunk = 4096;

inline std::int64_t host_chunks(std::int64_t count) {
  return (count + kHostChunk - 1) / kHostChunk;
}

// Calls work(i) for each i in [0, count). One thread takes a whole chunk, in order.
template <class Work>
void for_each_on_host(const Context& ctx, std::int64_t count, const Work& work) {
  parallel_for(ctx.device().threads(), host_chunks(count), [&](int, std::int64_t chunk) {
    const std::int64_t end = std::min(count, (chunk + 1) * kHostChunk);
    for (std::int64_t i = chunk * kHostChunk; i < end; ++i) work(i);
  });
}

// Waits for the context's work and copies `count` elements to the host.
template <class T>
std::vector<T> download(const Context& ctx, const T* from, std::int64_t count) {
  std::vector<T> values(count);
  ctx.copy_bytes(values.data(), from, count * sizeof(T));
  ctx.synchronize();
  return values;
}

}  // namespace selection
}  // namespace gbio::detail
