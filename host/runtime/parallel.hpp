// Loops on several host threads.
#pragma once

#include <cstdint>
#include <functional>

namespace gbio::detail {

void run_in_parallel(int threads, std::int64_t count,
                     const std::function<void(int, std::int64_t)>& body);

// Calls body(worker, index) for each index in [0, count), on up to `threads` threads of which the
// caller is worker 0, even if that is more than the machine has cores. Indices are taken in order,
// and loops may nest. An exception stops the loop; once every worker has ended, that of the lowest
// index is rethrown.
template <class Body>
void parallel_for(int threads, std::int64_t count, const Body& body) {
  run_in_parallel(threads, count, std::cref(body));
}

}  // namespace gbio::detail
