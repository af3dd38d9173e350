// gbio spoa: spoa's options, files and output, for any number of files in one batch.

#include <memory>

#include "host/cli/poa_arguments.hpp"
#include "host/io/error.hpp"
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
};

Group read_group(const std::string& path) {
  Group group{io::Window{path}};
  io::SequenceReader reader{io::Input{path}, kPoaMaxLength};
  for (io::Record record; reader.next(record);) {
    group.window.add(record.bases, record.qualities);
    group.names.push_back(record.name);
    if (record.bases.empty()) ++group.empty_records;
  }
  return group;
}

std::vector<std::string> input_paths(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.files;
  if (arguments.list.empty()) {
    if (paths.empty()) throw Error("no input: name a FASTA or FASTQ file, or a list with --list");
    return paths;
  }
  io::LineReader lines{io::Input{arguments.list}};
  try {
    while (const auto line = lines.next()) paths.emplace_back(*line);
  } catch (const io::ReadError& error) {
    throw FileError(io::display_name(arguments.list) + ": " + error.what());
  }
  return paths;
}

// Reads files from the front of `paths`, until they would fill a GPU several times over.
std::vector<Group> read_chunk(Span<const std::string> paths, int threads) {
  constexpr std::int64_t kMostGroups = 16384;
  constexpr std::size_t kMostBytes = 256 << 20;
  const std::int64_t most = std::min(paths.size(), kMostGroups);
  std::vector<Group> groups;
  for (std::size_t bytes = 0; std::ssize(groups) < most && bytes < kMostBytes;) {
    const std::int64_t first = std::ssize(groups);
    const std::int64_t count = std::min<std::int64_t>(most - first, 16 * threads);
    groups.resize(first + count);
    detail::parallel_for(threads, count, [&](int, std::int64_t index) {
      groups[first + index] = read_group(paths[first + index]);
    });
    for (std::int64_t index = 0; index < count; ++index)
      bytes += groups[first + index].window.bytes();
  }
  return groups;
}

void write(PoaReport& report, Group& group, const PoaResult& result, const std::string& suffix) {
  const std::string& path = group.window.name();
  if (group.empty_records > 0) {
    say("gbio: ", io::display_name(path), ": left out ",
        counted(group.empty_records, "empty record"));
  }
  if (!report.accept(result, io::display_name(path))) return;
  const PoaNames names{"Consensus LN:i:" + std::to_string(result.consensus.size()), "Consensus",
                       std::move(group.names)};
  if (suffix.empty() || path == "-") return report.write(result, names);
  io::Output own{path + suffix};
  report.write(result, names, &own);
  own.finish();
}

void run(const Arguments& arguments) {
  PoaReport report{arguments, "spoa", "group"};
  Placement placement{arguments.where};
  const std::vector<std::string> paths = input_paths(arguments);
  const PoaOptions options = arguments.options();

  for (Span<const std::string> rest = paths; !rest.empty();) {
    std::vector<Group> groups = read_chunk(rest, placement.threads());
    rest = rest.subspan(std::ssize(groups), rest.size() - std::ssize(groups));
    std::vector<PoaWindow> windows;
    windows.reserve(groups.size());
    for (const Group& group : groups) windows.push_back(group.window.view());
    const Context& ctx = placement.context_for(detail::poa_cost(windows, options));
    const auto results = poa_consensus(ctx, windows, options, arguments.memory);
    report.begin_chunk();
    for (std::size_t i = 0; i < groups.size(); ++i)
      write(report, groups[i], results[i], arguments.suffix);
    report.end_chunk();
  }
  report.finish(placement);
}

}  // namespace

void add_spoa(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  arguments->poa = {.scores = {5, -4, -8, -6, -10, -4}, .plain = true};
  arguments->mode = "local";
  Command command = gbio.subcommand("spoa", "Align the sequences of each file, as spoa does");
  command.option("FILES", &arguments->files, "FASTA or FASTQ, plain or gzip; - is standard input");
  command.option("--list", &arguments->list, "File that names more files, one on each line");
  command.option("--suffix", &arguments->suffix, "Write the result of each FILE to FILE plus this");
  arguments->declare(command);
  command.version("4.1.5 (gbio " GBIO_VERSION ")");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace gbio::cli
