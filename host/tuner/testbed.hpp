// Runs a call many times from the same starting state, to time it and to check its results.
#pragma once

#include <functional>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/tuner.hpp"

namespace gbio::detail {

// Not a number for no samples.
double median(std::vector<double> samples);

class Testbed {
 public:
  using Call = std::function<void()>;

  // Saves the outputs' contents; the destructor puts them back.
  Testbed(const Context& ctx, const std::vector<TuneOutput>& outputs, bool cold_cache);
  ~Testbed();
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;

  // Runs `call` once on the saved contents, and returns its seconds, loading of kernels included.
  double run_afresh(const Call& call);
  // The seconds of each of `repeats` runs.
  std::vector<double> time(const Call& call, int repeats);

  // Takes the outputs as they are now for the right ones. Needs a GPU, like `matches_expected`.
  void keep_as_expected();
  bool matches_expected();

 private:
  struct Slot {
    TuneOutput output;
    Buffer<unsigned char> saved;
    Buffer<unsigned char> expected;
  };

  void restore(const Slot& slot) const;
  void prepare_timed_run();

  Context ctx_;
  std::vector<Slot> slots_;
  Buffer<unsigned char> cache_filler_;
  Buffer<int> differs_;
};

}  // namespace gbio::detail
