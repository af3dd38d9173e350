// Mapping files of reads against a file of targets, as the minimap2 command does.
#pragma once

#include "host/mapping/blocks.hpp"
#include "host/polish/peers.hpp"

namespace gbio::detail::mapping {

struct MapJob {
  InputFiles targets, reads;
  MapOptions options;
  // Targets with more bases are indexed in parts, and all reads are mapped against each in turn.
  std::int64_t part_bases = 4'000'000'000;
  bool print_unmapped = false;
  std::int64_t memory_budget = 0;  // Of the host; 0 means none.
  int threads = 1;

  // With peers, each process indexes the targets and maps its share of the batches of reads.
  polish::Peers* peers = nullptr;
  // Called once, as late as possible, since CUDA may still be starting.
  std::function<std::vector<Device>()> devices;
  // Get the text in order, in the first process, and the bases that this one has mapped so far.
  std::function<void(std::string_view)> write;
  std::function<void(std::int64_t)> progress;
};

// Of this process. With several parts, reads and their bases count once for each.
struct MapSummary {
  std::int64_t parts = 0, targets = 0, target_bases = 0;
  std::int64_t read_bases = 0, mapped_reads = 0, mappings = 0;
  std::int32_t cutoff = 0;
  bool index_was_on_host = false;
  double index_seconds = 0;  // From the start until the first index is ready.
  std::vector<Device> devices;
  std::vector<MapCounts> counts;  // For each device.
  std::vector<std::string> warnings;
};

MapSummary run_map_job(const MapJob& job);

}  // namespace gbio::detail::mapping
