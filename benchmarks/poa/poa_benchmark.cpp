// Times POA on sets of windows, tiled to any number. Every copy has its own bytes and is computed
// anew. `poa` is the kernel alone, `poa_consensus` runs from host memory to host memory, and
// `poa_cpu` is one thread of the CPU back end.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <map>

#include "benchmarks/poa/hard_sets.hpp"
#include "benchmarks/support/harness.hpp"
#include "gbio/error.hpp"
#include "gbio/poa_routine.hpp"
#include "host/io/windows.hpp"
#include "host/poa/gpu/chunk.hpp"
#include "host/poa/gpu/packing.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"
#include "host/simulate/windows.hpp"
#include "tests/poa/spoa_reference.hpp"

namespace gbio::bench {
namespace {

const std::vector<io::Window>& load(const std::string& name) {
  static std::map<std::string, std::vector<io::Window>> sets;
  const char* folder = std::getenv("GBIO_TEST_DATA");
  std::vector<io::Window>& set = sets[name];
  if (set.empty() && (name == "repeats" || name == "pangenome")) {
    HardSets simulator{1};
    set.resize(name == "repeats" ? 256 : 64);
    for (io::Window& window : set) {
      window = name == "repeats" ? simulator.tandem_repeats() : simulator.pangenome_block();
    }
  } else if (set.empty()) {
    set = io::read_windows(std::string{folder != nullptr ? folder : GBIO_DEFAULT_TEST_DATA} +
                           "/poa/" + name + ".fq.gz");
  }
  return set;
}

// About two million bases, which the case then tiles.
std::vector<io::Window> simulated(const Shape& shape) {
  const auto field = [&](const char* name, int usual, int least, int most) {
    const std::int64_t value = shape.integer(name, usual);
    if (value >= least && value <= most) return static_cast<int>(value);
    throw InvalidArgument(detail::concat(name, " is ", value, ", outside ", least, " to ", most));
  };
  const simulate::WindowModel model{field("length", 500, 2, 100000), field("depth", 30, 1, 10000),
                                    field("error", 10, 0, 50) / 100.0};
  std::vector<io::Window> set(std::clamp(2000000 / (model.length * model.depth), 8, 256));
  detail::parallel_for(Device::cpu().threads(), std::ssize(set), [&](int, std::int64_t index) {
    set[index] = simulate::make_window(model, index).window;
  });
  return set;
}

struct Case {
  std::vector<io::Window> set;
  std::int64_t count;
  PoaOptions options;

  explicit Case(const Shape& shape)
      : set(shape.has("set")
                ? load(shape.word(
                      "set", {"lambda", "hifi", "noisy-500x30", "accurate-500x30", "short-150x20",
                              "deep-500x200", "long-10kx10", "repeats", "pangenome"}))
                : simulated(shape)),
        count(shape.integer("windows")) {
    const std::string mode = shape.word("mode", {"global", "local", "semi_global"});
    if (mode != "global") options.mode = mode == "local" ? PoaMode::local : PoaMode::semi_global;
    options.banded = shape.word("band", {"off", "on"}) == "on";
    const std::string gaps = shape.word("gaps", {"linear", "affine", "convex", "smoothxg"});
    if (gaps == "affine") options.scores = {5, -4, -8, -6};
    if (gaps == "convex") options.scores = {5, -4, -8, -6, -10, -4};
    if (gaps == "smoothxg") options.scores = {1, -19, -39, -3, -81, -1};
    options.plain = gaps == "smoothxg";
    if (shape.word("matrix", {"off", "on"}) == "on") {
      options.matrix = ScoreMatrix::dna(options.scores.match, options.scores.mismatch);
    }
  }

  const io::Window& window(std::int64_t index) const { return set[index % set.size()]; }
};

template <class Call>
double seconds_of(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void set_up(const Shape& shape, Workload& work) {
  using namespace detail::poa;
  if (shape.routine() != "poa") return;
  const Case given{shape};
  const std::vector<PoaWindow> views = io::views(given.set);
  std::vector<std::pair<Item, const PoaWindow*>> items;
  Totals totals;
  std::size_t bytes = 0;
  for (std::int64_t i = 0; i < given.count; ++i) {
    const PoaWindow& window = views[i % views.size()];
    const Item item = items.emplace_back(measure(window, given.options), &window).first;
    totals = totals.with(item);
    bytes += staged_bytes(item, given.options);
  }
  std::ranges::stable_sort(items, std::greater{}, [](const auto& it) { return it.first.bases; });
  detail::Lane& lane = work.keep(detail::Lane{work.ctx()});
  lane.begin(work.ctx(), SIZE_MAX, bytes, true);
  Arrays arrays{lane, totals, given.options, {}, std::ranges::all_of(views, can_pack)};
  Buffer<std::byte> text{work.ctx(), static_cast<std::int64_t>(arrays.text_bytes()), Memory::host};
  arrays.stage_text(text.data());
  for (Totals before; const auto& [item, window] : items) {
    arrays.place(item, before);
    before = before.with(item);
  }
  detail::parallel_for(Device::cpu().threads(), given.count,
                       [&](int, std::int64_t place) { arrays.pack(place, *items[place].second); });
  arrays.upload_text();
  lane.finish();

  const PoaOutput output = arrays.output();
  work.routine = std::make_unique<Poa>(arrays.routine(totals.limits(0)));
  work.outputs.emplace_back(output.consensus.data(), output.consensus.size());
  work.routine->run(work.ctx());
  std::vector<PoaOutcome> outcomes(items.size());
  work.ctx().copy_bytes(outcomes.data(), output.outcomes.data(), items.size() * sizeof(PoaOutcome));
  work.ctx().synchronize();
  for (const PoaOutcome& outcome : outcomes) {
    if (outcome.status != PoaStatus::ok) {
      throw Error(std::string{"a window has the status "} + to_string(outcome.status));
    }
    work.cells += static_cast<double>(outcome.cells);
  }
  work.items = static_cast<double>(given.count);
  // With linear gaps, each of 64 lanes fills a pair of cells in four instructions.
  if (!shape.has("gaps") && !given.options.banded) work.set_hopper_peak(32);
}

// Windows a second. Each thread has its own engine, and gets about 4 * 10^8 cells or four windows.
double spoa_rate(const Case& given, int threads, double cells_per_window) {
  const auto each = static_cast<std::int64_t>(std::clamp(4e8 / cells_per_window, 4.0, 128.0));
  const std::int64_t count = threads == 1 ? given.count : each * threads;
  std::vector<std::unique_ptr<test::SpoaReference>> engines(threads);
  for (auto& engine : engines) engine = std::make_unique<test::SpoaReference>(given.options);
  const auto solve = [&](int worker, std::int64_t index) {
    engines[worker]->solve(given.window(index).view());
  };
  detail::parallel_for(threads, threads, solve);  // The engines allocate their matrices.
  return static_cast<double>(count) /
         seconds_of([&] { detail::parallel_for(threads, count, solve); });
}

void time_calls(benchmark::State& state, const Shape& shape) {
  const Case given{shape};
  const Context ctx{shape.routine() == "poa_cpu" ? Device::cpu(1) : Device::gpu()};
  std::vector<io::Window> copies(given.count);
  detail::parallel_for(Device::cpu().threads(), given.count,
                       [&](int, std::int64_t index) { copies[index] = given.window(index); });
  const std::vector<PoaWindow> windows = io::views(copies);

  // The first call allocates what the context then keeps. That is little beside a very long call.
  constexpr double kLongSeconds = 2;
  std::vector<PoaResult> results;
  const auto time_call = [&] {
    results = {};
    return seconds_of([&] { results = poa_consensus(ctx, windows, given.options); });
  };
  double seconds = time_call();
  if (seconds < kLongSeconds) {
    std::array times{time_call(), time_call(), time_call()};
    std::ranges::sort(times);
    seconds = times[1];
  }
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);

  double cells = 0;
  for (const PoaResult& result : results) cells += static_cast<double>(result.cells);
  const auto count = static_cast<double>(given.count);
  const PoaCounts routes = PoaCounts{}.add(results);
  if (routes.failed != 0) throw Error("some windows failed");
  state.counters["items_per_second"] = count / seconds;
  state.counters["cells_per_second"] = cells / seconds;
  if (ctx.backend() == Backend::gpu) {
    state.counters["retried"] = static_cast<double>(routes.gpu_retry);
    state.counters["on_cpu"] = static_cast<double>(routes.cpu);
  }
  if (given.options.banded) {
    PoaOptions exact = given.options;
    exact.banded = false;
    std::vector<PoaResult> whole;
    state.counters["vs_exact"] =
        seconds_of([&] { whole = poa_consensus(ctx, windows, exact); }) / seconds;
    double same = 0;
    for (std::size_t i = 0; i < whole.size(); ++i)
      same += whole[i].consensus == results[i].consensus ? 1 : 0;
    state.counters["same_share"] = same / count;
    state.counters["touched_edge"] =
        static_cast<double>(std::ranges::count(results, true, &PoaResult::touched_band_edge));
  }
  if (shape.word("peer", {"none", "libspoa"}) == "libspoa") {
    const int threads = ctx.backend() == Backend::gpu ? Device::cpu().threads() : 1;
    state.counters["vs_libspoa"] = count / seconds / spoa_rate(given, threads, cells / count);
  }
}

void add_calls(const std::string& name) {
  const auto body = [name](benchmark::State& state) {
    try {
      time_calls(state, Shape{name});
    } catch (const Error& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(1)->UseManualTime();
}

// Windows that need no data files, with the tuning keys of the standard set. A key does not say how
// noisy the reads are, so its record has to suit both kinds.
// Long windows without a band are left out: what suits their kernel alone slows a call from the
// host.
std::vector<std::string> tuning_shapes() {
  std::vector<std::string> shapes{"poa/length:570/error:12/windows:96",
                                  "poa/length:150/depth:20/windows:50000",
                                  "poa/length:10000/depth:4/windows:512/band:on"};
  for (const std::string error : {"12", "1"}) {
    shapes.push_back("poa/length:500/error:" + error + "/windows:12000");
    shapes.push_back("poa/length:590/error:" + error + "/windows:12000");
  }
  for (const char* gaps : {"affine", "convex"}) {
    shapes.push_back(std::string{"poa/length:520/depth:12/windows:12000/gaps:"} + gaps);
  }
  return shapes;
}

// Up to about 5 * 10^9 cells.
std::string random_shape(std::mt19937_64& random) {
  const std::int64_t length = random_size(random, 100, 1500);
  const std::int64_t depth = random_size(random, 5, 40);
  const std::int64_t error = random_size(random, 1, 15);
  const std::int64_t most = 5000000000 / (length * length * depth);
  const std::int64_t windows = random_size(random, most / 8, most);
  const std::array gaps{"linear", "linear", "affine", "convex"};
  return detail::concat("poa/length:", length, "/depth:", depth, "/error:", error,
                        "/windows:", windows, "/gaps:", gaps.at(random() % gaps.size()));
}

int run_all(int argc, char** argv) {
  Suite suite{
      "poa/set:NAME/windows:N[/mode:local|semi_global][/gaps:affine|convex|smoothxg][/band:on]\n"
      "[/matrix:on] gives match and mismatch as a substitution matrix.\n"
      "Without a set, the windows are simulated: [/length:BASES][/depth:LAYERS][/error:PERCENT]",
      {},
      set_up,
      random_shape,
      tuning_shapes()};
  for (const std::string set : {"lambda", "hifi", "noisy-500x30", "accurate-500x30"}) {
    suite.shapes.push_back("poa/set:" + set + "/windows:50000");
    add_calls("poa_consensus/set:" + set + "/windows:50000");
  }
  for (const std::string fields :
       {"set:short-150x20/windows:200000", "set:lambda/windows:10000", "set:lambda/windows:96",
        "set:deep-500x200/windows:10000", "set:long-10kx10/windows:512",
        "set:long-10kx10/windows:512/band:on", "length:10000/depth:10/error:1/windows:512",
        "set:noisy-500x30/windows:20000/mode:global/gaps:affine/peer:libspoa",
        "set:noisy-500x30/windows:20000/mode:global/gaps:convex",
        "set:noisy-500x30/windows:20000/mode:local/gaps:affine",
        "set:noisy-500x30/windows:20000/mode:local/gaps:convex/peer:libspoa",
        "set:noisy-500x30/windows:50000/matrix:on", "set:repeats/windows:50000",
        "set:pangenome/windows:4000/mode:local/gaps:smoothxg/peer:libspoa",
        "length:500/depth:10000/error:1/windows:1"}) {
    add_calls("poa_consensus/" + fields);
  }
  add_calls("poa_cpu/set:lambda/windows:96/peer:libspoa");
  add_calls("poa_cpu/set:hifi/windows:96/peer:libspoa");
  return run(argc, argv, suite);
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) { return gbio::bench::run_all(argc, argv); }
