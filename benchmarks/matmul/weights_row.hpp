// Prints fitted constants in the form of host/matmul/weights.cpp.
#pragma once

#include <cmath>
#include <iostream>
#include <span>

#include "gbio/error.hpp"
#include "host/matmul/weights.hpp"

namespace gbio::bench {

// Writes the next members of `values` in the form of an initialiser.
inline void print_value(double, std::span<const double>& values) {
  const double unit = std::pow(10, std::floor(std::log10(values.front())) - 2);
  std::cout << std::round(values.front() / unit) * unit;
  values = values.subspan(1);
}

template <class Aggregate>
void print_value(const Aggregate& member, std::span<const double>& values) {
  for (std::size_t at = 0; at < sizeof member; at += sizeof(double)) {
    std::cout << (at > 0 ? ", " : "{");
    print_value(0.0, values);
  }
  std::cout << '}';
}

inline void print_row(const DeviceInfo& device, std::span<const double> values) {
  using detail::level3::Weights;
  std::cout << "    // " << device.name << "\n    {" << device.compute_capability << ",\n     {";
#define GBIO_PRINT(member)               \
  std::cout << "." #member " = ";        \
  print_value(Weights{}.member, values); \
  std::cout << (values.empty() ? "}},\n" : ",\n      ")
  GBIO_PRINT(first_launch);
  GBIO_PRINT(launch);
  GBIO_PRINT(round_trip);
  GBIO_PRINT(instruction_latency);
  GBIO_PRINT(dependent_latency);
  GBIO_PRINT(bank_latency);
  GBIO_PRINT(cut_line);
  GBIO_PRINT(cut_triangle_line);
  GBIO_PRINT(shared_input);
  GBIO_PRINT(cache_bytes_per_cycle);
  GBIO_PRINT(memory_bytes_per_cycle);
  GBIO_PRINT(memory_wait);
  GBIO_PRINT(run_chunk);
  GBIO_PRINT(line_chunk);
  GBIO_PRINT(ragged_chunk);
  GBIO_PRINT(ragged_grain);
  GBIO_PRINT(element_move);
  GBIO_PRINT(padded_line);
  GBIO_PRINT(slice);
  GBIO_PRINT(task);
  GBIO_PRINT(load);
  GBIO_PRINT(thread_depth);
  GBIO_PRINT(warp_step);
  GBIO_PRINT(bank_pass);
  GBIO_PRINT(thread_banks);
  GBIO_PRINT(tensor);
  GBIO_PRINT(pipelined_float);
  GBIO_PRINT(pipelined_double);
  GBIO_PRINT(hopper);
  GBIO_PRINT(unaligned_pace);
  GBIO_PRINT(merge_piece);
  GBIO_PRINT(merge_factor);
  GBIO_PRINT(thin_vector_depth);
  GBIO_PRINT(thin_depth);
  GBIO_PRINT(thin_task);
  GBIO_PRINT(thin_shuffle);
  GBIO_PRINT(thin_latency);
  GBIO_PRINT(thin_load);
  GBIO_PRINT(thin_memory_factor);
  GBIO_PRINT(gemv);
  GBIO_PRINT(cublas_launch);
  GBIO_PRINT(cublas_guard);
  GBIO_PRINT(cublas_split);
  GBIO_PRINT(cublas_depths);
  GBIO_PRINT(cublas);
  GBIO_PRINT(subtraction);
  GBIO_PRINT(division);
  GBIO_PRINT(strip);
  GBIO_PRINT(warp_solve_latency);
  GBIO_PRINT(warp_solve_step);
  GBIO_PRINT(link_latency);
  GBIO_PRINT(link_time);
  GBIO_PRINT(square_time);
#undef GBIO_PRINT
  if (!values.empty()) throw Error("print_row lacks a member of Weights");
}

}  // namespace gbio::bench
