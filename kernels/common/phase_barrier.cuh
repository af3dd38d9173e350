// The barrier on which Hopper's copy engine counts the bytes that it has brought.
#pragma once

#include <cstdint>

#include "kernels/common/device.cuh"

namespace gbio::detail {

// An mbarrier in shared memory. A phase ends when all arrivals and all expected bytes are in.
struct PhaseBarrier {
  std::uint64_t state;

  GBIO_DEVICE void initialize(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(arrivals)
                 : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  GBIO_DEVICE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  GBIO_DEVICE void expect(unsigned bytes) {
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }
  GBIO_DEVICE void arrive_expecting(unsigned bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }
  // Until the latest phase of this parity has ended. On a new barrier, that of parity 1 has.
  GBIO_DEVICE void wait(unsigned parity) {
    asm volatile(
        "{ .reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }
};

}  // namespace gbio::detail
