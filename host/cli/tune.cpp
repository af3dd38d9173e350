// gbio tune: runs the benchmarks, which know each family's shapes and operands, with --tune.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>

#include "host/cli/terminal.hpp"

namespace gbio::cli {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using Benchmarks = std::map<std::string, fs::path>;  // By family.

struct Arguments {
  std::vector<std::string> families;
  std::vector<std::string> shapes;
  double budget_seconds = 0;
  int gpu = 0;
  std::string directory;
};

Benchmarks benchmarks_in(const fs::path& directory) {
  constexpr std::string_view kSuffix = "_benchmark";
  Benchmarks found;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator{directory, absent}) {
    const std::string name = file.filename();
    if (name.ends_with(kSuffix)) found[name.substr(0, name.size() - kSuffix.size())] = file;
  }
  return found;
}

// Only in a build tree are they beside this program: /usr/bin may hold anyone's benchmarks.
fs::path default_directory() {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  return fs::exists(bin / "../CMakeCache.txt") ? bin : bin.parent_path() / "libexec/gbio";
}

Benchmarks choose_benchmarks(const Arguments& arguments) {
  const fs::path directory =
      arguments.directory.empty() ? default_directory() : fs::path{arguments.directory};
  const Benchmarks all = benchmarks_in(directory);
  if (all.empty())
    throw Error("gbio's benchmarks do the tuning, and none is in " + directory.string());
  std::string names;
  for (const auto& [family, program] : all) names += ' ' + family;
  Benchmarks chosen = arguments.families.empty() ? all : Benchmarks{};
  for (const std::string& family : arguments.families) {
    if (!all.contains(family)) throw Error(concat("FAMILY is ", family, ", not one of", names));
    chosen[family] = all.at(family);
  }
  if (!arguments.shapes.empty() && chosen.size() != 1) {
    throw Error("--shape needs exactly one FAMILY of" + names);
  }
  return chosen;
}

bool succeeds(std::vector<std::string> command) {
  std::vector<char*> argv(command.size() + 1);
  std::transform(command.begin(), command.end(), argv.begin(),
                 [](std::string& word) { return word.data(); });
  const pid_t parent = getpid();
  const pid_t child = access(argv[0], X_OK) == 0 ? fork() : -1;
  if (child < 0) throw Error(concat("cannot run ", command[0], ": ", std::strerror(errno)));
  if (child == 0) {
    // The child ends with this process, whichever signal ends that, or has just done so.
    std::signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == parent) execv(argv[0], argv.data());
    _exit(1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

void tune_families(const Arguments& arguments) {
  const Benchmarks benchmarks = choose_benchmarks(arguments);
  const Progress clock;
  auto waiting = static_cast<double>(benchmarks.size());
  std::string failed;
  for (const auto& [family, program] : benchmarks) {
    std::vector<std::string> command{program, "--tune", "--no-peer",
                                     concat("--gpu=", arguments.gpu)};
    if (!arguments.shapes.empty()) command.emplace_back("--only");
    for (const std::string& shape : arguments.shapes) command.push_back("--shape=" + shape);
    if (arguments.budget_seconds > 0) {
      // What a family leaves of its share goes to the later ones.
      const double share = (arguments.budget_seconds - clock.seconds()) / waiting--;
      command.push_back("--budget=" + fixed(std::max(share, 0.0), 1));
    }
    say("gbio tune: ", family);
    if (succeeds(command)) continue;
    if (const auto reason = why_no_gpu()) throw DeviceError("no GPU: " + *reason);
    failed += ' ' + family;
  }
  if (!failed.empty())
    throw Error("finished records are kept, but these reported errors:" + failed);
  say("gbio tune: done in ", fixed(clock.seconds(), 0), " s");
}

}  // namespace

void add_tune(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command tune = gbio.subcommand("tune", "Find and keep the fastest launch parameters for a GPU");
  tune.option("FAMILY", &arguments->families, "As in vectors or matmul; all unless given");
  tune.option("--shape", &arguments->shapes, "Tune these shapes in place of the standard ones");
  tune.option("--budget", &arguments->budget_seconds, "Seconds in all; 0 means no limit")
      .range(0, 1e9);
  tune.option("--gpu", &arguments->gpu, "The CUDA ordinal of the GPU").range(0, 1 << 20);
  tune.option("--benchmarks", &arguments->directory, "The directory of the benchmark programs");
  tune.on_run([arguments] { tune_families(*arguments); });
}

}  // namespace gbio::cli
