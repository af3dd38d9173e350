// gbio map: minimap2's command line and output.

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "host/cli/ranks.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"
#include "host/io/paths.hpp"
#include "host/mapping/job.hpp"

namespace gbio::cli {
namespace {

using detail::concat;
using namespace detail::mapping;

// minimap2's, and the reason why they are refused.
constexpr std::pair<const char*, const char*> kRefused[] = {
    {"-a", "SAM needs base-level alignment"},   {"-c", "a CIGAR needs base-level alignment"},
    {"--cs", "it needs base-level alignment"},  {"--MD", "it needs base-level alignment"},
    {"--eqx", "it needs base-level alignment"}, {"-d", "an index is built on each run"}};

struct Arguments {
  std::string targets;
  std::vector<std::string> reads;
  std::string preset = "map-ont";
  // What is given outranks the preset, wherever it stands.
  std::optional<int> k, w, spacing, max_gap, min_score, min_anchors;
  std::vector<int> cutoffs, bands;
  bool compress_homopolymers = false;
  bool no_long_join = false;
  bool all_pairs = false;
  std::string dual = "no";
  // All presets agree on these.
  MapOptions common;
  std::string frequent = "0.0002";
  double mask_level = 0.5, secondary_ratio = 0.8;
  std::string secondary = "yes";

  MapJob job;
  std::int64_t ignored_size = 500'000'000;
  bool refused[std::size(kRefused)] = {};
  DeviceChoice where;
  bool no_mpi = false;
  std::string output = "-";
};

void take_pair(const char* option, const std::vector<int>& given, int& first, int& second) {
  if (given.size() > 2) throw InvalidArgument(concat(option, " takes one or two numbers"));
  if (!given.empty()) first = given[0];
  if (given.size() == 2) second = given[1];
}

void take_frequent(const std::string& text, MapOptions& options) {
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  if (*rest == ',') throw InvalidArgument("a second value of -f is not supported");
  if (text.empty() || *rest != '\0' || !(number >= 0 && number <= INT32_MAX)) {
    throw InvalidArgument(concat("-f: '", text, "' is not a number from 0 to ", INT32_MAX));
  }
  if (number < 1) {
    options.frequent_share = static_cast<float>(number);
  } else {
    options.cutoff = static_cast<int>(number + 0.499);
  }
}

MapOptions options_of(const Arguments& arguments) {
  for (std::size_t index = 0; index < std::size(kRefused); ++index) {
    const auto& [option, reason] = kRefused[index];
    if (arguments.refused[index])
      throw InvalidArgument(concat(option, " is not supported: ", reason));
  }
  MapOptions options = MapOptions::preset(arguments.preset);
  const auto take = [](const std::optional<int>& given, int& value) {
    value = given.value_or(value);
  };
  take(arguments.k, options.sketch.k);
  take(arguments.w, options.sketch.w);
  take(arguments.spacing, options.seed_spacing);
  take(arguments.max_gap, options.chain.max_gap);
  take(arguments.min_score, options.chain.min_score);
  take(arguments.min_anchors, options.chain.min_anchors);
  take_pair("-U", arguments.cutoffs, options.least_cutoff, options.greatest_cutoff);
  take_pair("-r", arguments.bands, options.chain.band, options.chain.long_band);
  options.sketch.compress_homopolymers |= arguments.compress_homopolymers;
  options.all_pairs |= arguments.all_pairs;
  options.chain.long_join = !arguments.no_long_join && !options.all_pairs;
  options.both_ways = arguments.dual == "yes";

  options.chain.max_skip = arguments.common.chain.max_skip;
  options.chain.max_scan = arguments.common.chain.max_scan;
  options.seed = arguments.common.seed;
  take_frequent(arguments.frequent, options);
  options.mask_level = static_cast<float>(arguments.mask_level);
  options.secondary_ratio = static_cast<float>(arguments.secondary_ratio);
  // -N 0 only leaves out the lines. The secondaries still count towards the qualities.
  if (arguments.common.max_secondaries > 0)
    options.max_secondaries = arguments.common.max_secondaries;
  options.secondaries = arguments.secondary == "yes" && arguments.common.max_secondaries > 0;

  if (options.chain.band > options.chain.long_band) {
    throw InvalidArgument(concat("-r: the band, ", options.chain.band, ", is above the long band, ",
                                 options.chain.long_band));
  }
  if (options.all_pairs && !options.secondaries) {
    throw InvalidArgument("--secondary=no and -N 0 leave nothing of an all-against-all mapping");
  }
  return options;
}

// From the sizes of the files, for reads without many repeats. A pipe is taken to be long.
JobCost guess_cost(const MapJob& job, int ranks) {
  const auto bases_in = [](const InputFiles& files) {
    double bases = 0;
    for (const std::string& path : files.paths) {
      std::error_code failure;
      const auto bytes = static_cast<double>(std::filesystem::file_size(path, failure));
      const bool is_compressed = std::filesystem::path{path}.extension() != io::format_suffix(path);
      bases += failure ? 1e9 : is_compressed ? 2 * bytes : bytes;
    }
    return bases;
  };
  const double bases = bases_in(job.reads) / ranks + bases_in(job.targets) / 4;
  return {.cpu_seconds = bases / 4e6, .gpu_seconds = bases / 1e9, .gpu_longest = 0.1};
}

void report(const MapSummary& summary, const Placement& placement, const std::string& indent) {
  MapCounts all;
  for (const MapCounts& counts : summary.counts) all += counts;
  say(indent, "index: ", counted(summary.targets, "target"), " of ",
      counted(summary.target_bases, "base"),
      summary.parts > 1 ? " in " + counted(summary.parts, "part") : "", ", ready after ",
      fixed(summary.index_seconds, 2), " s; seeds with over ", counted(summary.cutoff, "place"),
      " are frequent");
  say(indent, "reads: ", grouped(summary.mapped_reads), " of ", grouped(all.reads), " mapped",
      summary.parts > 1 ? ", counted for each part; " : "; ", counted(summary.read_bases, "base"),
      ", ", counted(all.anchors, "anchor"), ", ", counted(summary.mappings, "mapping"));
  for (std::size_t index = 0; index < summary.devices.size(); ++index) {
    const MapCounts& counts = summary.counts[index];
    const Device& device = summary.devices[index];
    say(indent, counted(counts.reads, "read"), " on ", placement.describe(device),
        device.backend() == Backend::cpu
            ? ""
            : concat("; the host finished ", grouped(counts.tied_reads), " with a tie and ",
                     grouped(counts.large_reads), " too large"));
  }
}

// All ranks must call it together. Each tells whether it had mapped (M) or only unmapped (U) reads.
void warn_if_useless(const MapSummary& summary, const Arguments& arguments, Ranks* ranks) {
  std::string outcomes = summary.mapped_reads > 0 ? "M" : summary.read_bases > 0 ? "U" : "";
  if (ranks != nullptr) {
    outcomes = detail::polish::gather_to_all(*ranks, outcomes);
    if (ranks->share().index != 0) return;
  }
  if (outcomes.empty()) {
    warn("the reads have no bases, so nothing is mapped");
  } else if (outcomes.find('M') == outcomes.npos) {
    warn(concat("no read maps to ", io::display_name(arguments.targets),
                "; check that the reads belong to these targets, and that -x ", arguments.preset,
                " suits them"));
  }
}

void run(const Arguments& arguments, Ranks* ranks) {
  Progress progress;
  MapJob job = arguments.job;
  job.options = options_of(arguments);
  job.targets = {.paths = {arguments.targets}, .reference = job.reads.reference};
  job.reads.paths = expand_folders(arguments.reads);
  std::vector<std::string> inputs = job.reads.paths;
  inputs.insert(inputs.end(), {arguments.targets, job.reads.reference});
  const auto share = ranks != nullptr ? ranks->share() : detail::polish::Share{};
  io::check_pipes(inputs);
  if (share.index == 0) {
    io::check_outputs(inputs, {arguments.output});
    check_suffix(arguments.output, ".paf");
  }
  Placement placement{arguments.where, ranks != nullptr ? ranks->local() : LocalRank{}};
  io::Output output{share.index == 0 ? arguments.output : "-"};
  for (InputFiles* files : {&job.targets, &job.reads}) {
    for (std::string& path : files->paths) {
      files->names.push_back(io::display_name(path));
      if (ranks != nullptr) path = ranks->share_input(path);
    }
  }

  const JobCost cost = guess_cost(job, share.count);
  if (placement.is_automatic() && job.memory_budget > 0 && job.memory_budget < 512 << 20) {
    placement.rule_out_gpus("--memory is too low for CUDA");
  }
  placement.prepare(cost);
  job.threads = placement.threads();
  job.peers = ranks;
  job.devices = [&] { return placement.devices_for(cost); };
  job.write = [&](std::string_view text) { output.write(text); };
  job.progress = [&](std::int64_t bases) { progress.show(counted(bases, "base") + " mapped"); };
  progress.show("indexing");
  const MapSummary summary = run_map_job(job);
  output.finish();

  progress.clear();
  if (summary.index_was_on_host) warn("the index does not fit the GPU, which is slower; lower -I");
  if (share.index == 0) warn(summary.warnings);
  warn_if_useless(summary, arguments, ranks);
  if (share.index == 0) say("gbio map: finished in ", fixed(progress.seconds(), 2), " s");
  report(summary, placement, ranks != nullptr ? concat("  rank ", share.index, ": ") : "  ");
}

void declare_seeds(Command command, Arguments& arguments) {
  command.option("-k", &arguments.k, "Bases in a k-mer").range(1, 28);
  command.option("-w", &arguments.w, "K-mers in a window").range(1, 255);
  command.flag("-H", &arguments.compress_homopolymers, "Count a run of equal bases as one");
  command.option("-I", &arguments.job.part_bases, "Most target bases in one index")
      .with_units(1000)
      .range(1, 1e18);
  command.option("-f", &arguments.frequent,
                 "Share of minimizers that are frequent; from 1 on, their cutoff");
  command.option("-U", &arguments.cutoffs, "Least and greatest cutoff, as in 10,1000000")
      .with_units(1000);
  command.option("-e", &arguments.spacing, "Keep a frequent seed for this many bases; 0 means none")
      .with_units(1000);
}

void declare_chains(Command command, Arguments& arguments) {
  ChainOptions& chain = arguments.common.chain;
  command.option("-g", &arguments.max_gap, "Most bases between two anchors").with_units(1000);
  command.option("-r", &arguments.bands, "Band and long band, as in 500,20k").with_units(1000);
  command.option("-m,--min-chain-score", &arguments.min_score, "Least score of a chain")
      .range(0, INT32_MAX);
  command.option("-n,--min-count", &arguments.min_anchors, "Least anchors of a chain")
      .range(1, INT32_MAX);
  command.option("--max-chain-skip", &chain.max_skip, "Anchors to pass before a scan stops")
      .range(0, INT32_MAX);
  command.option("--max-chain-iter", &chain.max_scan, "Most anchors in a scan").range(0, INT32_MAX);
  command.flag("--no-long-join", &arguments.no_long_join, "Chain once, within the band");
}

void declare_output(Command command, Arguments& arguments) {
  command.option("-M,--mask-level", &arguments.mask_level, "Overlap that makes a mapping secondary")
      .range(0, 1);
  command
      .option("-p", &arguments.secondary_ratio,
              "Least score of a secondary, as a share of its primary's")
      .range(0, 1);
  command.option("-N", &arguments.common.max_secondaries, "Most secondaries of a read")
      .range(0, INT32_MAX);
  command.option("--secondary", &arguments.secondary, "Print secondaries").one_of({"yes", "no"});
  command.flag("-X", &arguments.all_pairs, "Map all against all, as the ava presets do");
  command.option("--dual", &arguments.dual, "All against all, print each pair twice")
      .one_of({"yes", "no"});
  command.option("--seed", &arguments.common.seed, "Orders equally good mappings");
  command.flag("--paf-no-hit", &arguments.job.print_unmapped, "Print a line for an unmapped read");
  command.option("-o,--output", &arguments.output, "Output file; it appears when complete");
}

}  // namespace

void add_map(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command command = gbio.subcommand("map", "Map long reads, with minimap2's options and PAF");
  command.option("TARGETS", &arguments->targets, "The sequences to map to").required();
  command.option("READS", &arguments->reads, "Files or folders of reads").required();
  command.option("-x", &arguments->preset, "Preset, which other options outrank")
      .one_of({"map-ont", "map-hifi", "map-pb", "ava-ont", "ava-pb"});
  declare_seeds(command, *arguments);
  declare_chains(command, *arguments);
  declare_output(command, *arguments);
  arguments->where.declare(command);
  arguments->where.declare_gpus(command);
  command
      .option("--memory", &arguments->job.memory_budget,
              "Cap on host memory, as in 8G; 0 means none")
      .with_units(1024);
  declare_reference(command, arguments->job.reads.reference);
  command.flag("--no-mpi", &arguments->no_mpi, "Under mpirun, do the whole job in this process");
  command.option("-K", &arguments->ignored_size, "minimap2's; it has no effect").with_units(1000);
  for (std::size_t index = 0; index < std::size(kRefused); ++index) {
    command.flag(kRefused[index].first, &arguments->refused[index], "minimap2's; it is refused");
  }
  command.on_run([arguments] {
    const auto job = [&](Ranks* ranks) { run(*arguments, ranks); };
    arguments->no_mpi ? job(nullptr) : run_on_ranks(arguments->output, job);
  });
}

}  // namespace gbio::cli
