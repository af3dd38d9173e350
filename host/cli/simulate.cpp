// gbio simulate: seeded inputs for the other subcommands, with the truth behind them.

#include <filesystem>
#include <memory>

#include "host/cli/terminal.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"
#include "host/runtime/parallel.hpp"
#include "host/simulate/genome.hpp"
#include "host/simulate/groups.hpp"
#include "host/simulate/windows.hpp"

namespace gbio::cli {
namespace {

std::string path_in(const std::string& folder, const std::string& name) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) io::fail_with_errno("cannot create the folder " + folder, error.value());
  return std::filesystem::path{folder} / name;
}

// Calls append(index, first text, second text) for `count` items of about `item_bytes` each, on all
// threads, and writes the texts in order.
template <class Append>
void write_items(std::int64_t count, std::int64_t item_bytes, io::Output& first, io::Output& second,
                 const Append& append) {
  Progress progress;
  const int threads = Device::cpu().threads();
  const std::int64_t share = 1 + (2 << 20) / item_bytes;
  std::vector<std::pair<std::string, std::string>> texts(threads);
  for (std::int64_t done = 0; done < count; done += share * threads) {
    progress.show(grouped(done) + " of " + grouped(count));
    detail::parallel_for(threads, threads, [&](int, std::int64_t slot) {
      auto& text = texts[slot];
      text.first.clear();
      text.second.clear();
      const std::int64_t begin = done + slot * share;
      for (auto index = begin; index < std::min(count, begin + share); ++index) {
        append(index, text.first, text.second);
      }
    });
    for (const auto& text : texts) {
      first.write(text.first);
      second.write(text.second);
    }
  }
  first.finish();
  second.finish();
}

struct WindowArguments {
  std::string folder;
  std::int64_t count = 256;
  simulate::WindowModel model;
};

void write_windows(const WindowArguments& arguments) {
  const simulate::WindowModel& model = arguments.model;
  io::Output windows{path_in(arguments.folder, "windows.fq")};
  io::Output truth{path_in(arguments.folder, "truth.fa")};
  write_items(arguments.count, 2LL * model.length * (model.depth + 1), windows, truth,
              [&](std::int64_t index, std::string& fastq, std::string& fasta) {
                const auto made = simulate::make_window(model, index);
                append_text(fastq, made.window);
                fasta += '>' + made.window.name() + '\n' + made.truth + '\n';
              });
  say("gbio simulate: wrote ", counted(arguments.count, "window"), " to ", arguments.folder,
      ": windows.fq, truth.fa");
}

void add_windows(Command parent) {
  const auto arguments = std::make_shared<WindowArguments>();
  simulate::WindowModel& model = arguments->model;
  Command command = parent.subcommand("windows", "Write windows.fq and truth.fa");
  command.option("FOLDER", &arguments->folder, "Where to write them").required();
  command.option("--count", &arguments->count, "Windows").with_units(1000).range(0, 1e12);
  command.option("--length", &model.length, "True bases in a window").range(2, kPoaMaxLength / 2.0);
  command.option("--depth", &model.depth, "Layers besides the backbone").range(0, 1e6);
  command.option("--error", &model.error, "Errors for each true base").range(0, 0.5);
  command.option("--partial", &model.partial, "Share of layers that cover a part").range(0, 1);
  command.option("--seed", &model.seed, "The same seed gives the same files");
  command.on_run([arguments] { write_windows(*arguments); });
}

struct SimulatedGroups {
  std::string folder;
  std::int64_t count = 100;
  simulate::GroupModel model;
};

// The reads of a group lie as far apart in the file as they can.
void write_groups(const SimulatedGroups& arguments) {
  const simulate::GroupModel& model = arguments.model;
  io::Output reads{path_in(arguments.folder, "reads.sam")};
  io::Output truth{path_in(arguments.folder, "truth.fa")};
  reads.write("@HD\tVN:1.6\tSO:unsorted\n");
  write_items(arguments.count * model.depth, 2LL * model.length, reads, truth,
              [&](std::int64_t index, std::string& sam, std::string& fasta) {
                const std::int64_t group = index % arguments.count, read = index / arguments.count;
                simulate::append_group_read(model, group, read, sam);
                if (read > 0) return;
                fasta += ">g" + std::to_string(group) + '\n' + group_truth(model, group) + '\n';
              });
  say("gbio simulate: wrote ", counted(arguments.count, "group"), " to ", arguments.folder,
      ": reads.sam, truth.fa");
}

void add_groups(Command parent) {
  const auto arguments = std::make_shared<SimulatedGroups>();
  simulate::GroupModel& model = arguments->model;
  Command command = parent.subcommand("groups", "Write reads.sam, with the tag MI, and truth.fa");
  command.option("FOLDER", &arguments->folder, "Where to write them").required();
  command.option("--count", &arguments->count, "Groups").with_units(1000).range(0, 1e12);
  command.option("--length", &model.length, "True bases in a group").range(2, kPoaMaxLength / 2.0);
  command.option("--depth", &model.depth, "Reads in a group").range(1, 1e6);
  command.option("--error", &model.error, "Errors for each true base").range(0, 0.5);
  command.option("--reversed", &model.reversed, "Share of reads on the other strand").range(0, 1);
  command.option("--seed", &model.seed, "The same seed gives the same files");
  command.on_run([arguments] { write_groups(*arguments); });
}

struct GenomeArguments {
  std::string folder;
  simulate::GenomeModel model;
};

void write_genome(const GenomeArguments& arguments) {
  io::Output truth{path_in(arguments.folder, "truth.fa")};
  io::Output draft{path_in(arguments.folder, "draft.fa")};
  io::Output reads{path_in(arguments.folder, "reads.fq")};
  io::Output overlaps{path_in(arguments.folder, "overlaps.paf")};
  const simulate::Genome genome{arguments.model};
  for (const simulate::Contig& contig : genome.contigs()) {
    truth.write_fasta(contig.name, contig.truth);
    draft.write_fasta(contig.name, contig.draft.bases);
  }
  write_items(genome.read_count(), 2LL * arguments.model.read_length, reads, overlaps,
              [&](std::int64_t index, std::string& fastq, std::string& paf) {
                genome.append_read(index, fastq, paf);
              });
  truth.finish();
  draft.finish();
  say("gbio simulate: wrote ", counted(arguments.model.length, "base"), " and ",
      counted(genome.read_count(), "read"), " to ", arguments.folder,
      ": truth.fa, draft.fa, reads.fq, overlaps.paf");
}

void add_genome(Command parent) {
  const auto arguments = std::make_shared<GenomeArguments>();
  simulate::GenomeModel& model = arguments->model;
  Command command =
      parent.subcommand("genome", "Write truth.fa, draft.fa, reads.fq and overlaps.paf");
  command.option("FOLDER", &arguments->folder, "Where to write them").required();
  command.option("--length", &model.length, "True bases, as in 20M")
      .with_units(1000)
      .range(1, 1e11);
  command.option("--contigs", &model.contigs, "Contigs, of equal length").range(1, 1e7);
  command.flag("--repeats", &model.repeats, "Make a third of each contig repeats, as in humans");
  command.option("--coverage", &model.coverage, "Mean depth of the reads").range(0, 1e4);
  command.option("--read-length", &model.read_length, "Mean length of a read")
      .with_units(1000)
      .range(1, 1e7);
  command.option("--read-error", &model.read_error, "Errors for each base of a read").range(0, 0.5);
  command
      .option("--homopolymer-error", &model.homopolymer_error,
              "Chance that a read gives two equal bases a wrong length; it grows with the square "
              "of a longer run")
      .range(0, 0.5);
  command.option("--draft-error", &model.draft_error, "Errors for each base of the draft")
      .range(0, 0.5);
  command.option("--seed", &model.seed, "The same seed gives the same files");
  command.on_run([arguments] { write_genome(*arguments); });
}

}  // namespace

void add_simulate(Command gbio) {
  const Command command = gbio.subcommand("simulate", "Write seeded inputs whose truth is known");
  add_windows(command);
  add_groups(command);
  add_genome(command);
}

}  // namespace gbio::cli
