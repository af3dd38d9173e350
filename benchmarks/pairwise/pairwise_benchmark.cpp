// Pairwise alignment of simulated pairs: on the device, from host memory, and on the CPU beside
// parasail or ksw2.

#include <benchmark/benchmark.h>
#include <ksw2.h>
#include <parasail.h>

#include <algorithm>
#include <chrono>

#include "benchmarks/support/harness.hpp"
#include "gbio/pairwise.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::bench {
namespace {

constexpr std::string_view kAminoAcids = "ARNDCQEGHILKMFPSTWYV";

// Each query is a noisy copy of the middle of its target.
class SimulatedPairs {
 public:
  explicit SimulatedPairs(const Shape& shape) {
    read_options(shape);
    const std::vector<std::int64_t> size = shape.sizes("size", 2);
    const std::int64_t count = shape.integer("pairs");
    const double error = 0.01 * static_cast<double>(shape.integer("error", 10));
    const std::int64_t spread = shape.integer("spread", 0);
    // A batch repeats so many pairs, though none of their memory and none of the work on them.
    const std::int64_t distinct = std::min<std::int64_t>(count, 1 + (1 << 21) / size[0]);
    std::vector<std::array<std::string, 2>> pairs;
    simulate::Random random{1, 0};
    while (std::ssize(pairs) < distinct) {
      const std::int64_t percent = 100 - spread + random.below(2 * spread + 1);
      pairs.push_back(make_pair(random, size[0] * percent / 100, size[1] * percent / 100, error));
    }
    for (std::int64_t index = 0; index < count; ++index) {
      const auto& pair = pairs[index % distinct];
      for (const int side : {0, 1}) {
        ranges[side].push_back({std::ssize(texts[side]), std::ssize(pair[side])});
        texts[side] += pair[side];
      }
      most_cigars += max_cigar_size(std::ssize(pair[0]), std::ssize(pair[1]));
    }
  }

  std::int64_t size() const { return std::ssize(ranges[0]); }
  SequenceBatch side(int index, std::int64_t count) const {
    return {texts[index], {ranges[index].data(), count}};
  }

  // The cells of the first pairs that lie in the band.
  double cells(std::int64_t count) const {
    const auto corner = [&](std::int64_t length) {
      const auto side = static_cast<double>(length - options.band.value_or(kAlignMaxLength));
      return side > 0 ? side * (side - 1) / 2 : 0;
    };
    double sum = 0;
    for (std::int64_t pair = 0; pair < count; ++pair) {
      const std::int64_t rows = ranges[0][pair].length, columns = ranges[1][pair].length;
      sum += static_cast<double>(rows * columns) - corner(rows) - corner(columns);
    }
    return sum;
  }

  AlignOptions options;
  AlignOutput output = AlignOutput::cigars;
  bool protein = false;
  std::string texts[2];
  std::vector<TextRange> ranges[2];
  std::int64_t most_cigars = 0;

 private:
  void read_options(const Shape& shape) {
    const std::string mode = shape.word("mode", {"global", "local", "infix", "extend"});
    if (mode == "local") options.mode = AlignMode::local;
    if (mode == "extend") options.mode = AlignMode::extend;
    if (mode == "infix") options.free_ends = {.target_begin = true, .target_end = true};
    const std::string scores = shape.word("scores", {"affine", "two-piece", "blosum62"});
    protein = scores == "blosum62";
    if (protein)
      options = {options.mode, options.free_ends, {}, ScoreMatrix::named(scores), -11, -1};
    if (scores == "two-piece") {
      options.ties = AlignTies::left;
      options.gap2 = -25;
      options.extend2 = -1;
    }
    if (shape.has("band")) options.band = shape.integer("band");
    options.memory_budget = shape.integer("memory", 0);
    if (shape.has("zdrop")) options.zdrop = shape.integer("zdrop");
    if (shape.word("out", {"cigar", "score"}) == "score") output = AlignOutput::scores;
  }

  std::array<std::string, 2> make_pair(simulate::Random& random, std::int64_t rows,
                                       std::int64_t columns, double error) const {
    const auto letter = [&] {
      return protein ? kAminoAcids[random.below(20)] : "ACGT"[random.below(4)];
    };
    std::string query, target;
    while (std::ssize(target) < columns) target += letter();
    for (std::int64_t at = std::max<std::int64_t>(columns - rows, 0) / 2;
         std::ssize(query) < rows;) {
      // Of the errors, 40% are substitutions, and 30% each insertions and deletions.
      const std::int64_t kind = random.chance(error) ? random.below(10) : -1;
      if (kind < 7) query += kind < 0 && at < columns ? target[at] : letter();
      if (kind < 4 || kind >= 7) ++at;
    }
    return {query, target};
  }
};

void set_up(const Shape& shape, Workload& work) {
  if (shape.routine() != "align_pairs") return;
  const SimulatedPairs pairs{shape};
  const std::int64_t count = pairs.size();
  const auto on_device = [&](int side) {
    return SequenceBatch{work.keep(Buffer<char>{work.ctx(), Span<const char>{pairs.texts[side]}}),
                         work.keep(Buffer<TextRange>{work.ctx(), pairs.ranges[side]})};
  };
  AlignViews results{{work.output<std::int32_t>(count), count},
                     {work.output<std::int32_t>(count), count}};
  if (pairs.output == AlignOutput::cigars) {
    results.intervals = {work.output<AlignIntervals>(count), count};
    results.cigar_offsets = {work.output<std::int64_t>(count + 1), count + 1};
    results.cigars = {work.output<std::uint32_t>(pairs.most_cigars), pairs.most_cigars};
  }
  work.cells = pairs.cells(count);
  work.items = static_cast<double>(count);
  work.routine = std::make_unique<AlignPairs>(on_device(0), on_device(1), pairs.options, results);
}

// The median of a few runs, after others that give the threads time to start.
double seconds_of(const std::function<void()>& call) {
  const auto time = [&] {
    const auto start = std::chrono::steady_clock::now();
    call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  for (double spent = 0; spent < 0.15;) spent += time();
  std::array<double, 5> seconds{};
  std::ranges::generate(seconds, time);
  std::ranges::sort(seconds);
  return seconds[2];
}

void align_by_ksw2(const SimulatedPairs& pairs, Span<const char> query, Span<const char> target) {
  const auto encode = [&](Span<const char> bases) {
    std::vector<std::uint8_t> codes(bases.size());
    std::ranges::transform(bases, codes.begin(),
                           [&](char base) { return pairs.options.matrix.index_of(base); });
    return codes;
  };
  const AlignOptions& options = pairs.options;
  std::int8_t scores[25];
  for (int at = 0; at < 25; ++at) scores[at] = options.matrix.at(at / 5, at % 5);
  ksw_extz_t result{};
  ksw_extd2_sse(nullptr, query.size(), encode(query).data(), target.size(), encode(target).data(),
                5, scores, options.extend - options.gap, -options.extend,
                *options.extend2 - *options.gap2, -*options.extend2, *options.band, -1, 0,
                KSW_EZ_APPROX_MAX, &result);
  std::free(result.cigar);
}

// The time of ksw2 with a band, and otherwise of parasail's faster way in 16 bits.
double peer_seconds(const SimulatedPairs& pairs, std::int64_t count, int threads) {
  const AlignOptions& options = pairs.options;
  const auto time = [&](const auto& align) {
    return seconds_of([&] {
      detail::parallel_for(threads, count, [&](int, std::int64_t pair) {
        align(pairs.side(0, count)[pair], pairs.side(1, count)[pair]);
      });
    });
  };
  if (options.band)
    return time([&](auto query, auto target) { align_by_ksw2(pairs, query, target); });

  parasail_matrix_t* const matrix = pairs.protein
                                        ? parasail_matrix_copy(parasail_matrix_lookup("blosum62"))
                                        : parasail_matrix_create("ACGT", 2, -4);
  const bool traced = pairs.output == AlignOutput::cigars;
  double seconds = INFINITY;
  for (const char* way : {"_scan_16", "_striped_16"}) {
    parasail_function_t* const function = parasail_lookup_function(
        detail::concat(options.mode == AlignMode::local ? "sw" : "nw", traced ? "_trace" : "", way)
            .c_str());
    seconds =
        std::min(seconds, time([&](auto query, auto target) {
                   parasail_result_t* const result =
                       function(query.data(), query.size(), target.data(), target.size(),
                                -options.gap, -options.extend, matrix);
                   if (traced) {
                     parasail_cigar_free(parasail_result_get_cigar(
                         result, query.data(), query.size(), target.data(), target.size(), matrix));
                   }
                   parasail_result_free(result);
                 }));
  }
  parasail_matrix_free(matrix);
  return seconds;
}

// Times align_batch on the GPU, or with `on_cpu` on all cores, and the peer on all cores.
void time_call(benchmark::State& state, const Shape& shape, bool on_cpu) {
  const Context ctx{on_cpu ? Device::cpu() : Device::gpu()};
  const SimulatedPairs pairs{shape};
  const int threads = ctx.device().threads();
  const double per_pair = pairs.cells(1);
  const std::int64_t few =
      std::min<std::int64_t>(pairs.size(), threads * std::llround(6e7 / per_pair));
  const std::int64_t count = on_cpu ? few : pairs.size();
  const double seconds = seconds_of([&] {
    align_batch(ctx, pairs.side(0, count), pairs.side(1, count), pairs.options, pairs.output);
  });
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);
  const double rate = pairs.cells(count) / seconds;
  const double peer_rate = pairs.cells(few) / peer_seconds(pairs, few, threads);
  state.counters["cells_per_second"] = rate;
  state.counters["peer_gcups"] = peer_rate * 1e-9;
  state.counters[pairs.options.band ? "vs_ksw2" : "vs_parasail"] = rate / peer_rate;
}

void add_call(const std::string& name, bool on_cpu) {
  const auto body = [=](benchmark::State& state) {
    try {
      time_call(state, Shape{name}, on_cpu);
    } catch (const Error& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime();
}

std::string random_shape(std::mt19937_64& random) {
  const std::int64_t rows = random_size(random, 50, 3000);
  const std::int64_t columns = rows + random_size(random, 1, rows);
  return detail::concat("align_pairs/size:", rows, "x", columns,
                        "/mode:", std::array{"global", "local", "infix"}.at(random() % 3),
                        "/spread:", random() % 50, "/pairs:", 5'000'000'000 / (rows * columns),
                        "/out:", random() % 2 == 0 ? "score" : "cigar");
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  std::vector<std::string> shapes;
  for (const std::string pairs :
       {"size:1000/pairs:64K", "size:150x200/mode:local/error:4/pairs:512K",
        "size:350/mode:local/scores:blosum62/error:30/pairs:256K",
        "size:10000/scores:two-piece/band:500/pairs:12K"}) {
    for (const char* output : {"/out:score", "/out:cigar"}) {
      shapes.push_back("align_pairs/" + pairs + output);
      const bool is_cigar = shapes.back().ends_with("cigar");
      if (is_cigar) add_call("align_batch/" + pairs + output, false);
      if (is_cigar || pairs.find("band") == std::string::npos)
        add_call("align_cpu/" + pairs + output, true);
    }
  }
  shapes.emplace_back(
      "align_pairs/size:1000/mode:extend/scores:two-piece/band:751/zdrop:400/pairs:32K");
  shapes.emplace_back(
      "align_pairs/size:10000/mode:extend/scores:two-piece/band:500/zdrop:400/pairs:12K");
  shapes.emplace_back("align_pairs/size:20000/pairs:1");
  shapes.emplace_back("align_pairs/size:600x700/mode:infix/spread:90/pairs:64K");
  return run(
      argc, argv,
      {"align_pairs/size:QUERYxTARGET/pairs:N[/mode:global|local|infix|extend][/out:cigar|score]\n"
       "  [/scores:affine|two-piece|blosum62][/band:N][/zdrop:N][/error:PERCENT][/spread:PERCENT]\n"
       "  [/memory:BYTES]",
       shapes, set_up, random_shape});
}
