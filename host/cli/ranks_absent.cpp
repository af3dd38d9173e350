#include "host/cli/ranks.hpp"

namespace gbio::cli {

std::unique_ptr<Ranks> join_ranks() {
  throw Error("this is one of several ranks, but gbio was built without MPI");
}

}  // namespace gbio::cli
