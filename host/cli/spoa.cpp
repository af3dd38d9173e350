// gbio spoa: spoa's options, files and output, for any number of files in one batch.

#include <algorithm>
#include <memory>
#include <set>

#include "host/cli/poa_arguments.hpp"
#include "host/io/error.hpp"
#include "host/io/paths.hpp"
#include "host/io/windows.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::cli {
namespace {

struct Arguments : PoaArguments {
  std::vector<std::string> files;
  std::string list;
  std::string suffix;
};

// The sequences of one file.
struct Group {
  io::Window window;
  std::vector<std::string> names;
  std::int64_t empty_records = 0;
  std::optional<std::string> warning;
};

// What was odd about the files, each kind as one warning.
class FileWarnings {
 public:
  void add(const Group& group) {
    const std::string name = io::display_name(group.window.name());
    if (group.empty_records > 0) empty_records_.add(name, group.empty_records);
    if (group.names.empty()) empty_files_.add(name);
    endings_.add(group.warning);
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> texts;
    if (const auto text = endings_.text()) texts.push_back(*text);
    if (empty_records_.count > 0) {
      texts.push_back("left out " + counted(empty_records_.count, "empty record") +
                      ", the first in " + empty_records_.first);
    }
    if (empty_files_.count > 0) {
      texts.push_back("the result is empty for " + counted(empty_files_.count, "file") +
                      " without a sequence, the first " + empty_files_.first);
    }
    return texts;
  }

 private:
  io::Tally empty_records_, empty_files_;
  io::InputWarnings endings_;
};

Group read_group(const std::string& path, const std::string& reference) {
  Group group{io::Window{path}};
  io::SequenceReader reader{io::Input{path}, kPoaMaxLength, reference};
  for (io::Record record; reader.next(record);) {
    group.window.add(record.bases, record.qualities);
    group.names.push_back(record.name);
    if (record.bases.empty()) ++group.empty_records;
  }
  group.warning = reader.warning();
  return group;
}

std::vector<std::string> input_paths(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.files;
  if (arguments.list.empty()) {
    if (paths.empty()) throw Error("no input: name a FASTA or FASTQ file, or a list with --list");
    return expand_folders(paths);
  }
  paths.push_back(arguments.list);
  io::check_pipes(paths);
  paths.pop_back();
  io::LineReader lines{io::Input{arguments.list}};
  try {
    while (const auto line = lines.next()) paths.emplace_back(*line);
    lines.require_whole();
  } catch (const io::ReadError& error) {
    throw FileError(io::display_name(arguments.list) + ": " + error.what());
  }
  if (const auto warning = lines.input().warning()) warn(*warning);
  if (paths.empty()) warn(io::display_name(arguments.list) + " names no file");
  return expand_folders(paths);
}

void check_files(const Arguments& arguments, std::vector<std::string> inputs) {
  std::set<std::string> outputs;  // A file that is named twice gets the same result twice.
  for (const std::string& path : inputs) {
    if (!arguments.suffix.empty() && path != "-") outputs.insert(path + arguments.suffix);
  }
  if (!arguments.suffix.empty() && !io::is_standard_output(arguments.output) &&
      arguments.output != "/dev/null" && std::ranges::count(inputs, "-") == 0) {
    throw Error("--suffix gives each result a file of its own, so " + arguments.output +
                " would be left empty; leave out -o");
  }
  inputs.push_back(arguments.list);
  arguments.check_files(std::move(inputs), {outputs.begin(), outputs.end()});
}

// Reads files from the front of `paths`, until they would fill a GPU several times over.
std::vector<Group> read_chunk(Span<const std::string> paths, const std::string& reference,
                              int threads) {
  constexpr std::int64_t kMostGroups = 16384;
  constexpr std::size_t kMostBytes = 256 << 20;
  const std::int64_t most = std::min(paths.size(), kMostGroups);
  std::vector<Group> groups;
  for (std::size_t bytes = 0; std::ssize(groups) < most && bytes < kMostBytes;) {
    const std::int64_t first = std::ssize(groups);
    const std::int64_t count = std::min<std::int64_t>(most - first, 16 * threads);
    groups.resize(first + count);
    detail::parallel_for(threads, count, [&](int, std::int64_t index) {
      groups[first + index] = read_group(paths[first + index], reference);
    });
    for (std::int64_t index = 0; index < count; ++index)
      bytes += groups[first + index].window.bytes();
  }
  return groups;
}

void write(PoaReport& report, Group& group, const PoaResult& result, const std::string& suffix) {
  const std::string& path = group.window.name();
  if (!report.accept(result, io::display_name(path))) return;
  const PoaNames names{"Consensus LN:i:" + std::to_string(result.consensus.size()), "Consensus",
                       std::move(group.names)};
  if (suffix.empty() || path == "-") return report.write(result, names);
  io::Output own{path + suffix};
  report.write(result, names, &own);
  own.finish();
}

void run(const Arguments& arguments) {
  Placement placement{arguments.where};
  const std::vector<std::string> paths = input_paths(arguments);
  check_files(arguments, paths);
  PoaReport report{arguments, "spoa", "group"};
  FileWarnings warnings;
  const PoaOptions options = arguments.options();

  for (Span<const std::string> rest = paths; !rest.empty();) {
    std::vector<Group> groups = read_chunk(rest, arguments.reference, placement.threads());
    rest = rest.subspan(std::ssize(groups), rest.size() - std::ssize(groups));
    std::vector<PoaWindow> windows;
    windows.reserve(groups.size());
    for (const Group& group : groups) {
      windows.push_back(group.window.view());
      warnings.add(group);
    }
    const Context& ctx = placement.context_for(detail::poa_cost(windows, options));
    const auto results = poa_consensus(ctx, windows, options, arguments.memory);
    report.begin_chunk(windows, placement.threads(), [&](std::int64_t index) {
      return io::display_name(groups[index].window.name());
    });
    for (std::size_t i = 0; i < groups.size(); ++i)
      write(report, groups[i], results[i], arguments.suffix);
    report.end_chunk();
  }
  report.add_warnings(warnings.texts());
  report.finish(placement);
}

}  // namespace

void add_spoa(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  arguments->poa = {.scores = {5, -4, -8, -6, -10, -4}, .plain = true};
  arguments->mode = "local";
  Command command = gbio.subcommand("spoa", "Align the sequences of each file, as spoa does");
  // As spoa, the link takes one file and says nothing of a run that went well.
  const bool is_link = gbio.is_link();
  arguments->has_summary = !is_link;
  if (is_link) {
    command.option("FILE", &arguments->files, "FASTA or FASTQ; further files are ignored")
        .required();
  } else {
    command.option("FILES", &arguments->files,
                   "Sequences, or folders of them; - is standard input");
    command.option("--list", &arguments->list, "File that names more files, one on each line");
    command.option("--suffix", &arguments->suffix, "Write the result of FILE to FILE plus this");
  }
  arguments->declare(command);
  command.version(is_link ? "4.1.5" : "4.1.5 (gbio " GBIO_VERSION ")");
  command.on_run([arguments, is_link] {
    if (is_link && arguments->files.size() > 1) {
      warn("ignoring " + io::quote(arguments->files[1]) +
           " and any files after it, as spoa does; gbio spoa takes them all");
      arguments->files.resize(1);
    }
    run(*arguments);
  });
}

}  // namespace gbio::cli
