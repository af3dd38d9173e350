// One benchmark case, ready to run: a routine, its operands, and how much work it does.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/tuner.hpp"

namespace gbio::bench {

TuneTolerance sum_tolerance(detail::NumberFormat format, std::int64_t terms);

// How far two correct variants may differ in a sum of `terms` products of random operands.
template <class T>
TuneTolerance sum_tolerance(std::int64_t terms) {
  return sum_tolerance(detail::number_format<T>(), terms);
}

// Another library's call that does the same work on the same operands.
struct Peer {
  std::string name;
  std::function<void()> run;  // Enqueues on the context's stream.
};

class Workload {
 public:
  explicit Workload(Context ctx) : ctx_(std::move(ctx)) {}

  const Context& ctx() const { return ctx_; }

  // Device memory that lives as long as the case. Floating-point elements are seeded random
  // numbers in [-scale, scale]; all others are random bytes.
  template <class T>
  T* input(std::int64_t count, double scale = 1) {
    T* const data = keep(Buffer<T>{ctx_, count}).data();
    randomize(TuneOutput{data, count}, scale);
    return data;
  }
  // The same for memory that the routine writes, which is added to `outputs`.
  template <class T>
  T* output(std::int64_t count, const TuneTolerance& tolerance = {}) {
    T* const data = input<T>(count);
    outputs.emplace_back(data, count, tolerance);
    return data;
  }
  // Adds an output whose contents decide the work of a run, and are put back before each.
  template <class T>
  void consumes(T* data, std::int64_t count, const TuneTolerance& tolerance = {}) {
    outputs.emplace_back(data, count, tolerance).consumed = true;
  }
  // Keeps any object alive as long as the case.
  template <class T>
  T& keep(T object) {
    auto kept = std::make_shared<T>(std::move(object));
    kept_.push_back(kept);
    return *kept;
  }
  // Sets `peak_rate` on Hopper, of which a multiprocessor does so many FLOP or cells a cycle.
  void set_hopper_peak(double per_cycle);

 private:
  void randomize(const TuneOutput& memory, double scale);

  // Declared first, so that they outlive the routine and the peer.
  Context ctx_;
  std::vector<std::shared_ptr<void>> kept_;

 public:
  std::unique_ptr<Routine> routine;
  std::vector<TuneOutput> outputs;  // All that the routine writes.
  Peer peer;                        // Optional.
  bool cold_cache = false;          // Evict the operands from L2 before every run.

  // The work of one call; 0 where a measure does not apply.
  double bytes = 0;  // That it must read and write.
  double flop = 0;
  double cells = 0;
  double items = 0;  // Reads, windows and the like.
  // The FLOP or cells a second that the device's arithmetic allows, if that is known.
  double peak_rate = 0;
};

}  // namespace gbio::bench
