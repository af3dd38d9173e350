#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "host/primitives/cub_step.hpp"
#include "host/primitives/primitives.hpp"

namespace gbio::detail {

void plan_exclusive_sum(Plan& plan, const std::int64_t* in, std::int64_t* out, std::int64_t count) {
  plan_cub_step(plan, "prefix sum", count, [=](void* storage, std::size_t& bytes, Stream stream) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, in, out, count, stream);
  });
}

void plan_select_flagged(Plan& plan, const std::uint8_t* flags, std::int64_t count,
                         std::int64_t* indices, std::int64_t* selected) {
  plan_cub_step(plan, "selection", count, [=](void* storage, std::size_t& bytes, Stream stream) {
    return cub::DeviceSelect::Flagged(storage, bytes, thrust::counting_iterator<std::int64_t>{0},
                                      flags, indices, selected, count, stream);
  });
}

}  // namespace gbio::detail
