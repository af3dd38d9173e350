// One pass over a draft, from a job that its form loads to results in the sink.
#pragma once

#include <optional>

#include "host/polish/forms.hpp"
#include "host/polish/pipeline.hpp"

namespace gbio::detail::polish {

class Round {
 public:
  // Starts the devices. The request's options must name a method.
  explicit Round(Request& request);

  Job& job() { return job_; }
  // Lets the request reconsider them, if no round has done so yet.
  const std::vector<Device>& settle_devices();
  // Polishes the job's own overlaps, or else the parts that `stream` gives.
  PolishSummary run(const PolishSink& sink, const PartStream& stream = {});

 private:
  void require_memory();

  Request& request_;
  Job job_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace gbio::detail::polish
