// Times selection on real seed hits, tiled to any number of reads: first rounds, with a cold cache.
// Bytes are the least that a call must move.
#include <cstdlib>

#include "benchmarks/support/harness.hpp"
#include "host/select/stores.hpp"
#include "tests/select/batch.hpp"

namespace gbio::bench {
namespace {

using Row = std::uint32_t;
using Batch = test::SeedBatch<Row>;

const Batch& sample() {
  const char* folder = std::getenv("GBIO_TEST_DATA");
  static const Batch batch = test::load_seed_hits(
      std::filesystem::path{folder != nullptr ? folder : GBIO_DEFAULT_TEST_DATA} /
      "select/seed_hits.tsv.gz");
  return batch;
}

// Like the sample: most reads have `usual` ranges and the rest up to twice as many, and one range
// in seven has several rows.
Batch simulated(std::int64_t usual) {
  if (usual < 1 || usual > 1000) throw InvalidArgument("ranges must be from 1 to 1000");
  std::mt19937_64 random{static_cast<std::uint64_t>(usual)};
  Batch batch;
  for (int read = 0; read < 4000; ++read) {
    std::vector<SeedRange<Row>> own(random() % 5 < 3 ? usual : 1 + random() % (2 * usual));
    for (SeedRange<Row>& range : own) {
      range.begin = random() % (1 << 30);
      range.end = range.begin + (random() % 7 == 0 ? random_size(random, 2, 100) : 1);
      range.position = random() % 128;
      range.reverse_complement = random() % 2 == 0;
    }
    batch.add("read/" + std::to_string(random()), own);
  }
  return batch;
}

// Reads that are far longer than the tile's, with its sizes of range.
Batch long_reads(const Batch& tile, std::int64_t reads, std::int64_t ranges) {
  Batch batch;
  for (std::int64_t read = 0; read < reads; ++read) {
    std::vector<SeedRange<Row>> own(ranges);
    for (std::int64_t i = 0; i < ranges; ++i) {
      own[i] = tile.ranges[(read * ranges + i) % tile.ranges.size()];
    }
    batch.add("long" + std::to_string(read), own);
  }
  return batch;
}

// A ragged array in the context's memory: `reads` entries that repeat `tile`, and then `extra`.
template <class T>
struct Tiled {
  struct Part {
    const std::vector<std::int64_t>& offsets;
    const std::vector<T>& values;
  };

  Buffer<std::int64_t> offsets;
  Buffer<T> values;

  Tiled(const Context& ctx, const Part& tile, std::int64_t reads, const Part& extra)
      : offsets(ctx, 0), values(ctx, 0) {
    std::vector<std::int64_t> ends;
    ends.reserve(reads + extra.offsets.size());
    const std::int64_t tile_size = std::ssize(tile.values);
    for (std::int64_t base = 0; std::ssize(ends) <= reads; base += tile_size) {
      const auto count = std::min(std::ssize(tile.offsets) - 1, reads + 1 - std::ssize(ends));
      for (std::int64_t i = 0; i < count; ++i) ends.push_back(base + tile.offsets[i]);
    }
    const std::int64_t tiled = ends.back();
    for (std::size_t i = 1; i < extra.offsets.size(); ++i) ends.push_back(tiled + extra.offsets[i]);
    offsets = {ctx, ends};
    values = {ctx, ends.back()};
    ctx.copy_bytes(values.data(), tile.values.data(), std::min(tile_size, tiled) * sizeof(T));
    for (std::int64_t done = tile_size; done < tiled; done *= 2) {
      ctx.copy_bytes(values.data() + done, values.data(), std::min(done, tiled - done) * sizeof(T));
    }
    ctx.copy_bytes(values.data() + tiled, extra.values.data(), extra.values.size() * sizeof(T));
    ctx.synchronize();
  }
};

// Has the harness put back, before each run, all that a round changes.
void mark_consumed(Workload& work, const SeedHits<Row>& seeds, const ReadQueue& queue) {
  const detail::SeedStore& store = detail::selection::store_of(seeds);
  work.consumes(store.lists.slots, store.space);
  work.consumes(store.lists.lengths, seeds.reads());
  work.consumes(queue.device_entries().data(), queue.capacity());
  work.consumes(queue.device_counts(), 1);
  if (!store.randomized()) return;
  work.consumes(store.lists.weights, store.space);
  work.consumes(store.lists.generators, seeds.reads());
}

void set_up(const Shape& shape, Workload& work) {
  const Context& ctx = work.ctx();
  const std::int64_t tiled_reads = shape.integer("reads");
  const bool randomized = shape.word("order", {"randomized", "best_first"}) == "randomized";
  const auto extra_size = shape.has("long") ? shape.sizes("long", 2) : std::vector<std::int64_t>(2);
  const Batch tile = shape.has("ranges") ? simulated(shape.integer("ranges")) : sample();
  const Batch extra = long_reads(tile, extra_size[0], extra_size[1]);
  const Tiled<SeedRange<Row>> ranges{
      ctx, {tile.offsets, tile.ranges}, tiled_reads, {extra.offsets, extra.ranges}};
  const auto& names = work.keep(Tiled<char>{
      ctx, {tile.name_offsets, tile.names}, tiled_reads, {extra.name_offsets, extra.names}});
  const SeedHits<Row> seeds{ctx,
                            ranges.offsets,
                            ranges.values,
                            {randomized ? SelectOrder::randomized : SelectOrder::best_first}};
  const ReadQueue queue{ctx, seeds.reads()};
  const SelectInit init{seeds, {names.values, names.offsets}, queue};
  const auto reads = static_cast<double>(seeds.reads());
  const auto range_count = static_cast<double>(ranges.values.size());
  work.cold_cache = true;
  work.items = reads;

  if (shape.routine() == "select_init") {
    work.routine = std::make_unique<SelectInit>(init);
    work.outputs.emplace_back(seeds.tries().data(), seeds.reads());
    work.bytes = 8 * reads + (randomized ? 20 * reads + names.values.size() + 8 * range_count : 0);
  } else if (shape.routine() == "select") {
    const std::int64_t k = shape.integer("k", 1);
    const Span hits{work.output<Hit<Row>>(k * seeds.reads()), k * seeds.reads()};
    const std::int64_t offset_count = k > 1 ? seeds.reads() + 1 : 0;
    const Span offsets{work.input<std::int64_t>(offset_count), offset_count};
    init.run(ctx);
    mark_consumed(work, seeds, queue);
    work.routine = std::make_unique<Select>(seeds, queue, k, hits, offsets);
    // Later hits of a round may reuse a range, and short lists give fewer than k.
    if (k == 1) work.bytes = (randomized ? 52 : 44) * reads + (randomized ? 8 : 4) * range_count;
  } else if (shape.routine() == "number_hits") {
    const HitIndex index{ctx, seeds};
    Buffer<std::int64_t>& offsets = detail::selection::store_of(index).offsets;
    work.outputs.emplace_back(offsets.data(), offsets.size());
    work.routine = std::make_unique<NumberHits>(index);
    work.bytes = 8 * reads + 32 * range_count;
  } else if (shape.routine() == "select_all") {
    const HitIndex index{ctx, seeds};
    const std::int64_t count = std::min(shape.integer("hits"), index.total());
    const Span page{work.output<Hit<Row>>(count), count};
    work.routine = std::make_unique<SelectAll>(index, 0, page, work.output<std::int64_t>(1));
    work.items = count;
    work.bytes = count * (12 + 20 * range_count / index.total());
  }
}

std::vector<std::string> standard_shapes() {
  std::vector<std::string> shapes;
  const auto add_rounds = [&](const std::string& fields) {
    for (const char* round :
         {"best_first/k:1", "best_first/k:8", "randomized/k:1", "randomized/k:8"}) {
      shapes.push_back(std::string{"select/order:"} + round + fields);
    }
  };
  for (const int millions : {1, 16}) {
    const std::string reads = "/reads:" + std::to_string(millions * 1000000);
    shapes.push_back("select_init" + reads);
    add_rounds(reads);
    shapes.push_back("number_hits" + reads);
    shapes.push_back("select_all" + reads + "/hits:" + std::to_string(millions * 8000000));
  }
  add_rounds("/reads:1000000/long:100x1000");
  shapes.emplace_back("select/order:randomized/k:8/reads:1000000/long:1x100000");
  return shapes;
}

std::vector<std::string> tuning_shapes() {
  std::vector<std::string> shapes = standard_shapes();
  for (std::string& shape : shapes) shape += "/ranges:9";
  return shapes;
}

std::string random_shape(std::mt19937_64& random) {
  std::string shape = random() % 2 == 0 ? "select/order:randomized" : "select/order:best_first";
  shape += "/k:" + std::to_string(random_size(random, 1, 16));
  shape += "/reads:" + std::to_string(random_size(random, 100000, 2000000));
  return shape + "/ranges:" + std::to_string(random_size(random, 2, 40));
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  return gbio::bench::run(argc, argv,
                          {"select/reads:N[/order:randomized|best_first][/k:K]\n"
                           "select_init/reads:N[/order:randomized|best_first]\n"
                           "number_hits/reads:N\n"
                           "select_all/reads:N/hits:H\n"
                           "Any of them with /long:RxL adds R reads of L ranges.\n"
                           "With /ranges:R the reads are simulated, with about R ranges each.",
                           gbio::bench::standard_shapes(), gbio::bench::set_up,
                           gbio::bench::random_shape, gbio::bench::tuning_shapes()});
}
