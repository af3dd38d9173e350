// The constants of the estimates in cost.hpp, for each architecture that they have been fitted to.
//
// benchmarks/matmul/fit_weights.cpp fits them on the GPU at hand, and prints a row for weights.cpp.
#pragma once

#include <array>

#include "gbio/device.hpp"

namespace gbio::detail::level3 {

// Of a kernel that takes one large tile at a time.
struct TileWeights {
  double terms_per_cycle;
  double idle_depths;    // To fill the pipeline and write a tile, as a length of k.
  double ragged_depths;  // More for a tile whose results must be checked one by one.
  double memory_factor;
};

// cuBLAS behaves much as the best of three kernels: with tiles of 32, with tiles of 64, and one
// that streams a matrix past a vector.
struct CublasWeights {
  double small_rate, large_rate, idle_depths, memory_factor, vector_factor;
  double vector_depth;  // The cycles for a block to add one term, for a batch of vectors.
  double vector_entry;  // And to begin.
};

// Arrays are in the order of NumberType. Every member is made of positive doubles.
struct Weights {
  // In cycles.
  double launch;      // Of each kernel after the first.
  double round_trip;  // To global memory and through a barrier.
  double instruction_latency;
  double dependent_latency;  // Where each instruction needs the one before.
  double bank_latency;       // Of a pass through shared memory.
  double cut_line;           // What a line costs memory if a tile has only a part.
  double cut_triangle_line;
  // From one block's read of an input to the next block's, if all read the same few lines of the
  // cache: with lines that are aligned, and others.
  std::array<double, 2> shared_input;

  // For each multiprocessor.
  double cache_bytes_per_cycle, memory_bytes_per_cycle;
  double memory_wait;  // The share of its memory's time for which a block stands still.

  // In instructions.
  double run_chunk, line_chunk;       // To move a chunk of a box that is one run, or many.
  double ragged_chunk, ragged_grain;  // More where runs end within chunks.
  double element_move;
  double padded_line;  // In cycles of the banks, where lines are not joined into runs.
  double slice;        // To begin a slice of k.
  double task;         // To begin a task and to write its results.
  double load;
  std::array<double, 6> thread_depth;  // One depth of a thread's task.
  // Eight depths of a warp's task, and the cycles of a pass through the banks. They are for 16 x 16
  // and 32 x 32 of 16 bits, then of double, and then 16 x 16 of complex double.
  std::array<double, 5> warp_step, bank_pass;
  std::array<double, 6> thread_banks;  // The cycles in the banks for one load of a thread's task.

  TileWeights pipelined_float, pipelined_double, hopper;
  double unaligned_pace;  // Of the pipelined kernel.
  double merge_piece;     // In cycles, for each piece that a thread adds.
  double merge_factor;    // The time to merge pieces, over that of their bytes.

  // The instructions of one depth of the thin kernel, with one short outer and with several.
  std::array<double, 6> thin_vector_depth, thin_depth;
  double thin_task, thin_shuffle;  // In instructions.
  // These are for a long operand whose lines run along depth, and across it.
  std::array<double, 2> thin_latency;  // Of one depth.
  std::array<double, 2> thin_load;     // The cycles in the cache for one.
  std::array<double, 2> thin_memory_factor;

  double cublas_launch;                 // Beyond that of a kernel.
  double cublas_split;                  // For it to share the long sums of one entry among blocks.
  std::array<CublasWeights, 7> cublas;  // The last is for 16-bit lines that are not aligned.

  // In instructions, for a thread to subtract one known from a strip, to solve for one unknown and
  // to begin a strip.
  std::array<double, 4> subtraction, division;
  double strip;
  // The latency and the instructions of one step of a warp's solve.
  std::array<double, 4> warp_solve_latency, warp_solve_step;
};

// An architecture without a row gets that of Hopper, and the choice then relies on it less.
const Weights& weights_for(const DeviceInfo& device);
bool has_weights_for(const DeviceInfo& device);

}  // namespace gbio::detail::level3
