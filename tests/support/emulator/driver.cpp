// A GPU made of host memory and the warp emulator. All work completes within the call.
#include "host/runtime/driver.hpp"

#include <chrono>
#include <cstring>
#include <new>

#include "gbio/error.hpp"
#include "tests/support/emulator/emulator.hpp"

struct CUevent_st {
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

namespace gbio::detail {
namespace {

class EmulatedDriver final : public Driver {
 public:
  int device_count() override { return 1; }
  void check_supported(int) override {}
  void start(int, std::size_t) override {}
  DeviceInfo describe(int) override {
    return {.name = "warp emulator",
            .compute_capability = 75,
            .multiprocessors = 2,
            .threads_per_multiprocessor = 1024,
            .shared_bytes_per_block = kSharedBytes,
            .shared_bytes_per_multiprocessor = kSharedBytes,
            .l2_bytes = std::size_t{4} << 20,
            .memory_bytes = kMemoryBytes};
  }
  int current_device() override { return 0; }
  void push_device(int) override {}
  void pop_device() noexcept override {}
  std::size_t free_memory() override { return kMemoryBytes; }

  Stream create_stream() override { return nullptr; }
  void destroy(Stream) noexcept override {}
  void synchronize(Stream) override {}
  bool is_capturing(Stream) override { return false; }

  CUevent_st* record(Stream, bool) override { return new CUevent_st; }
  void destroy(CUevent_st* event) noexcept override { delete event; }
  bool is_done(CUevent_st*) override { return true; }
  void synchronize(CUevent_st*) override {}
  void wait(Stream, CUevent_st*) override {}
  double seconds_between(CUevent_st* first, CUevent_st* second) override {
    return std::chrono::duration<double>(second->time - first->time).count();
  }

  void* allocate(std::size_t bytes, Memory, Stream) override {
    if (bytes > kMemoryBytes) throw OutOfMemory("emulator: out of memory", bytes);
    // Not zeroed, so that a kernel cannot get away with reading what nothing wrote.
    return std::memset(::operator new(bytes, kAlignment), 0xA5, bytes);
  }
  void deallocate(void* pointer, Memory, Stream) noexcept override {
    ::operator delete(pointer, kAlignment);
  }
  void add_pool_user() override {}
  void remove_pool_user() noexcept override {}
  void trim_pool() override {}
  void copy(void* to, const void* from, std::size_t bytes, Stream) override {
    std::memmove(to, from, bytes);
  }
  void fill(void* to, unsigned char value, std::size_t bytes, Stream) override {
    std::memset(to, value, bytes);
  }

  void launch(const Plan::Launch& launch, Stream) override {
    if (launch.shape.shared_bytes > kSharedBytes)
      throw DeviceError("emulator: too much shared memory");
    emulator::run(launch);
  }

  void push_range(const char*) noexcept override {}
  void pop_range() noexcept override {}

 private:
  static constexpr std::size_t kMemoryBytes = std::size_t{2} << 30;
  static constexpr std::size_t kSharedBytes = 64 * 1024;
  static constexpr std::align_val_t kAlignment{256};
};

}  // namespace

Driver& driver() {
  static EmulatedDriver instance;
  return instance;
}

}  // namespace gbio::detail
