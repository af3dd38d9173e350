#include "gbio/error.hpp"
#include "gbio/poa_routine.hpp"
#include "host/poa/cpu/solver.hpp"
#include "host/poa/gpu/job.hpp"
#include "host/poa/validate.hpp"

namespace gbio {

const char* to_string(PoaStatus status) {
  switch (status) {
    case PoaStatus::ok:
      return "ok";
    case PoaStatus::out_of_memory:
      return "out of memory";
    case PoaStatus::invalid_input:
      return "invalid input";
    case PoaStatus::output_too_small:
      return "output too small";
    case PoaStatus::too_large:
      return "too large";
    case PoaStatus::overflow:
      return "overflow";
  }
  return "unknown status";
}

PoaCounts& PoaCounts::add(Span<const PoaResult> results) {
  for (const PoaResult& result : results) {
    if (result.status != PoaStatus::ok) {
      ++failed;
    } else if (result.route == PoaRoute::cpu) {
      ++cpu;
    } else {
      ++(result.route == PoaRoute::gpu ? gpu : gpu_retry);
    }
  }
  return *this;
}

std::vector<PoaResult> poa_consensus(const Context& ctx, Span<const PoaWindow> windows,
                                     const PoaOptions& options, std::size_t memory_budget) {
  return poa_consensus_uploaded(ctx, windows, {}, {}, options, memory_budget);
}

std::vector<PoaResult> poa_consensus_uploaded(const Context& ctx, Span<const PoaWindow> windows,
                                              const UploadedText& bases,
                                              const UploadedText& qualities,
                                              const PoaOptions& options,
                                              std::size_t memory_budget) {
  constexpr std::string_view kRoutine = "poa_consensus";
  detail::poa::validate_options(kRoutine, options);
  detail::poa::validate_min_coverages(kRoutine, options.min_coverages, windows.size());
  const auto validate_in_order = [&] {
    for (std::int64_t i = 0; i < windows.size(); ++i) {
      detail::poa::validate_window(kRoutine, windows[i], i, options);
    }
  };
  if (ctx.backend() == Backend::cpu) {
    validate_in_order();
    return detail::poa::solve_on_cpu(windows, options, ctx.device().threads(), memory_budget);
  }
  try {
    return detail::poa::solve_on_gpu(kRoutine, ctx, windows, {bases, qualities}, options,
                                     memory_budget);
  } catch (const InvalidArgument&) {
    validate_in_order();  // Names the first bad window, whichever a thread came upon.
    throw;
  }
}

}  // namespace gbio
