// The CPU back end of the factorisations.
#pragma once

#include "kernels/factor/ragged_job.hpp"

namespace gbio::detail::factor {

void run_on_cpu(const Job& job, int threads);
void run_on_cpu(const RaggedJob& ragged, int threads);

// The signs go to the job's b.
void find_determinants_on_cpu(const Job& job, void* log_moduli);
void find_determinants_on_cpu(const RaggedJob& ragged, void* log_moduli);

}  // namespace gbio::detail::factor
