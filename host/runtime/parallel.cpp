#include "host/runtime/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <mutex>
#include <vector>

// ThreadSanitizer defines this.
extern "C" [[gnu::weak]] void
__tsan_init();  // NOLINT(*-reserved-identifier,*-identifier-naming,cert-dcl*)

namespace gbio::detail {
namespace {

using Work = std::function<void(int worker)>;

const pid_t kLoadingProcess = getpid();

bool has_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

// oneTBB's threads do not survive a fork. It ends the process if it is refused a thread, as happens
// where a limit on memory counts stacks. And ThreadSanitizer cannot see how it synchronises.
bool can_use_pool() {
  static const bool is_suitable =
      __tsan_init == nullptr && !has_limit(RLIMIT_AS) && !has_limit(RLIMIT_DATA);
  return is_suitable && getpid() == kLoadingProcess;
}

// Threads that wait for a GPU need no core, so oneTBB's limit of one for each core is lifted. It
// starts threads only as loops ask for them, and a lower limit that the program sets still holds.
int most_pool_threads() {
  constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
  // Never destroyed, since that could block when a forked child exits.
  static const auto* const lifted = new tbb::global_control(kLimit, 1024);
  return static_cast<int>(lifted->active_value(kLimit));
}

// With an arena and a context of its own, a loop never waits behind another one's tasks, and is
// not cancelled with the task that called it.
void run_on_pool(int threads, const Work& work) {
  threads = std::min(threads, most_pool_threads());
  tbb::task_arena{threads}.execute([&] {
    tbb::task_group_context own{tbb::task_group_context::isolated};
    tbb::task_group others{own};
    for (int worker = 1; worker < threads; ++worker) others.run([&work, worker] { work(worker); });
    work(0);
    others.wait();
  });
}

void run_on_new_threads(int threads, const Work& work) {
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < threads; ++worker) {
    // Where the system refuses another thread, those that it gave do the work.
    others.push_back(std::async(std::launch::async | std::launch::deferred, work, worker));
  }
  work(0);
  for (auto& other : others) other.get();
}

}  // namespace

void run_in_parallel(int threads, std::int64_t count,
                     const std::function<void(int, std::int64_t)>& body) {
  if (threads <= 1 || count <= 1) {
    for (std::int64_t index = 0; index < count; ++index) body(0, index);
    return;
  }
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;  // Guards the two below.
  std::int64_t failed = count;
  std::exception_ptr failure;
  const Work work = [&](int worker) {
    for (std::int64_t index = next++; index < count; index = next++) {
      try {
        body(worker, index);
      } catch (...) {
        next = count;
        const std::lock_guard lock{mutex};
        if (index < failed) failure = std::current_exception();
        failed = std::min(failed, index);
      }
    }
  };
  const auto workers = static_cast<int>(std::min<std::int64_t>(threads, count));
  can_use_pool() ? run_on_pool(workers, work) : run_on_new_threads(workers, work);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gbio::detail
