// The batch engine, which takes ragged entries from host memory through a device and back.
//
// A family measures each entry, and says how a chunk of them is packed, run and collected. The
// engine sorts the entries into size classes, cuts chunks that fit the budget, and runs them on
// several lanes at once, so that one's packing and copies overlap another's kernels.
//
// A chunk that is short of memory is halved. A lone entry gets a larger share, up to the whole
// budget, and if the allocator refuses memory the budget shrinks. What the GPU cannot do goes to
// the CPU at the end, as one batch on all threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <string_view>
#include <vector>

#include "host/runtime/lane.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail {

// The indices of some entries of a batch.
using Entries = Span<const std::int64_t>;

// Less work than this, in bases or the like, is not worth a thread.
constexpr std::int64_t kWorkPerThread = 1 << 20;
constexpr int kSizeClasses = 32;
// A chunk with more inputs and outputs only delays its kernels. With one lane, whose next chunk
// could not start meanwhile, the unstaged inputs may take as much again.
constexpr std::size_t kMostChunkBytes = std::size_t{128} << 20;

struct EntrySize {
  std::int64_t work = 0;          // The bases, or the like, that the host handles for it.
  std::size_t staged_bytes = 0;   // Of its inputs and outputs.
  std::size_t scratch_bytes = 0;  // What it adds to the scratch and temporary memory of a chunk.
  int size_class = 0;             // Below kSizeClasses. A chunk has one; higher ones start first.
  // Of the inputs that the job uploads itself, to temporary arrays. If a round has any, its chunks
  // are given turns, and each lane makes room for the largest of them from the start.
  std::size_t unstaged_bytes = 0;
};

// How the entries of one size class are best run.
struct ClassNeeds {
  // How many entries the lanes together should offer the device. Twice what it works on at once is
  // usual, since some lanes are always packing or collecting.
  std::int64_t in_flight = 1;
  // The share of the budget that holds any one entry, if that is known.
  std::size_t lane_bytes = 0;
  // CUDA has 8 queues by default, and further streams wait for each other. More lanes pay only if
  // the host is the limit.
  int most_lanes = 8;
};

// A chunk's place in the order of packing. The first never waits.
class Turn {
 public:
  std::size_t number() const { return number_; }
  void wait() const {
    if (before_.valid()) before_.wait();
  }
  // Lets the next chunk begin, as the end of this object does.
  void pass() { passed_ = {}; }
  Turn next() {
    Turn turn;
    turn.number_ = number_ + 1;
    turn.before_ = passed_.get_future();
    return turn;
  }

 private:
  std::size_t number_ = 0;
  std::future<void> before_;
  std::promise<void> passed_;  // Its future is ready once it is abandoned.
};

// Entries that go to the device together.
struct Chunk {
  Lane& lane;
  Entries entries;
  int size_class;
  int threads;  // That are free to pack or collect it.
  Turn turn = {};
  int threads_in_turn = 1;              // That it may use while the other chunks wait.
  std::size_t most_unstaged_bytes = 0;  // Of the chunks that take turns with it.

  // `BatchJob::run` lists here the entries that it has not finished: those to be measured and run
  // again, which it must have given more room, and those that no kernel can finish.
  std::vector<std::int64_t> again = {};
  std::vector<std::int64_t> for_cpu = {};

  // Calls body(place, index) for each entry, on the chunk's threads.
  template <class Body>
  void for_each(const Body& body) const {
    for_each_on(threads, 4, body);
  }

  // The same on `threads_in_turn`, once its turn has come, which it then passes on. The next chunk
  // waits for the slowest thread, so the runs are short.
  template <class Body>
  void for_each_in_turn(const Body& body) {
    for_each_on(threads_in_turn, 16, body);
    turn.pass();
  }

 private:
  template <class Body>
  void for_each_on(int workers, int runs_each, const Body& body) const {
    const auto runs = std::min<std::int64_t>(entries.size(), workers > 1 ? runs_each * workers : 1);
    parallel_for(workers, runs, [&](int, std::int64_t run) {
      const std::int64_t end = entries.size() * (run + 1) / runs;
      for (auto place = entries.size() * run / runs; place < end; ++place) {
        body(place, entries[place]);
      }
    });
  }
};

// One call's entries and results. Tiny entries are best grouped, some hundred to an index.
class BatchJob {
 public:
  virtual ~BatchJob() = default;

  // Called from several threads.
  virtual EntrySize measure(std::int64_t index) = 0;

  // Where measuring everything would keep the GPU waiting, the first round may be planned from
  // guesses. `run` then measures its own entries, and lists any that it does not want as `again`.
  virtual bool guesses_first() const { return false; }
  virtual EntrySize guess(std::int64_t index) { return measure(index); }

  // Called before the chunks of a class run on a GPU, while no others do. `budget` is for all
  // lanes.
  virtual ClassNeeds prepare(const Context& ctx, int size_class, Entries entries,
                             std::size_t budget);

  // Declares the chunk's arrays on its lane, packs them, runs routines and collects the results.
  // It is called from several threads. It may be cut short by a Shortage, and is then called again
  // for the same entries in other chunks.
  virtual void run(Chunk& chunk) = 0;

  // For an entry that needs at least `bytes` of the GPU and cannot have them. Returns whether that
  // has become its result; if not, it goes to the CPU.
  virtual bool give_up(std::int64_t /*index*/, std::size_t /*bytes*/) { return false; }

  // Unless it is overridden, calls `run` for one chunk after another, on a lane of host memory.
  virtual void run_on_cpu(const Context& cpu, Entries entries);

  // Otherwise the largest entries of a class come first, so that the small ones fill the last gaps.
  virtual bool keeps_order() const { return false; }
  // The sort looks at the first bit of an entry's work and so many more, up to 8. With few, most
  // entries stay in the order of their memory.
  virtual int sorted_bits() const { return 3; }
};

// How many entries took each way.
struct BatchCounts {
  std::int64_t gpu = 0;
  std::int64_t cpu = 0;
  std::int64_t given_up = 0;
};

// Runs the entries from 0 to `count`, and returns once all are collected. The context keeps the
// lanes for later calls, which take turns: a job must not run another batch on the same context.
// `memory_budget` is in bytes of a GPU, and 0 stands for half of what is free.
BatchCounts run_batch(std::string_view name, const Context& ctx, BatchJob& job, std::int64_t count,
                      std::size_t memory_budget = 0);

}  // namespace gbio::detail
