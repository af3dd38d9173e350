#include "gbio/device.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace {

// A cluster's scheduler gives a job part of a node through its affinity mask.
int usable_hardware_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

Device::Device(Backend backend, int ordinal, int threads)
    : backend_(backend),
      ordinal_(ordinal),
      threads_(threads == 0 ? usable_hardware_threads() : threads) {
  if (threads < 0) detail::refuse("Device", "threads is ", threads, ", but must not be negative");
}

Device Device::cpu(int threads) { return {Backend::cpu, -1, threads}; }

Device Device::gpu(int ordinal) {
  const int count = detail::driver().device_count();
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError(detail::concat("there is no GPU ", ordinal, ": found ", count));
  }
  return {Backend::gpu, ordinal, 0};
}

Device Device::best() { return gpu_count() > 0 ? gpu() : cpu(); }

DeviceInfo describe(const Device& device) {
  if (device.backend() == Backend::gpu) return detail::driver().describe(device.ordinal());
  return {.name = "CPU", .multiprocessors = device.threads()};
}

int gpu_count() { return why_no_gpu() ? 0 : detail::driver().device_count(); }

std::optional<std::string> why_no_gpu() {
  try {
    detail::driver().device_count();
    return std::nullopt;
  } catch (const DeviceError& error) {
    return error.what();
  }
}

namespace detail {

DeviceScope::DeviceScope(const Device& device) {
  if (device.backend() == Backend::cpu) return;
  const int current = driver().current_device();
  if (current == device.ordinal()) return;
  driver().set_device(device.ordinal());
  previous_ = current;
}

DeviceScope::~DeviceScope() {
  try {
    if (previous_ >= 0) driver().set_device(previous_);
  } catch (const DeviceError&) {
    // The caller's device has failed meanwhile; their next call on it says so.
  }
}

}  // namespace detail
}  // namespace gbio
