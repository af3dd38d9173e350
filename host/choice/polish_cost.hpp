// What polishing costs on each back end.
#pragma once

#include "gbio/polish.hpp"
#include "host/choice/costs.hpp"

namespace gbio::detail {

namespace polish {
struct Job;
}

// A guess from the sizes of the files, so that CUDA can start while a large job is loading.
JobCost guess_polish_cost(const PolishFiles& files, const PolishOptions& options);

// Of this process's share of a loaded job.
JobCost polish_cost(const polish::Job& job);

// Whether the job's cap on host memory leaves enough for CUDA.
bool has_room_for_cuda(const polish::Job& job);

}  // namespace gbio::detail
