#include "host/cli/ranks.hpp"

namespace gbio::cli {

std::unique_ptr<Ranks> join_ranks() {
  throw Error(
      "this is one of several ranks, but gbio was built without MPI; "
      "for a separate job in each rank, use --no-mpi");
}

}  // namespace gbio::cli
