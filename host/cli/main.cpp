#include <fcntl.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <new>

#include "host/cli/command.hpp"
#include "host/io/output.hpp"

namespace gbio::cli {
namespace {

void declare(Command gbio) {
  gbio.version("gbio " GBIO_VERSION);
  add_polish(gbio);
  add_consensus(gbio);
  add_spoa(gbio);
  add_simulate(gbio);
  add_compare(gbio);
  add_info(gbio);
  add_tune(gbio);
  add_tuning(gbio);
}

void end_by_signal(int signal) {
  io::remove_partial_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  // A closed pipe or a file size limit then fails the write, which is reported like a full disk.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(signal, end_by_signal) == SIG_IGN) std::signal(signal, SIG_IGN);  // nohup
  }
}

// A file would otherwise get the number of a closed standard stream, and what is meant for that.
// Each is opened the wrong way round, so that its use still fails.
void occupy_closed_streams() {
  for (const int stream : {0, 1, 2}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == 0 ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace
}  // namespace gbio::cli

int main(int argc, char** argv) {
  using namespace gbio::cli;
  try {
    occupy_closed_streams();
    handle_signals();
    std::vector<std::string> arguments{argv + 1, argv + argc};
    if (std::filesystem::path{argv[0]}.filename() == "racon") translate_from_racon(arguments);
    const int status = Command::run(declare, std::move(arguments));
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::fputs("gbio: error: cannot write standard output\n", stderr);  // As for --help.
  } catch (const std::bad_alloc&) {
    std::fputs("gbio: error: out of host memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gbio: error: %s\n", error.what());
  }
  return 1;
}
