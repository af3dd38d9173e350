#include "host/cli/poa_arguments.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <streambuf>

#include "host/io/paths.hpp"

namespace gbio::cli {
namespace {

// Passes text on as it comes, and failures back, where a stream would hide them.
class OutputStream : private std::streambuf, public std::ostream {
 public:
  explicit OutputStream(io::Output& output) : std::ostream(this), output_(output) {
    exceptions(badbit);
  }

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    output_.write({text, static_cast<std::size_t>(size)});
    return size;
  }

  int overflow(int byte) override {
    const auto letter = static_cast<char>(byte);
    output_.write({&letter, 1});
    return 0;
  }

  io::Output& output_;
};

void write_result(io::Output& output, int kind, const PoaResult& result, const PoaNames& names) {
  if (kind == kConsensus) {
    output.write_fasta(names.consensus_header, result.consensus);
  } else if (kind == kMsa || kind == kMsaWithConsensus) {
    const auto& paths = result.graph->paths;
    const std::vector<std::string> rows = poa_msa(*result.graph, kind == kMsaWithConsensus);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      output.write_fasta(
          i < paths.size() ? names.sequences[paths[i].sequence] : names.consensus_row, rows[i]);
    }
  } else {
    OutputStream text{output};
    write_gfa(text, *result.graph, names.sequences, kind == kGfaWithConsensus);
  }
}

}  // namespace

void PoaArguments::declare(Command command) {
  PoaScores& scores = poa.scores;
  const int lowest = -highest_score - 1;
  command.option("-m,--match", &scores.match, "Score of a match").range(lowest, highest_score);
  command.option("-n,-x,--mismatch", &scores.mismatch, "Score of a mismatch")
      .range(lowest, highest_score);
  command.option("-g,--gap", &scores.gap, "Score of a gap's first base").range(lowest, 0);
  command.option("-e,--extend", &scores.extend, "Score of its other bases; linear gaps if e <= g")
      .range(lowest, 0);
  command.option("-q,--gap2", &scores.gap2, "As -g, for a second gap score").range(lowest, 0);
  command.option("-c,--extend2", &scores.extend2, "As -e; convex gaps if q < g and c > e")
      .range(lowest, 0);
  command.option("-l,--algorithm,--mode", &mode, "Alignment mode, by name or by spoa's number")
      .one_of({"local", "global", "semi-global", "0", "1", "2"});
  command.flag("-s,--strand-ambiguous", &poa.either_strand, "Take each read's better strand");
  command.flag("--banded", &poa.banded, "On a GPU, align long reads in a band; global mode only");
  command.option("--min-coverage", &poa.min_coverage, "Drop consensus bases that fewer reads have")
      .range(-1e9, 1e9);
  command
      .option("-r,--result", &results,
              "0 consensus (default), 1 MSA, 2 MSA with consensus, 3 GFA, 4 GFA with consensus; "
              "may be repeated")
      .range(kConsensus, kGfaWithConsensus);
  command.option("-d,--dot", &dot, "File for the graphs in DOT format");
  command.option("-o,--output", &output, "Output file, which appears when complete");
  command.option("--memory", &memory, "Memory budget on the device, as in 8G; 0 chooses one")
      .with_units(1024);
  declare_reference(command, reference);
  where.declare(command);
}

PoaOptions PoaArguments::options() const {
  PoaOptions options = poa;
  options.mode = mode == "0" || mode == "local"    ? PoaMode::local
                 : mode == "1" || mode == "global" ? PoaMode::global
                                                   : PoaMode::semi_global;
  options.min_coverage = std::max<std::int64_t>(poa.min_coverage, 0);  // spoa's default is -1.
  options.graph = !dot.empty() || std::ranges::count(results, kConsensus) != std::ssize(results);
  return options;
}

void PoaArguments::check_files(std::vector<std::string> inputs, std::vector<std::string> more,
                               bool is_fastq) const {
  inputs.push_back(reference);
  io::check_pipes(inputs);
  inputs.push_back(matrix);
  more.insert(more.end(), {output, dot});
  io::check_outputs(inputs, more);
  const bool is_gfa = !results.empty() && results.front() >= kGfa;
  check_suffix(output, is_fastq ? ".fq" : is_gfa ? ".gfa" : ".fa");
}

PoaReport::PoaReport(const PoaArguments& arguments, std::string subcommand, std::string noun)
    : arguments_(arguments),
      subcommand_(std::move(subcommand)),
      noun_(std::move(noun)),
      output_(arguments.output),
      warnings_(arguments.options()) {
  if (!arguments.dot.empty()) dot_.emplace(arguments.dot);
  progress_.show("reading");
}

bool PoaReport::accept(const PoaResult& result, const std::string& name) {
  ++done_;
  counts_.add({&result, 1});
  touched_band_edge_ += result.touched_band_edge ? 1 : 0;
  cells_ += static_cast<double>(result.cells);
  if (result.status == PoaStatus::ok) return true;
  const auto needed = static_cast<std::int64_t>(result.bytes_needed);
  say("gbio: ", noun_, " ", name, ": ", to_string(result.status),
      needed > 0 ? "; it needs at least " + counted(needed, "byte") : "");
  return false;
}

void PoaReport::write(const PoaResult& result, const PoaNames& names, io::Output* to) {
  io::Output& output = to != nullptr ? *to : output_;
  if (arguments_.results.empty()) write_result(output, kConsensus, result, names);
  for (const int kind : arguments_.results) write_result(output, kind, result, names);
  if (dot_) {
    OutputStream text{*dot_};
    write_dot(text, *result.graph);
  }
}

void PoaReport::begin_chunk(Span<const PoaWindow> windows, int threads,
                            const std::function<std::string(std::int64_t)>& name) {
  warnings_.add(windows, threads, name);
  progress_.clear();
}

void PoaReport::end_chunk() {
  output_.flush();
  progress_.show(counted(done_, noun_) + ", " + grouped(std::llround(done_ / progress_.seconds())) +
                 " a second");
}

void PoaReport::add_warnings(const std::vector<std::string>& texts) {
  more_warnings_.insert(more_warnings_.end(), texts.begin(), texts.end());
}

void PoaReport::finish(const Placement& placement) {
  progress_.clear();
  if (counts_.failed == 0) {
    output_.finish();
    if (dot_) dot_->finish();
  }
  if (done_ == 0) warn("the input has no sequence, so there is no result");
  warn(more_warnings_);
  warn(warnings_.texts());
  if (counts_.failed == 0 && !arguments_.has_summary) return;
  const double seconds = progress_.seconds();
  say("gbio ", subcommand_, ": ", counted(done_, noun_), " in ", fixed(seconds, 2), " s on ",
      placement.describe());
  say("  speed   ", grouped(std::llround(done_ / seconds)), " ", noun_, "s/s, ",
      fixed(cells_ / seconds * 1e-9, 1), " GCUPS, start-up and reading included");
  say("  routes  GPU ", grouped(counts_.gpu), ", GPU with more room ", grouped(counts_.gpu_retry),
      ", CPU ", grouped(counts_.cpu), ", failed ", grouped(counts_.failed));
  if (arguments_.poa.banded) say("  band    ", counted(touched_band_edge_, noun_), " met its edge");
  if (counts_.failed > 0) throw Error("no consensus for " + counted(counts_.failed, noun_));
}

}  // namespace gbio::cli
