// The calls that gbio makes to the CUDA runtime. The linker picks the implementation: CUDA's,
// none in a build without the toolkit, or the tests' warp emulator.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "gbio/context.hpp"
#include "gbio/plan.hpp"
#include "host/runtime/gpus.hpp"

namespace gbio::detail {

// Members act on the current device. They throw DeviceError unless they are noexcept.
class Driver : public Gpus {
 public:
  virtual DeviceInfo describe(int ordinal) = 0;
  virtual int current_device() = 0;
  // Makes a device current until the thread's next pop.
  virtual void push_device(int ordinal) = 0;
  virtual void pop_device() noexcept = 0;
  // With what the pool keeps for later allocations.
  virtual std::size_t free_memory() = 0;

  virtual Stream create_stream() = 0;
  virtual void destroy(Stream stream) noexcept = 0;
  virtual void synchronize(Stream stream) = 0;
  virtual bool is_capturing(Stream stream) = 0;

  // A new event, recorded on `stream`.
  virtual CUevent_st* record(Stream stream, bool timed) = 0;
  virtual void destroy(CUevent_st* event) noexcept = 0;
  virtual bool is_done(CUevent_st* event) = 0;
  virtual void synchronize(CUevent_st* event) = 0;
  virtual void wait(Stream stream, CUevent_st* event) = 0;
  // Between two timed events that are done.
  virtual double seconds_between(CUevent_st* first, CUevent_st* second) = 0;

  // For every kind but Memory::host.
  virtual void* allocate(std::size_t bytes, Memory memory, Stream stream) = 0;
  virtual void deallocate(void* pointer, Memory memory, Stream stream) noexcept = 0;
  // While it has users, the pool of device memory keeps what is freed, until it is trimmed.
  virtual void add_pool_user() = 0;
  virtual void remove_pool_user() noexcept = 0;
  virtual void trim_pool() = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void fill(void* to, unsigned char value, std::size_t bytes, Stream stream) = 0;

  virtual void launch(const Plan::Launch& launch, Stream stream) = 0;

  // A profiler's ranges, which nest within a thread.
  virtual void push_range(const char* name) noexcept = 0;
  virtual void pop_range() noexcept = 0;
};

// Throws DeviceError in a build without CUDA.
Driver& driver();

// Makes a GPU current for a scope, and does nothing for the host.
class DeviceScope {
 public:
  explicit DeviceScope(const Device& device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  bool pushed_;
};

// Names a scope of GPU work in a profiler.
class ProfilerRange {
 public:
  explicit ProfilerRange(std::string_view name) { driver_.push_range(std::string{name}.c_str()); }
  ~ProfilerRange() { driver_.pop_range(); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;

 private:
  Driver& driver_ = driver();
};

// Runs the release of a resource where nothing may be thrown. A device that can no longer be made
// current has lost its resources already, and the next ordinary call reports that.
template <class Release>
void release_on(const Device& device, Release release) noexcept {
  try {
    const DeviceScope scope{device};
    release();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace gbio::detail
