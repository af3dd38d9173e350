// gbio consensus: a window file in, one consensus for each window out.

#include <atomic>
#include <cmath>
#include <future>
#include <memory>

#include "gbio/poa.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"
#include "host/io/windows.hpp"

namespace gbio::cli {
namespace {

struct Arguments {
  std::string windows;
  std::string output = "-";
  DeviceChoice where;
  PoaOptions poa;
};

// Reads the next chunk of windows while the caller works on the last, so two are in memory at most.
class ChunkReader {
 public:
  ChunkReader(const std::string& path, const Device& device)
      : reader_(io::Input{path, device.threads()}),
        // Enough to fill the device several times over.
        most_windows_(device.backend() == Backend::gpu ? 16384 : 128 * device.threads()) {
    read_ahead();
  }
  ~ChunkReader() { stopped_ = true; }

  // Empty at the end.
  std::vector<io::Window> next() {
    std::vector<io::Window> chunk = ahead_.get();
    if (!chunk.empty()) read_ahead();
    return chunk;
  }

 private:
  static constexpr std::size_t kMostBytes = 256 << 20;

  void read_ahead() {
    ahead_ = std::async(std::launch::async, [this] {
      std::vector<io::Window> chunk;
      std::size_t bytes = 0;
      while (chunk.size() < most_windows_ && bytes < kMostBytes && !stopped_) {
        std::optional<io::Window> window = reader_.next();
        if (!window) break;
        bytes += window->bytes();
        chunk.push_back(std::move(*window));
      }
      return chunk;
    });
  }

  io::WindowReader reader_;
  std::size_t most_windows_;
  std::atomic<bool> stopped_ = false;
  std::future<std::vector<io::Window>> ahead_;
};

void run(const Arguments& arguments) {
  Progress progress;
  const Device device = arguments.where.device();
  io::Output output{arguments.output};
  ChunkReader chunks{arguments.windows, device};
  const Context ctx{device};

  PoaCounts counts;
  std::int64_t done = 0;
  double cells = 0;
  progress.show("reading");
  for (auto chunk = chunks.next(); !chunk.empty(); chunk = chunks.next()) {
    const std::vector<PoaResult> results = poa_consensus(ctx, io::views(chunk), arguments.poa);
    progress.clear();
    for (std::size_t index = 0; index < chunk.size(); ++index) {
      const PoaResult& result = results[index];
      if (result.status == PoaStatus::ok) {
        output.write_fasta(chunk[index].name(), result.consensus);
      } else {
        say("gbio: window ", io::quote(chunk[index].name()), ": ", to_string(result.status));
      }
      cells += static_cast<double>(result.cells);
    }
    output.flush();
    counts.add(results);
    done += std::ssize(chunk);
    progress.show(counted(done, "window") + ", " +
                  grouped(std::llround(done / progress.seconds())) + " a second");
  }
  progress.clear();
  if (counts.failed == 0) output.finish();

  const double seconds = progress.seconds();
  say("gbio consensus: ", counted(done, "window"), " in ", fixed(seconds, 2), " s on ",
      arguments.where.describe(device));
  say("  speed   ", grouped(std::llround(done / seconds)), " windows/s, ",
      fixed(cells / seconds * 1e-9, 1), " GCUPS, start-up and reading included");
  say("  routes  GPU ", grouped(counts.gpu), ", GPU with more room ", grouped(counts.gpu_retry),
      ", CPU ", grouped(counts.cpu), ", failed ", grouped(counts.failed));
  if (counts.failed > 0) throw Error("no consensus for " + counted(counts.failed, "window"));
}

}  // namespace

void add_consensus(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command command = gbio.subcommand("consensus", "Compute the POA consensus of each window");
  command.option("WINDOWS", &arguments->windows, "Window file, plain or gzip; - is standard input")
      .required();
  command.option("-o,--output", &arguments->output, "FASTA file, which appears when complete");
  declare_scores(command, arguments->poa.scores);
  command.flag("--trim", &arguments->poa.trim, "Cut ends that under half the layers cover");
  command.option("--max-depth", &arguments->poa.max_depth, "Layers used in a window; 0 means all")
      .range(0, 1e9);
  arguments->where.declare(command);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace gbio::cli
