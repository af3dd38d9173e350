// What polishing costs on each back end.
#pragma once

#include "gbio/polish.hpp"
#include "host/choice/costs.hpp"

namespace gbio::detail {

namespace polish {
struct Inputs;
struct Job;
}  // namespace polish

// A guess from the sizes of the inputs, so that CUDA can start while a large job is loading.
JobCost guess_polish_cost(const polish::Inputs& inputs, const PolishOptions& options);

// Of this process's share of a job. It is `guess` if the overlaps are yet to be mapped or read.
JobCost polish_cost(const polish::Job& job, const JobCost& guess);

// Whether the job's cap on host memory leaves enough for CUDA.
bool has_room_for_cuda(const polish::Job& job);

}  // namespace gbio::detail
