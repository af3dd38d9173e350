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

  PoaResult solve(const PoaWindow& window, const PoaOptions& options);

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Solves windows on several threads that share `memory_limit`. The results do not depend on the
// number of threads: a window that needs more than one thread's share runs alone afterwards.
std::vector<PoaResult> solve_on_cpu(Span<const PoaWindow> windows, const PoaOptions& options,
                                    int threads, std::size_t memory_limit = 0);

}  // namespace gbio::detail::poa
