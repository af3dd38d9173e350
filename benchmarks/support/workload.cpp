#include "benchmarks/support/workload.hpp"

#include <algorithm>

#include "benchmarks/support/device.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::bench {

using detail::NumberFormat;

TuneTolerance sum_tolerance(NumberFormat format, std::int64_t terms) {
  const double roundoff = format == NumberFormat::float64 ? 0x1p-53 : 0x1p-24;
  double output_step = 0;
  if (format == NumberFormat::half) output_step = 0x1p-10;
  if (format == NumberFormat::bfloat16) output_step = 0x1p-7;
  // Terms of random sign leave an error that grows with their number, and terms of one sign a
  // relative one. The worst-case bound would let anything pass in a long sum.
  const double growth = roundoff * static_cast<double>(terms + 4);
  return {.absolute = 16 * growth, .relative = output_step + std::min(2 * growth, 1e-3)};
}

void Workload::set_hopper_peak(double per_cycle) {
  if (ctx_.info().compute_capability != 90) return;
  peak_rate = per_cycle * ctx_.info().multiprocessors * peak_clock(ctx_.device());
}

void Workload::randomize(const TuneOutput& memory, double scale) {
  const RandomFill fill{static_cast<unsigned char*>(memory.data), memory.bytes, memory.format,
                        scale, kept_.size()};
  if (ctx_.backend() == Backend::gpu) {
    const detail::DeviceScope scope{ctx_.device()};
    return fill_on_gpu(fill, ctx_.stream());
  }
  for (std::int64_t word = 0; word < fill.words(); ++word) fill.write(word);
}

}  // namespace gbio::bench
