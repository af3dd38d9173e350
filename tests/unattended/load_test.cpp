// Many threads and many windows. The defaults are small; GBIO_LOAD_SECONDS and GBIO_LOAD_WINDOWS
// make a load test of this.

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "gbio/poa.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/parallel.hpp"
#include "host/simulate/windows.hpp"
#include "tests/support/backends.hpp"
#include "tests/unattended/jobs.hpp"
#include "tests/unattended/watched_allocator.hpp"

namespace gbio::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t kMiB = 1 << 20;

// In bytes.
struct Usage {
  std::int64_t kept = 0;  // By the contexts, for later calls.
  std::int64_t resident = 0;
  std::int64_t gpu = 0;
};

int setting(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : usual;
}

std::int64_t resident_bytes() {
  // AddressSanitizer holds on to freed memory, and finds leaks itself.
  if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr) return 0;
  std::int64_t pages = 0;
  malloc_trim(0);
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

std::uint64_t add_to_checksum(std::uint64_t sum, const PoaResult& result) {
  const auto add = [&](std::uint64_t value) { sum = (sum ^ value) * 0x100000001B3; };
  add(static_cast<std::uint64_t>(result.status));
  add(result.consensus.size());
  for (const char base : result.consensus) add(base);
  for (const std::uint32_t coverage : result.coverage) add(coverage);
  return sum;
}

class Load : public BackendTest {
 protected:
  bool on_real_gpu() const { return on_gpu() && !is_emulated(); }

  std::int64_t used_gpu_bytes() const {
    if (!on_gpu()) return 0;
    return static_cast<std::int64_t>(ctx().info().memory_bytes - detail::driver().free_memory());
  }
};
GBIO_TEST_ON_ALL_BACKENDS(Load);

TEST_P(Load, ThreadsMixTheFamiliesInFlatMemory) {
  constexpr int kThreads = 16;
  const int seeds = on_real_gpu() ? 8 : 1, scale = on_real_gpu() ? 8 : 1;
  const std::vector<Job> jobs = all_jobs();
  const auto allocator = std::make_shared<WatchedAllocator>(GetParam());
  std::vector<Context> contexts;
  contexts.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    contexts.push_back(Context{ctx().device(), {.allocator = allocator}});
  }

  // Each thread does every job with every seed at least once, and begins at another.
  std::atomic<std::int64_t> done = 0;
  const auto memory_after = [&](std::chrono::seconds duration) {
    const Clock::time_point end = Clock::now() + duration;
    const int count = static_cast<int>(jobs.size());
    detail::parallel_for(kThreads, kThreads, [&](int, std::int64_t thread) {
      for (int step = 0; (step < count * seeds || Clock::now() < end) && !HasFailure(); ++step) {
        const Job& job = jobs[(thread + step) % count];
        SCOPED_TRACE(job.name);
        job.run(contexts[thread], (thread + step / count % seeds) % 8, scale);
        ++done;
      }
      contexts[thread].synchronize();
    });
    // What the contexts keep depends on which of POA's workers took which windows.
    Usage usage{.kept = static_cast<std::int64_t>(allocator->all_bytes)};
    for (const Context& own : contexts) {
      own.release_memory();
      own.synchronize();
    }
    usage.resident = resident_bytes();
    usage.gpu = used_gpu_bytes();
    std::cout << done << " jobs; MiB kept " << usage.kept / kMiB << "; without that, resident "
              << usage.resident / kMiB << ", GPU " << usage.gpu / kMiB << '\n';
    return usage;
  };
  const std::chrono::seconds duration{setting("GBIO_LOAD_SECONDS", 0)};
  const Usage warm = memory_after(duration / 4);
  const Usage last = memory_after(duration - duration / 4);
  EXPECT_LE(last.kept, 2 * warm.kept);
  EXPECT_LT(last.resident - warm.resident, 64 * kMiB);
  EXPECT_LT(last.gpu - warm.gpu, 64 * kMiB);
  contexts.clear();
  EXPECT_EQ(allocator->all_bytes, 0U);
}

TEST_P(Load, WindowsGiveOneChecksumInAnyBatchesAndBudgets) {
  const int count = setting("GBIO_LOAD_WINDOWS", on_real_gpu() ? 20000 : 16);
  std::vector<io::Window> owned(count);
  detail::parallel_for(ctx().device().threads(), count, [&](int, std::int64_t index) {
    const simulate::WindowModel model{.length = static_cast<int>(20 + index * 97 % 300),
                                      .depth = static_cast<int>(index % (on_real_gpu() ? 16 : 5))};
    owned[index] = simulate::make_window(model, index).window;
  });
  const std::vector<PoaWindow> windows = io::views(owned);
  const Context cpu{Device::cpu()};
  const Span<const PoaWindow> sample{windows.data(), std::min(count, 5000)};
  const std::vector<PoaResult> expected = poa_consensus(cpu, sample);

  const auto checksum = [&](int batch, std::int64_t budget) {
    std::uint64_t sum = 0;
    PoaCounts routes;
    for (int begin = 0; begin < count; begin += batch) {
      const auto results = poa_consensus(
          ctx(), {windows.data() + begin, std::min(batch, count - begin)}, {}, budget);
      routes.add(results);
      for (const PoaResult& result : results) sum = add_to_checksum(sum, result);
      for (int at = begin; at < std::min<int>(begin + batch, sample.size()); ++at) {
        EXPECT_EQ(results[at - begin].consensus, expected[at].consensus) << "window " << at;
      }
    }
    EXPECT_EQ(on_gpu() ? routes.gpu + routes.gpu_retry : routes.cpu, count);
    std::cout << count << " windows in batches of " << batch << ", budget " << budget / kMiB
              << " MiB: checksum " << std::hex << sum << std::dec << '\n';
    return sum;
  };
  const std::int64_t small = on_real_gpu() ? 256 * kMiB : kMiB;
  const std::uint64_t first = checksum(count, 0);
  EXPECT_EQ(checksum(count, 0), first);
  EXPECT_EQ(checksum(count, small), first);
  EXPECT_EQ(checksum(count / 7 + 1, 8 * small), first);
  EXPECT_EQ(checksum(count / 100 + 1, 0), first);
}

}  // namespace
}  // namespace gbio::test
