#include "tests/support/emulator/emulator.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "gbio/error.hpp"
#include "tests/support/emulator/fiber.hpp"

namespace gbio::emulator {

Position position;

namespace {

constexpr int kLanes = 32;
constexpr int kMaxThreads = 1024;
constexpr std::align_val_t kSharedAlignment{128};

struct Barrier {
  int running = 0;  // Threads that have not left the kernel.
  std::vector<int> waiting;
};

struct Warp {
  Barrier barrier;
  // Two rounds, since the first lane to go on may post again before the last has read.
  std::array<std::array<std::uint64_t, kLanes>, 2> posted{};
};

struct Thread {
  Fiber fiber;
  Extent index;
  int round = 0;
};

struct Block {
  const Plan::Launch* launch = nullptr;
  std::array<Thread, kMaxThreads> threads;
  std::array<Warp, kMaxThreads / kLanes> warps;
  Barrier barrier;
  int votes = 0;
  int counted_votes = 0;
  std::vector<int> ready;
  int current = 0;
  Fiber host;
  void* shared = nullptr;
} block;

// Hands over to a ready thread, or back to the host if there is none.
void leave(Fiber& own) {
  if (block.ready.empty()) return own.switch_to(block.host);
  block.current = block.ready.back();
  block.ready.pop_back();
  position.thread = block.threads[block.current].index;
  Fiber& next = block.threads[block.current].fiber;
  if (&next != &own) own.switch_to(next);
}

void release_if_complete(Barrier& barrier) {
  if (barrier.waiting.empty() || std::ssize(barrier.waiting) < barrier.running) return;
  if (&barrier == &block.barrier) block.counted_votes = std::exchange(block.votes, 0);
  block.ready.insert(block.ready.end(), barrier.waiting.begin(), barrier.waiting.end());
  barrier.waiting.clear();
}

void arrive(Barrier& barrier) {
  barrier.waiting.push_back(block.current);
  release_if_complete(barrier);
  leave(block.threads[block.current].fiber);
}

void run_thread() {
  using Trampoline = void (*)(const void*);
  const auto kernel = reinterpret_cast<Trampoline>(const_cast<void*>(block.launch->function));
  kernel(block.launch->argument.data());
  Warp& warp = block.warps[block.current / kLanes];
  // A lane that has left votes false.
  warp.posted[block.threads[block.current].round & 1][block.current % kLanes] = 0;
  for (Barrier* barrier : {&block.barrier, &warp.barrier}) {
    --barrier->running;
    release_if_complete(*barrier);
  }
  leave(block.threads[block.current].fiber);
}

// A fiber serves the thread of its number in one block after another.
[[noreturn]] void thread_main() {
  while (true) run_thread();
}

void run_block(const Extent& extent, int threads) {
  block.barrier = {.running = threads};
  block.votes = 0;
  for (int t = threads - 1; t >= 0; --t) {
    if (t % kLanes == 0) block.warps[t / kLanes] = {{.running = std::min(kLanes, threads - t)}};
    Thread& thread = block.threads[t];
    thread.index = {t % extent.x, t / extent.x % extent.y, t / (extent.x * extent.y)};
    thread.round = 0;
    if (!thread.fiber.is_started()) thread.fiber.start(thread_main);
    block.ready.push_back(t);
  }
  leave(block.host);
  if (block.barrier.running == 0) return;
  for (int t = 0; t < threads; ++t) block.threads[t].fiber.start(thread_main);
  throw DeviceError("emulator: threads wait at different barriers");
}

}  // namespace

void run(const Plan::Launch& launch) {
  const auto& [grid, extent, shared_bytes] = launch.shape;
  const std::uint64_t threads = std::uint64_t{extent.x} * extent.y * extent.z;
  if (threads == 0 || threads > kMaxThreads || grid.x > 0x7FFFFFFFU || grid.y > 65535 ||
      grid.z > 65535 || launch.function == nullptr) {
    throw DeviceError("emulator: illegal launch");
  }
  static std::mutex one_launch_at_a_time;
  const std::lock_guard lock{one_launch_at_a_time};
  // Sized exactly, so that AddressSanitizer sees an overrun.
  const auto free_shared = [](void* memory) { ::operator delete(memory, kSharedAlignment); };
  const std::unique_ptr<void, decltype(free_shared)> shared{
      ::operator new(shared_bytes, kSharedAlignment), free_shared};
  block.launch = &launch;
  block.shared = shared.get();
  position.block_extent = extent;
  position.grid_extent = grid;
  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; ++x) {
        position.block = {x, y, z};
        std::memset(shared.get(), 0xA5, shared_bytes);
        run_block(extent, static_cast<int>(threads));
      }
    }
  }
}

const std::uint64_t* exchange(std::uint64_t value) {
  Warp& warp = block.warps[block.current / kLanes];
  auto& values = warp.posted[block.threads[block.current].round++ & 1];
  values[block.current % kLanes] = value;
  arrive(warp.barrier);
  return values.data();
}

int synchronize_block(bool vote) {
  block.votes += vote ? 1 : 0;
  arrive(block.barrier);
  return block.counted_votes;
}

void* dynamic_shared_memory() { return block.shared; }

}  // namespace gbio::emulator
