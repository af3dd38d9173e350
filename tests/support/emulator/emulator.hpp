// Runs a kernel on the host. The threads of a block are fibers that meet at each collective, and
// blocks run one after another. Between collectives a thread runs alone, and the order of the
// threads keeps reversing, so a missing barrier shows as a wrong result.
#pragma once

#include <cstdint>

#include "gbio/plan.hpp"

namespace gbio::emulator {

struct Position {
  Extent thread, block, block_extent, grid_extent;
};

// Of the running thread.
extern Position position;

// Throws DeviceError if the shape is illegal, or if threads wait at different collectives.
void run(const Plan::Launch& launch);

// Posts a value, and returns those of all 32 lanes once every lane that is still running has.
const std::uint64_t* exchange(std::uint64_t value);

// Waits for the block, and returns how many of its threads voted true.
int synchronize_block(bool vote);

void* dynamic_shared_memory();

}  // namespace gbio::emulator
