// The processes that mpirun starts for one job.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/cli/backend.hpp"
#include "host/polish/peers.hpp"

namespace gbio::cli {

class Ranks : public detail::polish::Peers {
 public:
  virtual LocalRank local() const = 0;

  // A path at which this rank can read the input `path`. A pipe reaches only the first rank, which
  // then gives each a temporary copy. All ranks must call it together.
  virtual std::string share_input(const std::string& path) = 0;

  // Every rank must end with one of these two. The second ends all ranks.
  virtual void finish() = 0;
  virtual void abort() = 0;
};

// Throws in a build without MPI.
std::unique_ptr<Ranks> join_ranks();

// Calls `job` with the ranks that a launcher has started, or with null in a lone process. If it
// fails in one rank, all end. `output` is the job's main output, where "-" is standard output.
// Processes that MPI does not join are refused, unless their results cannot mix.
void run_on_ranks(const std::string& output, const std::function<void(Ranks*)>& job);

}  // namespace gbio::cli
