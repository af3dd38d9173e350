// Keeps the warps of a multiprocessor in step while they skip cells.
//
// The steps of such a layer are over twice the code that the instruction cache holds, and warps
// that each go their own way spend half their time fetching it. So they meet at a gate once a
// layer, and then need the same code at the same time. A warp leaves this convoy before any long
// step, and so holds up no other. Unlike a block's barrier, the gate also lets each warp end by
// itself.
//
// Only the time depends on this. A member is always running, so a gate cannot stay shut.
#pragma once

#include "kernels/poa/gate.hpp"
#include "kernels/poa/progress.cuh"

namespace gbio::detail::poa {

class Convoy {
 public:
  GBIO_DEVICE Convoy(const Team& team, Progress& progress) : team_(team), now_(progress) {}

  // Joins, if the layers are short enough to take about the same time.
  GBIO_DEVICE void meet() const {
    constexpr int kMostRows = 2048;
    if (team_.settings.gates == 0) return;
    if (now_.matrix.rows.present > kMostRows) return leave();
    publish_with([&] { pass(true); });
  }

  GBIO_DEVICE void leave() const {
    if (now_.gate != 0) publish_with([&] { pass(false); });
  }

 private:
  // The emulator has no multiprocessors to share.
  GBIO_DEVICE void pass([[maybe_unused]] bool waits) const {
#ifdef __CUDACC__
    const bool was_member = now_.gate != 0;
    const int index = was_member ? now_.gate : nearest_gate();
    unsigned* const word = team_.input.counters + index;
    Gate seen{*static_cast<volatile unsigned*>(word)};
    Gate assumed{};
#pragma unroll 1
    do {
      assumed = seen;
      seen.word = atomicCAS(word, assumed.word, assumed.after(was_member, waits).word);
    } while (seen.word != assumed.word);
    const unsigned openings = seen.openings();
    seen = seen.after(was_member, waits);
#pragma unroll 1
    while (waits && seen.openings() == openings) {
      __nanosleep(500);
      seen.word = *static_cast<volatile unsigned*>(word);
    }
    now_.gate = waits ? index : 0;
#endif
  }

#ifdef __CUDACC__
  // Where a multiprocessor has two gates, each has warps on all four of its schedulers.
  GBIO_DEVICE int nearest_gate() const {
    unsigned multiprocessor = 0;
    unsigned slot = 0;
    asm volatile("mov.u32 %0, %%smid; mov.u32 %1, %%warpid;" : "=r"(multiprocessor), "=r"(slot));
    const unsigned gates = team_.settings.gates;
    return 1 + (gates * multiprocessor + ((slot + slot / 4) & (gates - 1))) % kMostGates;
  }
#endif

  const Team& team_;
  Progress& now_;
};

}  // namespace gbio::detail::poa
