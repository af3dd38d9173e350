// Loops on several host threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <vector>

namespace gbio::detail {

// Calls body(worker, index) for each index in [0, count), on up to `threads` threads of which the
// caller is worker 0. An exception stops the loop, and is rethrown once every worker has ended.
template <class Body>
void parallel_for(int threads, std::int64_t count, const Body& body) {
  std::atomic<std::int64_t> next = 0;
  const auto work = [&](int worker) {
    try {
      for (std::int64_t index = next++; index < count; index = next++) body(worker, index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < std::min<std::int64_t>(threads, count); ++worker) {
    // Where the system refuses another thread, those that it gave do the work.
    others.push_back(std::async(std::launch::async | std::launch::deferred, work, worker));
  }
  work(0);
  for (auto& other : others) other.get();
}

}  // namespace gbio::detail
