// gbio consensus: a window file in, one consensus for each window out.

#include <atomic>
#include <future>
#include <memory>

#include "host/cli/poa_arguments.hpp"
#include "host/io/error.hpp"
#include "host/io/windows.hpp"

namespace gbio::cli {
namespace {

struct Arguments : PoaArguments {
  std::string windows;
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

// A window's sequences are called WINDOW/0, WINDOW/1 and so on.
PoaNames names_of(const std::string& window, const PoaResult& result) {
  PoaNames names{window, window};
  const std::int64_t last =
      result.graph && !result.graph->paths.empty() ? result.graph->paths.back().sequence : -1;
  for (std::int64_t i = 0; i <= last; ++i)
    names.sequences.push_back(window + "/" + std::to_string(i));
  return names;
}

void run(const Arguments& arguments) {
  PoaReport report{arguments, "consensus", "window"};
  const Device device = arguments.where.device();
  ChunkReader chunks{arguments.windows, device};
  const Context ctx{device};

  for (auto chunk = chunks.next(); !chunk.empty(); chunk = chunks.next()) {
    const auto results =
        poa_consensus(ctx, io::views(chunk), arguments.options(), arguments.memory);
    report.begin_chunk();
    for (std::size_t index = 0; index < chunk.size(); ++index) {
      const std::string& name = chunk[index].name();
      if (report.accept(results[index], io::quote(name))) {
        report.write(results[index], names_of(name, results[index]));
      }
    }
    report.end_chunk();
  }
  report.finish(device);
}

}  // namespace

void add_consensus(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command command = gbio.subcommand("consensus", "Compute the POA consensus of each window");
  command.option("WINDOWS", &arguments->windows, "Window file, plain or gzip; - is standard input")
      .required();
  command.flag("--plain", &arguments->poa.plain, "Ignore spans, and align two sequences too");
  command.flag("--trim", &arguments->poa.trim, "Cut ends that under half the layers cover");
  command.option("--max-depth", &arguments->poa.max_depth, "Layers used in a window; 0 means all")
      .range(0, 1e9);
  arguments->declare(command);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace gbio::cli
