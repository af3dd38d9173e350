// Polishing with several processes. The library knows nothing of how they talk.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

class Peers {
 public:
  virtual ~Peers() = default;

  virtual Share share() const = 0;
  // To the first process, which receives each one's messages in order.
  virtual void send(std::string_view message) = 0;
  virtual std::string receive(int from) = 0;
};

// Sees the loaded job, and returns the devices for it. If those are GPUs, they replace the CPU.
using Reconsider = std::function<std::vector<Device>(const Job&)>;

// As `gbio::polish`, calling each of `paths` by its entry in `names`, if that has any. With
// `peers`, every process loads the job and polishes its share, and the first gets all results. Its
// summary then covers the whole job, but for the times, devices, parts and spooled bytes, which are
// each process's own.
PolishSummary polish_files(const std::vector<Device>& devices, const PolishFiles& paths,
                           const PolishFiles& names, const PolishSink& sink,
                           const PolishOptions& options, Peers* peers,
                           const Reconsider& reconsider = {});

}  // namespace gbio::detail::polish
