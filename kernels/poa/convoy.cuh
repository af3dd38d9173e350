// Keeps the warps of a multiprocessor in step while they skip cells.
//
// The steps of such a layer are more code than a multiprocessor's instruction cache holds, and
// warps that each go their own way are limited by the rate at which it can be fetched. So they meet
// at a gate twice a layer, after the steps whose time varies most, and then need the same code at
// the same time. A warp leaves this convoy before any long step, and so holds up no other. Unlike a
// block's barrier, the gate lets each warp end by itself, and serves the warps of several launches.
//
// Only the time depends on this. A member is always running, so a gate cannot stay shut.
#pragma once

#include "kernels/poa/gate.hpp"
#include "kernels/poa/neighbours.cuh"
#include "kernels/poa/progress.cuh"

namespace gbio::detail::poa {

#ifdef __CUDACC__
GBIO_DEVICE void pause_at_gate() { __nanosleep(1500); }
#else
inline void pause_at_gate() {}
inline void atomicCAS(unsigned* word, unsigned /*expected*/, unsigned value) { *word = value; }
#endif

class Convoy {
 public:
  GBIO_DEVICE Convoy(const Team& team, Progress& progress) : team_(team), now_(progress) {}

  // The others would wait longer for a taller box than it is worth to share their code.
  static constexpr int kMostBoxRows = 80;

  // Where the warps meet. The gate's even rounds are for the first, and its odd ones for the other.
  enum Stop : unsigned { kBeforeScan, kBeforeUpdate };

  // Joins, if the layers are short enough to take about the same time. A warp outside the convoy
  // that finds it bound for the other stop goes on, and tries again there.
  GBIO_DEVICE void meet(Stop stop) const {
    constexpr int kMostRows = 2048;
    if (!team_.settings.has_convoys) return;
    if (now_.matrix.rows.present > kMostRows) return leave();
    publish_with([&] {
      if (now_.gate == nullptr) {
        unsigned* const gate = &neighbours().gate;
        const Gate seen{latest(*gate)};
        if (seen.members() != 0 && seen.round() % 2 != stop) return;
        atomicAdd(now_.gate = gate, Gate::kMember);
      }
#pragma unroll 1
      while (wait() % 2 != stop) {
      }
    });
  }

  GBIO_DEVICE void leave() const {
    if (now_.gate == nullptr) return;
    publish_with([&] {
      atomicAdd(now_.gate, -Gate::kMember);
      now_.gate = nullptr;
    });
  }

 private:
  GBIO_DEVICE Gate look() const { return {latest(*now_.gate)}; }

  // Returns the round that it has waited out. Any warp that waits may open the gate, so one that
  // leaves need not.
  GBIO_DEVICE unsigned wait() const {
    Gate gate{atomicAdd(now_.gate, Gate::kWaiting) + Gate::kWaiting};
    const unsigned round = gate.round();
#pragma unroll 1
    for (; gate.round() == round; gate = look()) {
      if (gate.may_open()) {
        atomicCAS(now_.gate, gate.word, gate.opened().word);
      } else {
        pause_at_gate();
      }
    }
    return round;
  }

  const Team& team_;
  Progress& now_;
};

}  // namespace gbio::detail::poa
