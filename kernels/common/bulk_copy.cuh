// Copies between global and shared memory that a thread orders from Hopper's copy engine, so that
// they take no further instructions. Addresses and sizes are multiples of 16 bytes.
#pragma once

#include "kernels/common/phase_barrier.cuh"

namespace gbio::detail {

#if __CUDA_ARCH__ >= 900

constexpr bool kHasBulkCopies = true;

// `barrier` counts the bytes as they come, and must be told to expect them.
GBIO_DEVICE void start_bulk_load(int shared, const void* global, unsigned bytes,
                                 PhaseBarrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared),
      "l"(global), "r"(bytes), "r"(shared_address(&barrier))
      : "memory");
}

// The block's first thread alone may start them. They are counted in the first 8 bytes of shared
// memory.
class BulkLoads {
 public:
  GBIO_DEVICE explicit BulkLoads(bool is_used) {
    if (is_used && threadIdx.x == 0) barrier().initialize(1);
  }

  GBIO_DEVICE void start(void* shared, const void* global, unsigned bytes) {
    start_bulk_load(shared_address(shared), global, bytes, barrier());
    started_ += bytes;
  }

  // Brings bytes into the L2 cache, for a later block.
  GBIO_DEVICE static void prefetch(const void* global, unsigned bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
  }

  // The other threads see the data after the block's next barrier.
  GBIO_DEVICE void await() {
    if (started_ == 0) return;
    barrier().arrive_expecting(started_);
    barrier().wait(0);
  }

 private:
  GBIO_DEVICE static PhaseBarrier& barrier() { return *dynamic_shared<PhaseBarrier>(); }

  unsigned started_ = 0;
};

// Loads that any thread of the block may start. They serve a block once.
struct BlockBulkLoads {
  int counter;  // The address of a PhaseBarrier in shared memory.

  // For the whole block, which must then pass a barrier.
  GBIO_DEVICE void prepare() const {
    if (threadIdx.x == blockDim.x - 1) barrier().initialize(1);
  }

  GBIO_DEVICE void start(int shared, const void* global, unsigned bytes) const {
    barrier().expect(bytes);
    start_bulk_load(shared, global, bytes, barrier());
  }

  // For the whole block, after a barrier that follows the last start.
  GBIO_DEVICE void await() const {
    if (threadIdx.x == 0) barrier().arrive();
    barrier().wait(0);
  }

  GBIO_DEVICE PhaseBarrier& barrier() const { return *at_shared_address<PhaseBarrier>(counter); }
};

class BulkStores {
 public:
  // Each thread that wrote the data calls this, before the block's barrier.
  GBIO_DEVICE static void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

  GBIO_DEVICE static void start(const void* shared, void* global, unsigned bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(global),
                 "r"(shared_address(shared)), "r"(bytes)
                 : "memory");
  }

  // Until the block may give up its shared memory.
  GBIO_DEVICE static void await() {
    asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group.read 0;" ::: "memory");
  }
};

#else

// No copy may then be started.
constexpr bool kHasBulkCopies = false;

struct BulkLoads {
  GBIO_DEVICE explicit BulkLoads(bool) {}
  GBIO_DEVICE static void prefetch(const void*, unsigned) {}
  GBIO_DEVICE void await() {}
};

struct BlockBulkLoads {
  int counter;

  GBIO_DEVICE void prepare() const {}
  GBIO_DEVICE void start(int, const void*, unsigned) const {}
  GBIO_DEVICE void await() const {}
};

struct BulkStores {
  GBIO_DEVICE static void publish() {}
  GBIO_DEVICE static void start(const void*, void*, unsigned) {}
  GBIO_DEVICE static void await() {}
};

#endif

}  // namespace gbio::detail
