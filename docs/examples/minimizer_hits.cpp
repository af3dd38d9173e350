// A minimizer index feeds seed-hit selection: each read tries the places of its rarest seeds.
#include <gbio/anchors.hpp>
#include <gbio/buffer.hpp>
#include <gbio/select.hpp>
#include <iostream>
#include <random>

struct Sketch {
  gbio::Buffer<std::int64_t> offsets;
  gbio::Buffer<gbio::Minimizer> minimizers;
};

Sketch sketch(const gbio::Context& ctx, gbio::SequenceBatch sequences) {
  gbio::Buffer<std::int64_t> offsets{ctx, sequences.size() + 1};
  gbio::Buffer<std::int32_t> status{ctx, sequences.size()};
  gbio::FindMinimizers{sequences, {}, offsets, {}, status}.run(ctx);  // It only counts.
  gbio::Buffer<gbio::Minimizer> minimizers{ctx, offsets.to_host().back()};
  gbio::FindMinimizers{sequences, {}, offsets, minimizers, status}.run(ctx);
  return {std::move(offsets), std::move(minimizers)};
}

int main() try {
  const gbio::Context ctx{gbio::Device::best()};

  // The genome has its first 500 bases again at 2000, and the second read starts in that copy.
  std::string genome(4000, 'A');
  std::mt19937 random{1};
  for (char& base : genome) base = "ACGT"[random() % 4];
  genome.replace(2000, 500, genome, 0, 500);
  const gbio::Buffer<char> text{ctx, genome};
  const gbio::Buffer<gbio::TextRange> target{ctx, std::vector<gbio::TextRange>{{0, 4000}}};
  const gbio::Buffer<gbio::TextRange> reads{ctx,
                                            std::vector<gbio::TextRange>{{700, 300}, {2300, 300}}};
  const gbio::Buffer<gbio::SequenceInfo> lengths{ctx,
                                                 std::vector<gbio::SequenceInfo>{{300}, {300}}};

  const Sketch of_target = sketch(ctx, {text, target});
  const std::int64_t rows = of_target.minimizers.size();
  const int bits = gbio::MinimizerIndex::directory_bits_for(rows, 15);
  gbio::Buffer<gbio::KmerPlace> places{ctx, rows};
  gbio::Buffer<std::uint64_t> keys{ctx, rows};
  gbio::Buffer<std::uint32_t> directory{ctx, (1 << bits) + 1};
  const gbio::MinimizerIndex index{15, bits, places, keys, directory};
  gbio::BuildIndex{of_target.minimizers, index}.run(ctx);

  const Sketch of_reads = sketch(ctx, {text, reads});
  gbio::Buffer<gbio::Seed> seeds{ctx, of_reads.minimizers.size()};
  gbio::Buffer<gbio::ReadSeeds> summaries{ctx, reads.size()};
  gbio::Buffer<std::int32_t> status{ctx, reads.size()};
  gbio::FindSeeds{index, lengths, of_reads.offsets, of_reads.minimizers,
                  {},    seeds,   summaries,        status}
      .run(ctx);

  // A seed's rows in the index are the range that selection draws from.
  const std::vector<gbio::Seed> all_seeds = seeds.to_host();
  const std::vector<std::int64_t> firsts = of_reads.offsets.to_host();
  std::vector<std::int64_t> offsets{0};
  std::vector<gbio::SeedRange<std::uint32_t>> ranges;
  for (const gbio::ReadSeeds& read : summaries.to_host()) {
    for (const gbio::Seed& seed : gbio::Span{&all_seeds[firsts[offsets.size() - 1]], read.count}) {
      ranges.push_back({seed.rows.begin, seed.rows.end, seed.position, seed.strand != 0});
    }
    offsets.push_back(static_cast<std::int64_t>(ranges.size()));
  }
  gbio::SeedHits<std::uint32_t> choices{ctx, offsets, ranges, {gbio::SelectOrder::best_first}};
  gbio::ReadQueue queue{ctx, choices.reads()};
  gbio::select_init(ctx, choices, {}, queue);
  gbio::Buffer<gbio::Hit<std::uint32_t>> hits{ctx, choices.reads()};
  gbio::select(ctx, choices, queue, 1, hits);

  const std::vector<gbio::KmerPlace> all_places = places.to_host();
  for (const auto& hit : hits.to_host()) {
    std::cout << "read " << hit.read << " starts at " << all_places[hit.row].position - hit.position
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
