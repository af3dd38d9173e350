// Polishing in each of its forms, for the public functions and the front ends.
#pragma once

#include <functional>
#include <vector>

#include "host/polish/inputs.hpp"
#include "host/polish/peers.hpp"

namespace gbio::detail::polish {

// Returns the devices for a job. If those are GPUs, they replace the CPU. The job has its targets,
// and its overlaps unless those are yet to be mapped or read.
using Reconsider = std::function<std::vector<Device>(const Job&)>;

struct Request {
  std::vector<Device> devices;
  PolishOptions options;
  // With these, every process loads the job and polishes its share, and the first gets all results.
  // Its summary then covers the whole job, but for the times, devices, parts and spooled bytes,
  // which are each process's own.
  Peers* peers = nullptr;
  Reconsider reconsider = {};

  Share share() const { return peers != nullptr ? peers->share() : Share{}; }
  int threads() const;
};

// What the form uses unless the options name another.
PolishMethod method_of(Form form, const PolishOptions& options);

PolishSummary polish_inputs(Request request, const Inputs& inputs, const PolishSink& sink);

// For a request that has been checked, and has its method.
PolishSummary polish_reads_form(Request& request, const Inputs& inputs, const PolishSink& sink);
PolishSummary polish_alignments_form(Request& request, const Inputs& inputs,
                                     const PolishSink& sink);

}  // namespace gbio::detail::polish
