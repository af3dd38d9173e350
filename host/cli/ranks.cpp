#include "host/cli/ranks.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "host/cli/terminal.hpp"
#include "host/io/error.hpp"

namespace gbio::cli {
namespace {

constexpr const char* kSeparateJobs = "for a separate job in each, use --no-mpi";

int count_in(const char* variable) {
  const char* const value = std::getenv(variable);
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): no number means no peers.
  return value != nullptr ? std::max(std::atoi(value), 1) : 1;
}

// The processes that a launcher has started and prepared for MPI, which is too slow to start just
// to ask.
int launched_ranks() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (std::getenv(variable) != nullptr) return count_in(variable);
  }
  return std::getenv("PMIX_RANK") != nullptr ? count_in("SLURM_STEP_NUM_TASKS") : 0;
}

// Each would do the whole job, and srun would join their standard outputs into one.
void check_tasks_without_mpi(const std::string& output) {
  const int tasks = count_in("SLURM_STEP_NUM_TASKS");
  if (tasks == 1) return;
  const std::string problem =
      detail::concat("srun started ", tasks, " tasks without MPI, so each does the whole job; ",
                     "to share one job, use srun --mpi=pmix or mpirun; ", kSeparateJobs);
  struct stat status {};
  const bool writes_a_file =
      output != "-" || (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode));
  if (!writes_a_file) throw Error(problem);
  warn(problem);
}

}  // namespace

void run_on_ranks(const std::string& output, const std::function<void(Ranks*)>& job) {
  const int launched = launched_ranks();
  if (launched == 0) check_tasks_without_mpi(output);
  if (launched <= 1) return job(nullptr);

  const std::unique_ptr<Ranks> ranks = join_ranks();
  try {
    if (ranks->share().count != launched) {
      throw Error(detail::concat("the launcher started ", launched, " processes, but MPI joined ",
                                 ranks->share().count, "; use the launcher of the MPI that gbio ",
                                 "was built with, or, ", kSeparateJobs));
    }
    job(ranks.get());
    ranks->finish();
  } catch (const io::ClosedPipe&) {
    ranks->abort();
  } catch (const std::exception& error) {
    say("gbio: error: rank ", ranks->share().index, ": ", error.what());
    ranks->abort();
  }
}

}  // namespace gbio::cli
