// A batch on a back end, and inputs that the tests of selection share.
#pragma once

#include <random>

#include "gbio/buffer.hpp"
#include "gbio/select.hpp"
#include "tests/select/batch.hpp"
#include "tests/select/reference.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {

constexpr SelectOrder kOrders[] = {SelectOrder::best_first, SelectOrder::randomized};

inline const std::vector<SeedRange<std::uint32_t>> kWorkedExample{
    {100, 102}, {200, 203}, {300, 302}, {400, 403}};

template <class Row>
std::vector<Taken> to_taken(const Buffer<Hit<Row>>& hits, std::int64_t count) {
  std::vector<Taken> taken;
  const std::vector<Hit<Row>> all = hits.to_host();
  for (const Hit<Row>& hit : Span{all.data(), count}) {
    taken.push_back({hit.read, hit.row, hit.position, hit.reverse_complement != 0,
                     hit.reverse_index != 0, hit.top != 0});
  }
  return taken;
}

// Built and initialised, with buffers for rounds of `k` hits.
template <class Row>
struct Selection {
  Context ctx;
  int k;
  SeedHits<Row> seeds;
  ReadQueue queue;
  Buffer<Hit<Row>> hits;
  Buffer<std::int64_t> hit_offsets;

  Selection(const Context& ctx, const SeedBatch<Row>& batch, const SeedHitsOptions& options,
            int k = 1, bool top_seed = false)
      : ctx(ctx),
        k(k),
        seeds(ctx, batch.offsets, batch.ranges, options),
        queue(ctx, batch.reads()),
        hits(ctx, batch.reads() * k),
        hit_offsets(ctx, batch.reads() + 1) {
    ctx.fill_bytes(hits.data(), 0xFF, hits.bytes());
    ctx.fill_bytes(hit_offsets.data(), 0xFF, hit_offsets.bytes());
    const Buffer<char> names{ctx, batch.names};
    const Buffer<std::int64_t> name_offsets{ctx, batch.name_offsets};
    select_init(ctx, seeds, {names, name_offsets}, queue, {.top_seed = top_seed});
  }

  std::vector<Taken> latest_hits() const { return to_taken(hits, queue.counts().hits); }

  std::vector<Taken> round() {
    select(ctx, seeds, queue, k, hits, hit_offsets);
    return latest_hits();
  }

  std::vector<Taken> exhaust() {
    std::vector<Taken> all;
    while (queue.counts().reads > 0) {
      const std::vector<Taken> taken = round();
      all.insert(all.end(), taken.begin(), taken.end());
    }
    return all;
  }
};

// One read for each of `lengths`, with many ties, some empty ranges, and names of any bytes.
template <class Row>
SeedBatch<Row> random_batch(std::mt19937_64& random, const std::vector<int>& lengths,
                            std::uint64_t widest) {
  SeedBatch<Row> batch;
  for (const int length : lengths) {
    std::vector<SeedRange<Row>> ranges(length);
    for (SeedRange<Row>& range : ranges) {
      const auto size = static_cast<Row>(random() % (random() % 3 == 0 ? widest + 1 : 3));
      range.begin = static_cast<Row>(random()) / 2;
      range.end = range.begin + size;
      range.position = random() % (kSelectMaxPosition + 1);
      range.reverse_complement = random() % 2 == 0;
      range.reverse_index = random() % 2 == 0;
    }
    std::string name(random() % 40, ' ');
    for (char& byte : name) byte = static_cast<char>(random());
    batch.add(name, ranges);
  }
  return batch;
}

// Mostly short lists, some without ranges, and some on either side of the length where lists change
// their form.
inline std::vector<int> mixed_lengths(std::mt19937_64& random, int reads) {
  std::vector<int> lengths(reads);
  for (int& length : lengths) length = static_cast<int>(random() % (random() % 6 == 0 ? 90 : 20));
  return lengths;
}

template <class Row>
std::vector<ReferenceRead> reference_reads(const SeedBatch<Row>& batch, std::int64_t max_hits = 0,
                                           bool top_seed = false) {
  std::vector<ReferenceRead> reads(batch.reads());
  for (std::int64_t read = 0; read < batch.reads(); ++read) {
    for (std::int64_t i = batch.offsets[read]; i < batch.offsets[read + 1]; ++i) {
      const SeedRange<Row>& range = batch.ranges[i];
      reads[read].insert(
          {{read, range.begin, range.position, range.reverse_complement, range.reverse_index},
           range.end - range.begin},
          max_hits);
    }
    reads[read].start(batch.name(read), top_seed);
  }
  return reads;
}

// Every row of the ranges that `reads` have left, by read, slot and row.
inline std::vector<Taken> rows_left(const std::vector<ReferenceRead>& reads) {
  std::vector<Taken> rows;
  for (const ReferenceRead& read : reads) {
    for (auto [hit, size] : read.slots) {
      for (; size > 0; --size, ++hit.row) rows.push_back(hit);
    }
  }
  return rows;
}

}  // namespace gbio::test
