#include "tests/unattended/jobs.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "gbio/align.hpp"
#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"
#include "gbio/graph.hpp"
#include "gbio/poa.hpp"
#include "gbio/select.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using Floats = std::vector<float>;

// Whole numbers so small that every sum here is exact.
Floats small_numbers(std::minstd_rand& random, int count) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random() % 5) - 2;
  return values;
}

std::string random_bases(std::minstd_rand& random, std::size_t length) {
  std::string bases(length, ' ');
  for (char& base : bases) base = "ACGT"[random() % 4];
  return bases;
}

MatrixBatch<float> as_matrices(Buffer<float>& memory, int rows, int cols, int count) {
  return {memory, MatrixLayout::packed(rows, cols, Order::row_major, count)};
}

// a * transpose(a) for each matrix of a batch.
Floats grams_of(const Floats& a, int rows, int cols) {
  Floats grams;
  for (int i = 0; i < std::ssize(a) / cols; ++i) {
    for (int j = i / rows * rows; j < (i / rows + 1) * rows; ++j) {
      const float* row = a.data() + i * cols;
      grams.push_back(std::inner_product(row, row + cols, a.data() + j * cols, 0.0F));
    }
  }
  return grams;
}

void vectors(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int count = seed % 2 == 0 ? 1 : 40;  // One long vector is summed in scratch memory.
  const int length = (9000 * scale + static_cast<int>(seed)) / count;
  const Floats x = small_numbers(random, length * count);
  Floats y = small_numbers(random, length * count);
  Buffer<float> own_x{ctx, x}, own_y{ctx, y}, products{ctx, count};
  const auto layout = VectorLayout::packed(length, count);
  const VectorBatch<float> view_x{own_x, layout}, view_y{own_y, layout};
  scal(ctx, 2, view_y);
  axpy(ctx, 3, view_x, view_y);
  dot(ctx, view_x, view_y, products);

  Floats expected(count);
  for (int i = 0; i < length * count; ++i) expected[i / length] += x[i] * (2 * y[i] + 3 * x[i]);
  EXPECT_EQ(products.to_host(), expected);
}

void matrix_by_vector(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int rows = 5 * scale + static_cast<int>(seed), cols = 33 * scale;
  const Floats a = small_numbers(random, rows * cols), x = small_numbers(random, cols);
  Floats y = small_numbers(random, rows);
  Buffer<float> own_a{ctx, a}, own_x{ctx, x}, own_y{ctx, y};
  const auto matrix = as_matrices(own_a, rows, cols, 1);
  ger(ctx, 1, own_y, own_x, matrix);
  gemv(ctx, Op::none, 1, matrix, own_x, 0, own_y);

  for (int i = 0; i < rows; ++i) {
    const float factor = std::exchange(y[i], 0.0F);
    for (int j = 0; j < cols; ++j) y[i] += (a[i * cols + j] + factor * x[j]) * x[j];
  }
  EXPECT_EQ(own_y.to_host(), y);
}

template <bool kInGraph>
void products(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int rows = 3 + static_cast<int>(seed) * scale, cols = 17 * scale, count = 3;
  const Floats values = small_numbers(random, rows * cols * count);
  Buffer<float> own{ctx, values}, flipped{ctx, own.size()}, grams{ctx, rows * rows * count};
  const auto a = as_matrices(own, rows, cols, count), b = as_matrices(flipped, cols, rows, count);
  const auto c = as_matrices(grams, rows, rows, count);
  if constexpr (kInGraph) {
    Graph graph{ctx};
    graph.matmul(a, b, c, {graph.transpose(a, b)});
    graph.launch();
    ctx.synchronize();
  } else {
    transpose(ctx, a, b);
    matmul(ctx, a, b, c);
    // Takes the lower triangle away and adds it again.
    syrk(ctx, Triangle::lower, Op::none, -1, a, 2, c);
  }
  EXPECT_EQ(grams.to_host(), grams_of(values, rows, cols));
}

// A lower triangle of ones turns x into its running sums.
void triangular_solve(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int rows = 9 * scale + static_cast<int>(seed), cols = 7;
  const Floats x = small_numbers(random, rows * cols);
  Floats sums = x;
  for (int i = cols; i < rows * cols; ++i) sums[i] += sums[i - cols];
  Buffer<float> a{ctx, Floats(rows * rows, 1)}, b{ctx, sums};
  trsm(ctx, Side::left, Triangle::lower, Op::none, Diagonal::unit, 1, as_matrices(a, rows, rows, 1),
       as_matrices(b, rows, cols, 1));
  EXPECT_EQ(b.to_host(), x);
}

// Rounds must take every row exactly once.
void selection(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int reads = 10 * scale * scale, per_round = 4;
  std::vector<std::int64_t> offsets{0};
  std::vector<SeedRange<std::uint32_t>> ranges;
  std::uint32_t rows = 0;
  for (int read = 0; read < reads; ++read) {
    for (auto left = random() % 5; left > 0; --left) {
      const std::uint32_t begin = std::exchange(rows, rows + 1 + random() % 3);
      ranges.push_back({begin, rows});
    }
    offsets.push_back(std::ssize(ranges));
  }
  const auto order = seed % 2 == 0 ? SelectOrder::randomized : SelectOrder::best_first;
  SeedHits<std::uint32_t> seeds{ctx, offsets, ranges, {order}};
  EXPECT_EQ(HitIndex(ctx, seeds).total(), rows);
  const Buffer<char> names{ctx, std::vector<char>(ranges.size(), 'r')};
  const Buffer<std::int64_t> name_offsets{ctx, offsets};
  ReadQueue queue{ctx, reads};
  Buffer<Hit<std::uint32_t>> hits{ctx, reads * per_round};
  ctx.fill_bytes(hits.data(), 0, hits.bytes());
  select_init(ctx, seeds, {names, name_offsets}, queue);

  std::vector<int> times_taken(rows);
  while (queue.counts().reads > 0) {
    select(ctx, seeds, queue, per_round, hits);
    const auto round = hits.to_host();
    for (const auto& hit : Span{round.data(), queue.counts().hits}) ++times_taken.at(hit.row);
  }
  EXPECT_EQ(times_taken, std::vector<int>(rows, 1));
}

// Each N that a query gains costs one edit, since the target has none.
void edit_distances(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int length = 70 * scale;
  const std::string target = random_bases(random, length);
  std::string bases = target;
  std::vector<EditPair> pairs;
  std::vector<std::int32_t> expected;
  std::int64_t words = 0;
  for (int edits = 0; edits < 3 * scale; ++edits) {
    std::string query = target;
    for (int i = 0; i < edits; ++i) query.insert(random() % length, 1, 'N');
    pairs.push_back({std::ssize(bases), 0, length + edits, length, words});
    words += edit_path_words(pairs.back());
    bases += query;
    expected.push_back(edits);
  }
  const Buffer<char> own_bases{ctx, Span<const char>{bases.data(), std::ssize(bases)}};
  const Buffer<EditPair> own_pairs{ctx, pairs};
  Buffer<std::int32_t> distances{ctx, own_pairs.size()};
  Buffer<std::uint32_t> paths{ctx, words};
  edit_paths(ctx, own_bases, own_pairs, distances, paths);
  EXPECT_EQ(distances.to_host(), expected);
}

// Each layer has one wrong base, which the others outvote. Lengths fall into two size classes.
void consensus(const Context& ctx, unsigned seed, int scale) {
  std::minstd_rand random{seed + 1};
  const int count = 2 * scale * scale, depth = 4;
  std::vector<std::string> texts;
  texts.reserve(count * depth);
  std::vector<PoaWindow> windows(count);
  for (int index = 0; index < count; ++index) {
    const std::string truth = random_bases(random, index % 2 == 0 ? 40 : 260);
    windows[index].push_back({texts.emplace_back(truth)});
    for (int layer = 1; layer < depth; ++layer) {
      texts.emplace_back(truth).at(10 * layer) = 'N';
      windows[index].push_back({texts.back()});
    }
  }
  const std::vector<PoaResult> results = poa_consensus(ctx, windows);
  for (int index = 0; index < count; ++index) {
    const PoaResult& result = results.at(index);
    if (result.status == PoaStatus::out_of_memory) throw OutOfMemory("POA", result.bytes_needed);
    EXPECT_EQ(result.consensus, windows[index][0].bases);
    EXPECT_EQ(result.route == PoaRoute::cpu, ctx.backend() == Backend::cpu);
  }
}

}  // namespace

std::vector<Job> all_jobs() {
  std::vector<Job> jobs = {{"vectors", vectors},          {"matrix by vector", matrix_by_vector},
                           {"products", products<false>}, {"triangular solve", triangular_solve},
                           {"selection", selection},      {"edit distances", edit_distances},
                           {"consensus", consensus}};
  if (!is_emulated()) jobs.push_back({"graph", products<true>});
  return jobs;
}

}  // namespace gbio::test
