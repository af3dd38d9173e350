#include "host/tuner/testbed.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "kernels/tuner/compare.hpp"

namespace gbio::detail {
namespace {

// A point in time on the context's stream, or on the host's clock for a CPU context.
class Mark {
 public:
  explicit Mark(const Context& ctx) {
    if (ctx.backend() == Backend::cpu) return;
    event_ = {driver().record(ctx.stream(), true), [](CUevent_st* e) { driver().destroy(e); }};
  }

  double seconds_since(const Mark& first) const {
    if (!event_) return std::chrono::duration<double>(time_ - first.time_).count();
    driver().synchronize(event_.get());
    return driver().seconds_between(first.event_.get(), event_.get());
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace

double median(std::vector<double> samples) {
  if (samples.empty()) return NAN;
  const auto middle = samples.begin() + static_cast<std::ptrdiff_t>(samples.size() / 2);
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

Testbed::Testbed(const Context& ctx, const std::vector<TuneOutput>& outputs, bool cold_cache)
    : ctx_(ctx),
      // Several times the cache, whose replacement is not strictly by age.
      cache_filler_(ctx, cold_cache ? 4 * static_cast<std::int64_t>(ctx.info().l2_bytes) : 0),
      differs_(ctx, 1) {
  for (const TuneOutput& output : outputs) {
    slots_.push_back({output, {ctx, output.bytes}, {ctx, 0}});
    ctx.copy_bytes(slots_.back().saved.data(), output.data, output.bytes);
  }
}

Testbed::~Testbed() {
  release_on(ctx_.device(), [this] {
    for (const Slot& slot : slots_) restore(slot);
    ctx_.synchronize();
  });
}

void Testbed::restore(const Slot& slot) const {
  ctx_.copy_bytes(slot.output.data, slot.saved.data(), slot.saved.bytes());
}

void Testbed::prepare_timed_run() {
  for (const Slot& slot : slots_) {
    if (slot.output.consumed) restore(slot);
  }
  ctx_.fill_bytes(cache_filler_.data(), 0, cache_filler_.bytes());
}

double Testbed::run_afresh(const Call& call) {
  const DeviceScope scope{ctx_.device()};
  for (const Slot& slot : slots_) restore(slot);
  const Mark start{ctx_};
  call();
  return Mark{ctx_}.seconds_since(start);
}

std::vector<double> Testbed::time(const Call& call, int repeats) {
  const DeviceScope scope{ctx_.device()};
  // All runs are enqueued before any is waited for, so that the GPU need not wait for the host.
  std::vector<Mark> marks;
  for (int run = 0; run < repeats; ++run) {
    prepare_timed_run();
    marks.emplace_back(ctx_);
    call();
    marks.emplace_back(ctx_);
  }
  std::vector<double> seconds;
  for (std::size_t i = 0; i < marks.size(); i += 2) {
    seconds.push_back(marks[i + 1].seconds_since(marks[i]));
  }
  return seconds;
}

void Testbed::keep_as_expected() {
  for (Slot& slot : slots_) {
    slot.expected = {ctx_, slot.output.bytes};
    ctx_.copy_bytes(slot.expected.data(), slot.output.data, slot.expected.bytes());
  }
}

bool Testbed::matches_expected() {
  constexpr unsigned kThreads = 256;
  constexpr std::int64_t kBytesPerBlock = 16 * 1024;
  const DeviceScope scope{ctx_.device()};
  ctx_.fill_bytes(differs_.data(), 0, differs_.bytes());
  Plan plan{ctx_.info()};
  for (const Slot& slot : slots_) {
    const TuneOutput& output = slot.output;
    const auto blocks =
        static_cast<unsigned>(std::min<std::int64_t>(output.bytes / kBytesPerBlock + 1, 1 << 20));
    plan.launch(compare_kernel(), {{blocks}, {kThreads}},
                CompareArgs{static_cast<const unsigned char*>(output.data), slot.expected.data(),
                            output.bytes, output.format, output.tolerance, differs_.data()});
  }
  execute(plan, ctx_.stream());
  return differs_.to_host().front() == 0;
}

}  // namespace gbio::detail
