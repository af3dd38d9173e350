// The CPU back end of POA. Windows and options must have been validated.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

// Solves one window at a time on the calling thread, and keeps its memory for the next.
class CpuSolver {
 public:
  // `memory_limit` bounds the alignment matrices; 0 stands for half of the machine's memory.
  explicit CpuSolver(std::size_t memory_limit = 0);
  ~CpuSolver();
  CpuSolver(CpuSolver&& other) noexcept;
  CpuSolver& operator=(CpuSolver&& other) noexcept;

  // `index` is the window's place in `options.min_coverages`.
  PoaResult solve(const PoaWindow& window, std::int64_t index, const PoaOptions& options);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Solves windows on several threads that share `memory_limit`. The results do not depend on the
// number of threads: a window that needs more than one thread's share runs alone afterwards.
std::vector<PoaResult> solve_on_cpu(Span<const PoaWindow> windows, const PoaOptions& options,
                                    int threads, std::size_t memory_limit = 0);
// The same for windows that have these indices in a larger batch, to which the options belong.
std::vector<PoaResult> solve_some_on_cpu(Span<const PoaWindow> windows,
                                         Span<const std::int64_t> indices, PoaOptions options,
                                         int threads);

}  // namespace gbio::detail::poa
