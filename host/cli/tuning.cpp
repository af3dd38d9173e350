// gbio tuning: lists, exports, imports and clears the records of tuned launch parameters.

#include "gbio/tuning.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <tuple>

#include "host/cli/terminal.hpp"
#include "host/io/input.hpp"
#include "host/io/output.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::cli {
namespace {

using detail::concat;

constexpr std::size_t kMaxImportBytes = std::size_t{64} << 20;

void warn_of_damage() {
  if (const auto diagnostic = tuning_diagnostic()) warn(*diagnostic);
}

void list_records(bool built_in) {
  std::vector<DeviceInfo> gpus(gpu_count());
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal)
    gpus[ordinal] = detail::driver().describe(ordinal);
  io::Output out;
  out.write("origin\tdevice\tkey\tparameters\tmicroseconds\tstale\n");
  for (const TuningRecord& record : tuning_records()) {
    if (record.origin == Origin::built_in_device && !built_in) continue;
    const bool stale = std::any_of(gpus.begin(), gpus.end(),
                                   [&](const DeviceInfo& gpu) { return record.is_stale(gpu); });
    out.write(concat(to_string(record.origin), '\t', record.device, '\t', record.key, '\t',
                     record.params.entries().empty() ? "default" : record.params.text(), '\t',
                     fixed(record.seconds * 1e6, 1), '\t', stale ? "yes" : "no", '\n'));
  }
  out.finish();
  warn_of_damage();
}

// The records of the user cache for whose keys the tuning path has one too.
std::int64_t count_outranked() {
  std::set<std::tuple<std::string, int, int, std::string>> seen;
  return std::ranges::count_if(tuning_records(), [&](const TuningRecord& record) {
    const bool is_first =
        seen.emplace(record.device, record.compute_capability, record.multiprocessors, record.key)
            .second;
    return !is_first && record.origin == Origin::user_cache;
  });
}

void export_records(const std::string& path) {
  const std::string text = export_tuning();
  warn_of_damage();
  if (text.empty()) {
    throw Error(concat(
        "there are no records to export; ",
        is_tuning_frozen() ? "GBIO_TUNING_FROZEN hides the user cache" : "gbio tune makes them"));
  }
  if (const std::int64_t count = count_outranked()) {
    warn("GBIO_TUNING_PATH outranks " + counted(count, "record") +
         " of the user cache; unset it to export those");
  }
  io::Output out{path};
  out.write(text);
  out.finish();
  say("gbio tuning: exported ", counted(std::count(text.begin(), text.end(), '\n'), "record"));
}

std::string read_all(io::Input& input) {
  std::string text;
  char piece[1 << 16];
  while (const std::size_t size = input.read(piece, sizeof piece)) {
    text.append(piece, size);
    if (text.size() > kMaxImportBytes)
      throw Error(concat("it is larger than ", kMaxImportBytes >> 20, " MiB"));
  }
  if (input.is_cut_between_blocks()) throw Error("the bgzip data is truncated");
  if (const auto warning = input.warning()) warn(*warning);
  return text;
}

void import_records(const std::string& path) {
  io::Input input{path};
  std::size_t count = 0;
  try {
    count = import_tuning(read_all(input));
  } catch (const Error& error) {
    throw Error(input.name() + ": " + error.what());
  }
  save_tuning();
  say("gbio tuning: imported ", counted(static_cast<std::int64_t>(count), "record"));
}

void clear_records() {
  say("gbio tuning: removed ", counted(static_cast<std::int64_t>(clear_tuning()), "record"));
}

}  // namespace

void add_tuning(Command gbio) {
  struct Arguments {
    bool built_in = false;
    std::string output = "-";
    std::string input;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command tuning = gbio.subcommand("tuning", "Manage the records of tuned launch parameters");

  Command list = tuning.subcommand("list", "Print the records as a table with tabs");
  list.flag("--built-in", &arguments->built_in, "Include the built-in tables");
  list.on_run([arguments] { list_records(arguments->built_in); });

  Command exporter = tuning.subcommand("export", "Write the records that are not built in");
  exporter.option("-o,--output", &arguments->output, "Output file");
  exporter.on_run([arguments] { export_records(arguments->output); });

  Command importer = tuning.subcommand("import", "Add exported records to the user cache");
  importer.option("FILE", &arguments->input, "An export, or - for standard input").required();
  importer.on_run([arguments] { import_records(arguments->input); });

  tuning.subcommand("clear", "Empty the user cache").on_run(clear_records);
}

}  // namespace gbio::cli
