// From a caller's arguments to a Job.
#pragma once

#include "gbio/detail/factor_routine.hpp"
#include "host/runtime/description.hpp"
#include "kernels/factor/job.hpp"

namespace gbio::detail::factor {

// What a routine does, and what its arguments are called. Those that it lacks have no name.
struct Signature {
  const char* name;
  Method method;
  Steps steps;
  const char* list;
  const char* b;
  bool has_info;
  bool is_square;
};

const Signature& signature_of(FactorOp routine);

// Throws InvalidArgument that names the routine and the argument.
void check_call(const FactorCall& call);

// For `logdet` it has no steps, and b is the signs.
Job job_of(const FactorCall& call);

Description& describe_job(FactorOp routine, const Job& job, Description& description);

}  // namespace gbio::detail::factor
