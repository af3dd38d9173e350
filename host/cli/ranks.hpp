// The processes that mpirun starts for one job.
#pragma once

#include <memory>
#include <string>

#include "host/polish/peers.hpp"

namespace gbio::cli {

class Ranks : public detail::polish::Peers {
 public:
  // Among the ranks on this machine.
  virtual detail::polish::Share local_share() const = 0;

  // A path at which this rank can read the input `path`. A pipe reaches only the first rank, which
  // then gives each a temporary copy. All ranks must call it together.
  virtual std::string share_input(const std::string& path) = 0;

  // Every rank must end with one of these two. The second ends all ranks.
  virtual void finish() = 0;
  virtual void abort() = 0;
};

// Throws in a build without MPI.
std::unique_ptr<Ranks> join_ranks();

}  // namespace gbio::cli
