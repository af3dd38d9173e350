// Edit paths of simulated reads against the stretch of a genome that they came from.

#include <algorithm>

#include "benchmarks/support/harness.hpp"
#include "gbio/align.hpp"
#include "host/runtime/message.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::bench {
namespace {

// A batch repeats so many pairs, though none of the work on them.
constexpr std::int64_t kDistinctPairs = 1024;

void set_up(const Shape& shape, Workload& work) {
  const std::int64_t count = shape.integer("pairs");
  const std::int64_t length = shape.integer("length");
  const double error = 0.01 * static_cast<double>(shape.integer("error"));
  if (shape.routine() != "edit_paths" || length > kEditMaxLength / 2 || error > 0.5) {
    detail::refuse("edit_paths", "the shape is not one of a batch of reads");
  }

  simulate::Random random{1, 0};
  std::string bases;
  std::vector<EditPair> pairs;
  std::int64_t words = 0;
  for (std::int64_t index = 0; index < count; ++index) {
    EditPair pair = index < kDistinctPairs ? EditPair{} : pairs[index % kDistinctPairs];
    if (index < kDistinctPairs) {
      const std::string target = simulate::random_bases(random, length);
      const std::string query = simulate::add_noise(random, target, error).bases;
      pair = {std::ssize(bases), std::ssize(bases) + std::ssize(query),
              static_cast<int>(query.size()), static_cast<int>(length)};
      bases.append(query).append(target);
    }
    pair.path = words;
    words += edit_path_words(pair);
    work.cells += static_cast<double>(pair.query_length) * pair.target_length;
    pairs.push_back(pair);
  }
  work.items = static_cast<double>(count);
  work.routine =
      std::make_unique<EditPaths>(work.keep(Buffer<char>{work.ctx(), Span<const char>{bases}}),
                                  work.keep(Buffer<EditPair>{work.ctx(), pairs}),
                                  Span<std::int32_t>{work.output<std::int32_t>(count), count},
                                  Span<std::uint32_t>{work.output<std::uint32_t>(words), words});
}

std::string random_shape(std::mt19937_64& random) {
  return detail::concat("edit_paths/length:", random_size(random, 200, 20000),
                        "/error:", random_size(random, 1, 15),
                        "/pairs:", random_size(random, 1000, 16000));
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(
      argc, argv,
      {"edit_paths/length:BASES/error:PERCENT/pairs:N",
       {"edit_paths/length:150/error:2/pairs:256K", "edit_paths/length:1000/error:10/pairs:64K",
        "edit_paths/length:10000/error:10/pairs:16K", "edit_paths/length:15000/error:1/pairs:16K",
        "edit_paths/length:50000/error:10/pairs:2K"},
       set_up,
       random_shape});
}
