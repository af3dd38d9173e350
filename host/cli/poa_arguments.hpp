// What `gbio consensus` and `gbio spoa` share: spoa's options, and its ways to print a result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gbio/poa_warnings.hpp"
#include "host/cli/backend.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/output.hpp"

namespace gbio::cli {

// The values of spoa's option -r.
enum Result { kConsensus, kMsa, kMsaWithConsensus, kGfa, kGfaWithConsensus };

struct PoaArguments {
  // Each subcommand sets its defaults before `declare`.
  PoaOptions poa;
  int highest_score = INT8_MAX;
  std::string mode = "global";
  std::vector<int> results;
  std::string output = "-";
  std::string dot;
  std::string reference;
  std::string matrix;  // A name or a file.
  bool has_summary = true;
  std::uint64_t memory = 0;
  DeviceChoice where;

  void declare(Command command);
  // After parsing.
  PoaOptions options() const;
  // Throws if an output, of these or of `more`, is one of the `inputs` or another output.
  void check_files(std::vector<std::string> inputs, std::vector<std::string> more = {},
                   bool is_fastq = false) const;
};

// What the output calls the parts of one result.
struct PoaNames {
  std::string consensus_header;
  std::string consensus_row;
  std::vector<std::string> sequences;  // Needed only if the result has a graph.
};

// Writes results, and keeps count of them for the summary.
class PoaReport {
 public:
  // `noun` is what the subcommand calls a window.
  PoaReport(const PoaArguments& arguments, std::string subcommand, std::string noun);

  // Counts a result. If it is a failure, says so under `name` and returns false.
  bool accept(const PoaResult& result, const std::string& name);
  // Writes to the main output unless given another.
  void write(const PoaResult& result, const PoaNames& names, io::Output* to = nullptr);

  // Before and after the results of one call. Warnings call a window name(index).
  void begin_chunk(Span<const PoaWindow> windows, int threads,
                   const std::function<std::string(std::int64_t)>& name);
  void end_chunk();

  void add_warnings(const std::vector<std::string>& texts);
  // Completes the files and prints warnings and the summary, or throws if a window failed.
  void finish(const Placement& placement);

 private:
  const PoaArguments& arguments_;
  std::string subcommand_;
  std::string noun_;
  Progress progress_;
  io::Output output_;
  std::optional<io::Output> dot_;
  PoaWarnings warnings_;
  std::vector<std::string> more_warnings_;
  PoaCounts counts_;
  std::int64_t done_ = 0;
  std::int64_t touched_band_edge_ = 0;
  double cells_ = 0;
};

}  // namespace gbio::cli
