// Running a job's parts on workers, and handing the results on in order.
//
// A GPU has several workers, each with a context of its own, so that one's host stages run during
// the others' kernels. The CPU has one, which uses all its threads in every stage.
#pragma once

#include <functional>
#include <future>
#include <vector>

#include "host/polish/methods.hpp"

namespace gbio::detail::polish {

class Pipeline {
 public:
  // Takes what the devices cost from the job's budget, and starts them while the caller loads it.
  Pipeline(const std::vector<Device>& devices, Job& job);

  // Polishes the job's share, in the parts of `stream` if there is one. `emit` gets each piece in
  // order, on the calling thread.
  void run(Job& job, const PartStream& stream, const std::function<void(Piece)>& emit);

 private:
  struct Started {
    Context ctx;
    std::int64_t free_bytes;  // On its GPU, before any worker runs.
  };

  struct Starting {
    std::size_t device;
    std::future<Started> started;
  };

  std::vector<Device> devices_;
  // Each device's first worker, then each one's second, and so on.
  std::vector<Starting> starting_;
};

}  // namespace gbio::detail::polish
