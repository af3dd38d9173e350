#include "gbio/device.hpp"

#include "host/runtime/driver.hpp"
#include "host/runtime/host_limits.hpp"
#include "host/runtime/message.hpp"

namespace gbio {

Device::Device(Backend backend, int ordinal, int threads)
    : backend_(backend),
      ordinal_(ordinal),
      threads_(threads == 0 ? detail::usable_host_threads() : threads) {
  if (threads < 0) detail::refuse("Device", "threads is ", threads, ", but must not be negative");
}

Device Device::cpu(int threads) { return {Backend::cpu, -1, threads}; }

Device Device::gpu(int ordinal) {
  int count = 0;
  try {
    count = detail::driver().device_count();
  } catch (const DeviceError& error) {
    throw DeviceError(detail::concat("no GPU: ", error.what()), error.code());
  }
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError(detail::concat("there is no GPU ", ordinal, ": found ", count));
  }
  detail::driver().check_supported(ordinal);
  return {Backend::gpu, ordinal, 0};
}

Device Device::best() {
  try {
    return gpu(detail::start_usable_gpu(detail::driver()));
  } catch (const DeviceError&) {
    return cpu();
  }
}

DeviceInfo describe(const Device& device) {
  if (device.backend() == Backend::gpu) return detail::driver().describe(device.ordinal());
  return {.name = "CPU", .multiprocessors = device.threads()};
}

int gpu_count() { return why_no_gpu() ? 0 : detail::driver().device_count(); }

std::optional<std::string> why_no_gpu() {
  try {
    detail::first_supported_gpu(detail::driver());
    return std::nullopt;
  } catch (const DeviceError& error) {
    return error.what();
  }
}

namespace detail {

DeviceScope::DeviceScope(const Device& device)
    : pushed_(device.backend() == Backend::gpu && driver().current_device() != device.ordinal()) {
  if (pushed_) driver().push_device(device.ordinal());
}

DeviceScope::~DeviceScope() {
  if (pushed_) driver().pop_device();
}

}  // namespace detail
}  // namespace gbio
