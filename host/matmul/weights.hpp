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

// Of the kernel for Hopper, in cycles of a multiprocessor.
struct HopperWeights {
  double start, tile, diagonal;  // The last is for a tile that the diagonal of a triangle crosses.
  double stage;
  std::array<double, 2>
      square;  // To load one: with lines that start on lines of the cache, and others.
  // To write one, in chunks or in pairs, and then without the old c or with it.
  std::array<std::array<double, 2>, 2> result;
  double memory_factor;
  double tile_latency, stage_latency;  // Of a block that has the multiprocessor to itself.
  double reader;                       // From one tile's read of a square to the next one's.
};

// Of a kernel of gemv, in cycles of a multiprocessor.
struct GemvWeights {
  double start, merge, result, term, term_byte, memory_factor, result_byte;
};

// cuBLAS behaves much as the best of three kernels: with tiles of 32, with tiles of 64, and one
// that streams a matrix past a few vectors.
struct CublasWeights {
  double small_rate, large_rate, idle_depths, memory_factor;
  // These are for a matrix whose lines run along depth, and across it.
  std::array<double, 2> vector_factor;
  std::array<double, 2> vector_depth;  // The cycles for a block to add one term, in a batch.
  std::array<double, 2> vector_entry;  // And to begin.
  double more_vectors;                 // The share of that time that each further vector adds.
  double short_entry;                  // For a block to begin, if the sums are short.
};

// Of the kernel for the tensor cores. Arrays of six are for float, double, their complex types, and
// 16-bit inputs with and without aligned lines.
struct TensorWeights {
  // In instructions: for a warp to begin, to pass to the next slice, to find its place, to begin a
  // task and to step to the next depths; to load a block of an input and to write one of results.
  double start, slice, place, task, step;
  std::array<double, 6> load, finish;
  // The same, to move a byte, a line that is not joined, and for a warp to begin with such lines.
  double move_byte, move_line, move_lines;
  // More for results that end within chunks, and for a triangle with aligned lines and others.
  double ragged_line;
  std::array<double, 2> banded_chunk;
  // In cycles of the tensor cores, of the banks and of the L2 cache.
  std::array<double, 6> block;
  double bank_pass, bank_line, bank_result;
  // For a box that is one run, for lines that keep their sectors whole, and for others.
  std::array<double, 3> bank_byte, cache_byte;
  std::array<double, 2> cache_line;  // For lines that start on sectors, and others.
  double cache_ragged_line;
  // What a part of a line costs memory, in bytes, and the factors if it cuts sectors or is a row
  // of a triangle.
  double memory_factor, cut_line, cut_sector, cut_triangle;
  // In cycles of latency.
  double round_trip, slice_latency, issue_latency, bank_latency, block_latency;
  std::array<double, 6> step_latency;
  // A factor on all but memory, for rounds and for slices, by the logarithm of the warps.
  std::array<std::array<double, 4>, 2> pace;
  double last_block;   // The share of one block's latency that nothing hides.
  double whole_waves;  // From 0 to 1: how nearly a last wave takes the time of a full one.
  double overlap;      // The power of the norm that joins the limits.
};

// Arrays are in the order of NumberType. Every member is made of positive doubles.
struct Weights {
  // In cycles.
  double first_launch;  // No estimate has it, but every measured time does.
  double launch;        // Of each kernel after the first.
  double round_trip;    // To global memory and through a barrier.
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

  TensorWeights tensor;
  TileWeights pipelined_float, pipelined_double;
  std::array<HopperWeights, 3> hopper;  // With wide tiles, narrow ones and small ones.
  double unaligned_pace;                // Of the pipelined kernel.
  double merge_piece;                   // In cycles, for each piece that a thread adds.
  double merge_factor;                  // The time to merge pieces, over that of their bytes.

  // The instructions of one depth of the thin kernel, with one short outer and with several.
  std::array<double, 6> thin_vector_depth, thin_depth;
  double thin_task, thin_shuffle;  // In instructions.
  // These are for a long operand whose lines run along depth, and across it.
  std::array<double, 2> thin_latency;  // Of one depth.
  std::array<double, 2> thin_load;     // The cycles in the cache for one.
  std::array<double, 2> thin_memory_factor;
  // Direct and then staged, each for a matrix whose lines run along depth, and across it.
  std::array<GemvWeights, 4> gemv;

  double cublas_launch;  // Beyond that of a kernel.
  double cublas_guard;   // More if the scalars are in device memory.
  double cublas_split;   // For it to share the long sums of one entry among blocks.
  double cublas_depths;  // The most that a block adds, if it shares those of a few entries.
  std::array<CublasWeights, 7> cublas;  // The last is for 16-bit lines that are not aligned.

  // In instructions, for a thread to subtract one known from a strip, to solve for one unknown and
  // to begin a strip.
  std::array<double, 4> subtraction, division;
  double strip;
  // The latency and the instructions of one step of a warp's solve.
  std::array<double, 4> warp_solve_latency, warp_solve_step;
  // In cycles: from one link of a chain to the next, and a multiprocessor's time for a link and for
  // each square before it.
  std::array<double, 4> link_latency, link_time, square_time;
};

// An architecture without a row gets that of Hopper, and the choice then relies on it less.
const Weights& weights_for(const DeviceInfo& device);
bool has_weights_for(const DeviceInfo& device);

// The bandwidth of the device's memory, over that of an H100. Unknown models count as 1.
double memory_pace_of(const DeviceInfo& device);

}  // namespace gbio::detail::level3
