// gbio polish: racon's command line and output, and the forms that need no file of overlaps.

#include <filesystem>
#include <memory>
#include <utility>

#include "host/choice/polish_cost.hpp"
#include "host/cli/ranks.hpp"
#include "host/cli/terminal.hpp"
#include "host/cli/vcf.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"
#include "host/io/overlaps.hpp"
#include "host/io/paths.hpp"
#include "host/polish/forms.hpp"

namespace gbio::cli {
namespace {

using detail::concat;
using detail::polish::Form;
using detail::polish::Inputs;
using detail::polish::Share;

struct Arguments {
  PolishFiles files;
  std::string draft;
  std::vector<std::string> reads, alignments;
  PolishOptions options;
  std::string method;
  bool accurate = false;
  std::string vcf;
  bool no_trimming = false;
  bool no_mpi = false;
  DeviceChoice where;
  std::string output = "-";
  std::vector<std::string> more_files;
  // racon's, and without effect here.
  int cuda_setting = 0;
  bool cuda_banded = false;
};

// Of more than three files, racon ignores the last. If the overlaps come later, the first are
// reads.
void sort_files(Arguments& arguments) {
  PolishFiles& files = arguments.files;
  if (arguments.more_files.empty()) return;
  std::vector<std::string> rest{files.overlaps, files.draft};
  rest.insert(rest.end(), arguments.more_files.begin(), arguments.more_files.end());
  std::error_code ignored;
  const std::filesystem::file_status second = std::filesystem::status(files.overlaps, ignored);
  if (io::holds_overlaps(rest.end()[-2]) || is_directory(second) ||
      (is_regular_file(second) && !io::holds_overlaps(files.overlaps))) {
    files.overlaps = rest.end()[-2];
    files.draft = rest.back();
    files.more_reads.assign(rest.begin(), rest.end() - 2);
  } else {
    warn("ignoring " + io::quote(arguments.more_files.front()) +
         " and any files after it; the order is READS... OVERLAPS DRAFT");
  }
}

Inputs inputs_of(const Arguments& arguments) {
  const PolishFiles& files = arguments.files;
  const auto fail = [](const char* problem) {
    throw InvalidArgument(concat(problem, "; give --draft DRAFT with either --reads FILE... or ",
                                 "--alignments FILE, or else READS OVERLAPS DRAFT"));
  };
  const bool maps = !arguments.reads.empty();
  if (!maps && (arguments.options.rounds > 1 || !arguments.options.preset.empty())) {
    throw InvalidArgument(
        "--rounds and --preset need --reads, which may be a BAM, since gbio must map the reads "
        "itself");
  }
  if (!maps && arguments.draft.empty() && arguments.alignments.empty()) {
    if (files.draft.empty()) fail("DRAFT is required");
    return detail::polish::inputs_of(files);
  }
  if (!files.reads.empty())
    fail(("the file " + io::quote(files.reads) + " follows no option").c_str());
  if (arguments.draft.empty()) fail("--draft is required");
  if (maps == !arguments.alignments.empty())
    fail(maps ? "there are both reads and alignments" : "there are no reads");
  if (arguments.alignments.size() > 1) {
    throw InvalidArgument("--alignments takes one file; join them with samtools merge");
  }
  Inputs inputs{.form = maps ? Form::reads : Form::alignments,
                .draft = {{{arguments.draft}}},
                .reads = {{arguments.reads}},
                .alignments = {{arguments.alignments}},
                .reference = files.reference};

  inputs.prepare();
  return inputs;
}

// The draft may be replaced by its polished form, unless it has a graph that FASTA cannot hold.
void check_output(Inputs& inputs, const Arguments& arguments) {
  const std::string& output = arguments.output;
  const std::string& draft = inputs.draft.paths[0];
  std::vector<std::string> kept;
  for (const auto* files : inputs.all()) {
    if (files != &inputs.draft) kept.insert(kept.end(), files->paths.begin(), files->paths.end());
  }
  if (!io::is_same_file(inputs.reference, draft)) kept.push_back(inputs.reference);
  if (io::is_standard_output(output) || io::format_suffix(draft) == ".gfa") kept.push_back(draft);
  io::check_outputs(kept, {output});
  check_suffix(output, arguments.options.qualities ? ".fq" : ".fa");
  if (arguments.vcf.empty()) return;
  kept.push_back(draft);
  io::check_outputs(kept, {arguments.vcf});
  io::check_outputs({}, {output, arguments.vcf});
  check_suffix(arguments.vcf, ".vcf");
}

// As in "  reads: 9 of 12 used; 3 without an overlap". Reasons that count nothing are left out.
void say_counts(const char* what, std::int64_t used, std::int64_t total, const char* verb,
                std::initializer_list<std::pair<std::int64_t, std::string>> reasons) {
  std::string line = concat("  ", what, ": ", grouped(used), " of ", grouped(total), " ", verb);
  for (const auto& [count, reason] : reasons) {
    if (count > 0) line += concat("; ", grouped(count), " ", reason);
  }
  say(line);
}

void report_job(const PolishSummary& summary, const PolishOptions& options, double seconds) {
  warn(summary.warnings);
  say("gbio polish: finished in ", fixed(seconds, 2), " s");
  if (!summary.preset.empty()) {
    say("  preset: ", summary.preset,
        options.preset.empty() ? ", by the lengths and qualities of the first reads" : "");
  }
  const std::string low_quality =
      concat("below the quality threshold (-q ", options.quality_threshold, ")");
  const auto& [reads, overlaps, layers] = std::tie(summary.reads, summary.overlaps, summary.layers);
  say_counts("reads", reads.used, reads.total, "used",
             {{reads.without_overlap, "without an overlap"},
              {reads.overlaps_filtered, "with every overlap filtered"},
              {reads.low_quality, low_quality},
              {reads.too_short, "too short"}});
  say_counts(
      "overlaps", overlaps.used, overlaps.total, "used",
      {{overlaps.unknown_read, "of an unknown read"},
       {overlaps.unknown_target, "of an unknown contig"},
       {overlaps.uneven, concat("above the error threshold (-e ", options.error_threshold, ")")},
       {overlaps.self, "of a sequence with itself"},
       {overlaps.not_longest, "not their read's longest"},
       {overlaps.unsuitable, options.method == PolishMethod::accurate
                                 ? "secondary, spliced, duplicate, failed or without bases"
                                 : "without bases"}});
  say_counts("layers", layers.used, layers.total, "used",
             {{layers.too_short, "too short"}, {layers.low_quality, low_quality}});
  say_counts("windows", summary.windows.polished, summary.windows.total, "polished",
             {{summary.windows.unpolished, "with fewer than 2 layers"}});
  say_counts("contigs", summary.targets.polished, summary.targets.total, "polished",
             {{summary.targets.unpolished,
               options.include_unpolished ? "printed unpolished"
                                          : "dropped, with no polished window (-u keeps them)"}});
  for (int round = 1; const std::int64_t changed : summary.changed_bases) {
    say("  round ", round++, ": ", counted(changed, "base"), " changed");
  }
  if (summary.trimmed_bases > 0) {
    say("  about ", counted(summary.trimmed_bases, "base"), " trimmed, where few reads cover them");
  }
}

void report_work(const PolishSummary& summary, const std::vector<Device>& devices,
                 const Placement& placement, const std::string& indent) {
  const auto s = [](double seconds) { return fixed(seconds, 2) + " s"; };
  const PolishSummary::Seconds& time = summary.seconds;
  say(indent, "loading: draft ", s(time.load_draft), ", overlaps ", s(time.load_overlaps),
      ", reads ", s(time.load_reads),
      summary.spooled_bytes > 0
          ? "; " + fixed(static_cast<double>(summary.spooled_bytes) / (1 << 20), 1) + " MiB spooled"
          : "");
  if (time.map > 0) say(indent, "mapping, and reading meanwhile: ", s(time.map));
  say(indent, "polishing: ", counted(summary.parts, "part"), " in ", s(time.polish),
      "; over all workers, fetch ", s(time.fetch), ", align ", s(time.align), ", cut ", s(time.cut),
      ", consensus ", s(time.consensus), time.rescore > 0 ? ", rescore " + s(time.rescore) : "",
      ", write ", s(time.write));
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const PoaCounts& routes = summary.devices[index];
    const bool on_gpu = devices[index].backend() == Backend::gpu;
    say(indent, counted(on_gpu ? routes.gpu + routes.gpu_retry : routes.cpu, "window"), " on ",
        placement.describe(devices[index]),
        on_gpu ? ", and " + grouped(routes.cpu) + " of its share on the CPU" : "");
  }
}

PolishOptions options_of(const Arguments& arguments, Form form) {
  PolishOptions options = arguments.options;
  options.trim = !arguments.no_trimming;
  options.changes = !arguments.vcf.empty();
  if (arguments.accurate && arguments.method == "racon") {
    throw InvalidArgument("--accurate and --method racon contradict each other");
  }
  if (arguments.accurate || arguments.method == "accurate") options.method = PolishMethod::accurate;
  if (arguments.method == "racon") options.method = PolishMethod::racon;
  options.method = detail::polish::method_of(form, options);
  if (options.method == PolishMethod::accurate) {
    options.include_unpolished = true;
  } else if (options.qualities || options.changes) {
    throw InvalidArgument(concat(options.qualities ? "--fastq" : "--vcf", " needs --accurate"));
  }
  return options;
}

void run(const Arguments& arguments, Ranks* ranks) {
  Progress progress;
  const Share share = ranks != nullptr ? ranks->share() : Share{};
  Placement placement{arguments.where, ranks != nullptr ? ranks->local() : LocalRank{}};
  Inputs inputs = inputs_of(arguments);
  PolishOptions options = options_of(arguments, inputs.form);
  if (share.index == 0) {
    warn(std::exchange(inputs.warnings, {}));
    check_output(inputs, arguments);
  }
  const bool replaces_draft =
      arguments.output != "-" && io::is_same_file(arguments.output, inputs.draft.paths[0]);
  io::Output output{share.index == 0 ? arguments.output : "-"};
  for (auto* files : inputs.all()) {
    for (std::string& path : files->paths)
      path = ranks != nullptr ? ranks->share_input(path) : path;
  }
  std::optional<VcfWriter> vcf;
  if (share.index == 0 && options.changes) vcf.emplace(arguments.vcf);
  progress.show("loading");
  options.progress = [&](std::int64_t done, std::int64_t total) {
    if (done == 0) progress.clear();
    progress.show(concat(grouped(done), " of ", counted(total, "window")));
  };
  const auto write = [&](const PolishedSequence& sequence) {
    options.qualities ? output.write_fastq(sequence.header(), sequence.bases, sequence.qualities)
                      : output.write_fasta(sequence.header(), sequence.bases);
    if (vcf) vcf->add(sequence);
  };
  // With `auto` this is the CPU, until the loaded job shows what it costs.
  std::vector<Device> devices = placement.devices_for({});
  detail::polish::Reconsider reconsider;
  if (placement.is_automatic()) {
    const JobCost guess = detail::guess_polish_cost(inputs, options);
    placement.prepare(guess);
    reconsider = [&, guess](const detail::polish::Job& job) {
      if (!detail::has_room_for_cuda(job)) placement.rule_out_gpus("--memory is too low for CUDA");
      return devices = placement.devices_for(detail::polish_cost(job, guess));
    };
  }
  const PolishSummary summary =
      detail::polish::polish_inputs({devices, options, ranks, reconsider}, inputs, write);
  if (share.index == 0 && summary.targets.unpolished > 0 && !options.include_unpolished &&
      replaces_draft) {
    throw FileError(concat("cannot replace ", inputs.draft.name(), ": ",
                           counted(summary.targets.unpolished, "contig"),
                           " with no polished window would be lost; give -u, or another output"));
  }
  if (vcf) vcf->finish();
  output.finish();

  progress.clear();
  if (share.index == 0) report_job(summary, options, progress.seconds());
  report_work(summary, devices, placement,
              ranks != nullptr ? concat("  rank ", share.index, ": ") : "  ");
}

void declare_inputs(Command command, Arguments& arguments) {
  PolishFiles& files = arguments.files;
  for (Option file :
       {command.option("READS", &files.reads, "FASTA, FASTQ, BAM or CRAM; or a folder of them"),
        command.option("OVERLAPS", &files.overlaps, "PAF, MHAP, SAM, BAM or CRAM"),
        command.option("DRAFT", &files.draft, "FASTA, FASTQ or GFA")}) {
    if (command.is_link()) file.required();
  }
  command.option("MORE", &arguments.more_files,
                 "For several files of reads: READS... OVERLAPS DRAFT");
  if (command.is_link()) return;
  command.option("--draft", &arguments.draft, "The draft, for --reads or --alignments");
  command.option("--reads", &arguments.reads, "Files or folders of long reads, which gbio maps")
      .takes_several();
  command
      .option("--alignments", &arguments.alignments,
              "SAM, BAM or CRAM with the reads, mapped to the draft")
      .takes_several();
  command.option("--rounds", &arguments.options.rounds, "How often to map and polish, with --reads")
      .range(1, 100);
  command.option("--preset", &arguments.options.preset, "For mapping; without it, the reads decide")
      .one_of({"map-ont", "map-hifi", "map-pb"});
}

void declare_racon_cuda_options(Command command, Arguments& arguments) {
  const std::string help = "racon's; it has no effect";
  command.option("-c,--cudapoa-batches", &arguments.cuda_setting, help).value_optional("1");
  command.flag("-b,--cuda-banded-alignment", &arguments.cuda_banded, help);
  command.option("--cudaaligner-batches", &arguments.cuda_setting, help);
  command.option("--cudaaligner-band-width", &arguments.cuda_setting, help);
}

}  // namespace

void add_polish(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  PolishOptions& options = arguments->options;
  Command command =
      gbio.subcommand("polish", "Polish a draft with reads, alignments or racon's three files");
  declare_inputs(command, *arguments);
  command
      .option("--method", &arguments->method,
              "racon or accurate; the default is racon for three files, else accurate")
      .one_of({"racon", "accurate"});
  command.flag("--accurate", &arguments->accurate, "Short for --method accurate");
  command.flag("--fastq", &options.qualities, "Write FASTQ, with a quality for each base");
  command.option("--vcf", &arguments->vcf, "List the changes to the draft in this VCF file");
  command.flag("-u,--include-unpolished", &options.include_unpolished,
               "Also print contigs with no polished window");
  command.flag("-f,--fragment-correction", &options.fragment_correction,
               "Use all overlaps of a read, to correct reads with each other");
  command.option("-w,--window-length", &options.window_length, "Bases in a window")
      .range(1, kPoaMaxLength);
  command.option("-q,--quality-threshold", &options.quality_threshold,
                 "Least mean quality of a read's part in a window");
  command.option("-e,--error-threshold", &options.error_threshold,
                 "Greatest share by which an overlap's two lengths differ");
  command.flag("--no-trimming", &arguments->no_trimming, "Keep poorly covered ends of windows");
  declare_scores(command, options.scores);
  arguments->where.declare(command);
  arguments->where.declare_gpus(command);
  command.option("--memory", &options.memory_budget, "Cap on host memory, as in 8G; 0 means none")
      .with_units(1024);
  command.option("-o,--output", &arguments->output, "Output file; it appears when complete");
  declare_reference(command, arguments->files.reference);
  command.flag("--no-mpi", &arguments->no_mpi, "Under mpirun, do the whole job in this process");
  // racon knows no MPI, so each of a launcher's tasks that calls it has a job of its own.
  arguments->no_mpi = gbio.is_link();
  declare_racon_cuda_options(command, *arguments);
  // Pipelines read this to learn which racon they have.
  command.version("1.5.0");
  command.on_run([arguments] {
    sort_files(*arguments);
    const auto job = [&](Ranks* ranks) { run(*arguments, ranks); };
    arguments->no_mpi ? job(nullptr) : run_on_ranks(arguments->output, job);
  });
}

}  // namespace gbio::cli
