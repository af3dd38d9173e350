// gbio consensus: a window file in, one consensus for each window out. With --by it takes
// groups of reads instead.

#include <atomic>
#include <future>
#include <memory>
#include <unordered_set>
#include <utility>

#include "gbio/groups.hpp"
#include "host/cli/groups.hpp"
#include "host/io/error.hpp"
#include "host/io/windows.hpp"

namespace gbio::cli {
namespace {

struct Arguments : PoaArguments {
  std::vector<std::string> files;
  GroupArguments groups;
};

struct Chunk {
  std::vector<io::Window> windows;
  JobCost cost;
};

// Reads the next chunk of windows while the caller works on the last, so two are in memory at most.
class ChunkReader {
 public:
  ChunkReader(const std::vector<std::string>& paths, const std::string& reference,
              const PoaOptions& options, Placement& placement)
      : reader_(paths, placement.threads(), reference), options_(options), placement_(placement) {
    read_ahead();
  }
  ~ChunkReader() { stopped_ = true; }

  // Without windows at the end.
  Chunk next() {
    Chunk chunk = ahead_.get();
    if (!chunk.windows.empty()) read_ahead();
    return chunk;
  }

  // Once `next` has reached the end.
  const std::vector<std::string>& warnings() const { return reader_.warnings(); }

 private:
  static constexpr std::size_t kMostBytes = 256 << 20;

  // Whether it fills its device several times over.
  bool is_full(const Chunk& chunk) {
    constexpr std::int64_t kAtOnce = 16;
    const std::int64_t windows = std::ssize(chunk.windows);
    if (windows % kAtOnce != 0) return false;
    return windows >= (placement_.prepare(chunk.cost) ? 16384 : 128 * placement_.threads());
  }

  void read_ahead() {
    ahead_ = std::async(std::launch::async, [this] {
      Chunk chunk;
      for (std::size_t bytes = 0; bytes < kMostBytes && !is_full(chunk) && !stopped_;) {
        std::optional<io::Window> window = reader_.next();
        if (!window) break;
        bytes += window->bytes();
        chunk.cost += detail::poa_cost(window->view(), options_);
        chunk.windows.push_back(std::move(*window));
      }
      return chunk;
    });
  }

  io::WindowReader reader_;
  const PoaOptions& options_;
  Placement& placement_;
  std::atomic<bool> stopped_ = false;
  std::future<Chunk> ahead_;
};

// Finds windows whose records are not consecutive. To bound its memory it knows only the first
// names.
class SplitWindows {
 public:
  void add(const std::string& name) {
    constexpr std::size_t kMostNames = 1 << 18;
    const std::size_t hash = std::hash<std::string>{}(name);
    if (seen_.contains(hash)) repeats_.add(name);
    if (seen_.size() < kMostNames) seen_.insert(hash);
  }

  std::vector<std::string> warnings() const {
    if (repeats_.count == 0) return {};
    return {detail::concat("the name of an earlier window comes back ",
                           counted(repeats_.count, "time"), " (the first is ",
                           io::quote(repeats_.first),
                           "); only consecutive records form a window, so sort them by name")};
  }

 private:
  std::unordered_set<std::size_t> seen_;
  io::Tally repeats_;
};

// A window's sequences are called WINDOW/0, WINDOW/1 and so on.
PoaNames names_of(const std::string& window, const PoaResult& result) {
  PoaNames names{window, window};
  const std::int64_t last =
      result.graph && !result.graph->paths.empty() ? result.graph->paths.back().sequence : -1;
  for (std::int64_t i = 0; i <= last; ++i)
    names.sequences.push_back(window + "/" + std::to_string(i));
  return names;
}

void load_matrix(const Command& command, Arguments& arguments) {
  if (command.is_given("--match") || command.is_given("--mismatch")) {
    throw InvalidArgument(
        "--matrix takes the place of --match and --mismatch; give one or the other");
  }
  arguments.poa.matrix = ScoreMatrix::load(arguments.matrix);
  if (command.is_given("--gap")) return;
  PoaScores& scores = arguments.poa.scores;
  scores.gap = kMatrixGaps.gap;
  if (!scores.extend) scores.extend = kMatrixGaps.extend;
}

void check_window_scores(const PoaScores& scores) {
  const std::pair<const char*, std::optional<int>> given[] = {
      {"--match", scores.match},   {"--mismatch", scores.mismatch}, {"--gap", scores.gap},
      {"--extend", scores.extend}, {"--gap2", scores.gap2},         {"--extend2", scores.extend2}};
  for (const auto& [option, score] : given) {
    if (!score || std::in_range<std::int8_t>(*score)) continue;
    throw InvalidArgument(
        detail::concat(option, ": '", *score,
                       "' is not a number from -128 to 127; larger scores need --plain or --by"));
  }
}

void run(const Arguments& arguments, const std::vector<std::string>& paths) {
  if (!arguments.poa.plain) check_window_scores(arguments.poa.scores);
  arguments.check_files(paths);
  PoaReport report{arguments, "consensus", "window"};
  Placement placement{arguments.where};
  const PoaOptions options = arguments.options();
  ChunkReader chunks{paths, arguments.reference, options, placement};
  SplitWindows split;

  for (Chunk chunk = chunks.next(); !chunk.windows.empty(); chunk = chunks.next()) {
    const std::vector<PoaWindow> windows = io::views(chunk.windows);
    const auto results =
        poa_consensus(placement.context_for(chunk.cost), windows, options, arguments.memory);
    report.begin_chunk(windows, placement.threads(),
                       [&](std::int64_t index) { return io::quote(chunk.windows[index].name()); });
    for (std::size_t index = 0; index < results.size(); ++index) {
      const std::string& name = chunk.windows[index].name();
      split.add(name);
      if (report.accept(results[index], io::quote(name))) {
        report.write(results[index], names_of(name, results[index]));
      }
    }
    report.end_chunk();
  }
  report.add_warnings(chunks.warnings());
  report.add_warnings(split.warnings());
  report.finish(placement);
}

}  // namespace

void add_consensus(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      gbio.subcommand("consensus", "Compute the consensus of each window, or group of reads");
  command
      .option("FILES", &arguments->files,
              "Windows or reads, or folders of them; - is standard input")
      .required();
  arguments->groups.declare(command);
  command.flag("--plain", &arguments->poa.plain, "Ignore spans, and align two sequences too");
  command.flag("--trim", &arguments->poa.trim, "Cut ends that under half the layers cover");
  command.option("--max-depth", &arguments->poa.max_depth, "Layers used in a window; 0 means all")
      .range(0, 1e9);
  command.option("--matrix", &arguments->matrix,
                 "Scores for -m and -x: a name like BLOSUM62, or a file");
  arguments->highest_score = INT16_MAX;
  arguments->declare(command);
  command.on_run([arguments, command] {
    if (command.is_given("--matrix")) load_matrix(command, *arguments);
    const bool has_groups = arguments->groups.is_chosen(command);
    const std::vector<std::string> paths = expand_folders(arguments->files);
    has_groups ? run_groups(command, arguments->groups, *arguments, paths) : run(*arguments, paths);
  });
}

}  // namespace gbio::cli
