#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <new>

#include "host/cli/command.hpp"
#include "host/cli/links.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"

namespace gbio::cli {
namespace {

void declare(Command gbio) {
  gbio.version("gbio " GBIO_VERSION);
  add_map(gbio);
  add_polish(gbio);
  add_consensus(gbio);
  add_spoa(gbio);
  add_align(gbio);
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
  // A closed pipe or a file size limit then fails the write, so that the job can unwind.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU}) {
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

bool has_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

int run(int argc, char** argv) {
  occupy_closed_streams();
  handle_signals();
  // Each further arena reserves 64 MiB, which a limit on address space counts.
  if (has_limit(RLIMIT_AS)) mallopt(M_ARENA_MAX, 1);
  const std::string name = std::filesystem::path{argv[0]}.filename();
  const bool is_link = name == "racon" || name == "spoa";
  std::vector<std::string> arguments{argv + 1, argv + argc};
  expand_abbreviations(is_link || arguments.empty() ? name : arguments.front(), arguments);
  const auto options = name == "racon" ? add_polish : name == "spoa" ? add_spoa : declare;
  const int status = Command::run(is_link ? name : "gbio", options, std::move(arguments));
  // As for --help.
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  if (errno == EPIPE) throw io::ClosedPipe("");
  throw FileError("cannot write standard output");
}

}  // namespace
}  // namespace gbio::cli

int main(int argc, char** argv) {
  using namespace gbio::cli;
  try {
    return run(argc, argv);
  } catch (const gbio::io::ClosedPipe&) {
    end_by_signal(SIGPIPE);  // As other commands do, which a shell passes over in silence.
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "gbio: error: out of host memory; %s\n",
                 has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA)
                     ? "raise the limit of ulimit -v or -d, or give a lower --memory or -t"
                     : "a lower --memory or -t needs less");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gbio: error: %s\n", gbio::io::printable(error.what()).c_str());
  }
  return 1;
}
