#include <cstddef>
#include <limits>
#include <new>

#include "gbio/buffer.hpp"
#include "gbio/memory.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace {

class DefaultAllocator final : public Allocator {
 public:
  explicit DefaultAllocator(Backend backend) : backend_(backend) {}

  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    if (from_cuda(memory)) return detail::driver().allocate(bytes, memory, stream);
    if (void* pointer = ::operator new(bytes, kAlignment, std::nothrow)) return pointer;
    throw OutOfMemory(detail::concat("allocating ", bytes, " bytes of host memory: out of memory"),
                      bytes);
  }

  void deallocate(void* pointer, std::size_t, Memory memory, Stream stream) noexcept override {
    if (from_cuda(memory)) return detail::driver().deallocate(pointer, memory, stream);
    ::operator delete(pointer, kAlignment);
  }

 private:
  static constexpr std::align_val_t kAlignment{256};

  bool from_cuda(Memory memory) const { return backend_ == Backend::gpu && memory != Memory::host; }

  Backend backend_;
};

}  // namespace

std::shared_ptr<Allocator> default_allocator(Backend backend) {
  return std::make_shared<DefaultAllocator>(backend);
}

std::size_t free_gpu_bytes(const Device& device) {
  if (device.backend() == Backend::cpu) return 0;
  const detail::DeviceScope scope{device};
  return detail::driver().free_memory();
}

std::shared_ptr<void> detail::allocate(const Context& ctx, std::int64_t count,
                                       std::size_t element_bytes, Memory memory) {
  if (count < 0) refuse("Buffer", "size is ", count, ", but must not be negative");
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) {
    refuse("Buffer", "size ", count, " times ", element_bytes, " bytes overflows");
  }
  if (bytes == 0) return nullptr;
  const std::shared_ptr<Queue> queue = ContextState::of(ctx).queue;
  const DeviceScope scope{queue->device};
  void* const granted = queue->allocator->allocate(bytes, memory, queue->stream);
  if (granted == nullptr) {
    throw OutOfMemory(concat("allocating ", bytes, " bytes: the allocator returned null"), bytes);
  }
  return {granted, [=](void* pointer) {
            release_on(queue->device, [&] {
              queue->allocator->deallocate(pointer, bytes, memory, queue->stream);
            });
          }};
}

}  // namespace gbio
