// The cases of the level 3 routines, for their benchmark and for the fit of their estimates.
#pragma once

#include <memory>
#include <random>
#include <string>

#include "benchmarks/support/shape.hpp"
#include "benchmarks/support/workload.hpp"

namespace gbio::bench {

constexpr const char* kShapeHelp =
    "gemm/size:MxNxK[/ops:nn|nt|tn|tt][/broadcast:none|a|b], {syrk,herk}/size:NxK[/op:n|t] or"
    " trsm/size:MxN[/side:left|right], then"
    " [/type:float|double|half|bfloat16|complex_float|complex_double][/order:row|column][/batch:N]"
    "[/pad:N][/scalars:host|memory][/as:call|node] and, except for trsm, [/beta:N]. The default "
    "batch"
    " fills 1 GiB. gram is syrk's product through gemm. own_gemm is gemm without cuBLAS, as a "
    "graph node"
    " runs it, but with variants to sweep";

void set_up(const Shape& shape, Workload& work);

// The same routine on addresses that nothing may touch, which needs no memory and no GPU.
std::unique_ptr<Routine> routine_without_operands(const Shape& shape);

// A direct call of any routine and type, with extents up to a million and up to ten million
// entries.
std::string random_shape(std::mt19937_64& random);

// A packed gemm of float, double or half with sizes up to `largest`, and a batch of `bytes`.
std::string random_small_gemm(std::mt19937_64& random, int largest, std::int64_t bytes);

}  // namespace gbio::bench
