#include "gbio/context.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "gbio/buffer.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CountingAllocator final : public Allocator {
 public:
  explicit CountingAllocator(Backend backend) : inner_(default_allocator(backend)) {}
  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    void* pointer = inner_->allocate(bytes, memory, stream);
    live += bytes;
    return pointer;
  }
  void deallocate(void* pointer, std::size_t bytes, Memory memory, Stream s) noexcept override {
    live -= bytes;
    inner_->deallocate(pointer, bytes, memory, s);
  }

  std::atomic<std::size_t> live = 0;

 private:
  std::shared_ptr<Allocator> inner_;
};

class Contexts : public BackendTest {};
GBIO_TEST_ON_ALL_BACKENDS(Contexts);

TEST_P(Contexts, BuffersRoundTripInEveryKindOfMemory) {
  for (const Memory memory : {Memory::device, Memory::managed, Memory::pinned, Memory::host}) {
    const Buffer<int> buffer{ctx(), std::vector{3, 1, 4}, memory};
    EXPECT_THAT(buffer.to_host(), ElementsAre(3, 1, 4));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 256, 0U);
  }
}

TEST_P(Contexts, EventsOrderTwoContexts) {
  const Context other{ctx().device()};
  Buffer<unsigned char> first{ctx(), 3};
  Buffer<unsigned char> second{other, 3};
  ctx().fill_bytes(first.data(), 7, 3);
  const Event filled = ctx().event();
  other.wait_for(filled);
  other.copy_bytes(second.data(), first.data(), 3);
  EXPECT_THAT(second.to_host(), ElementsAre(7, 7, 7));
  EXPECT_TRUE(filled.done());
}

TEST_P(Contexts, ImpossibleSizesAreRefusedAndTheContextLivesOn) {
  EXPECT_THAT(message_of([&] { Buffer<int>(ctx(), -1); }), HasSubstr("size is -1"));
  EXPECT_THAT(message_of([&] { Buffer<double>(ctx(), (1LL << 61) + 1); }), HasSubstr("overflows"));
  if (on_gpu()) {
    EXPECT_THROW(Buffer<char>(ctx(), 1LL << 42), OutOfMemory);
  }
  EXPECT_THAT(Buffer<int>(ctx(), std::vector{5}).to_host(), ElementsAre(5));
}

TEST_P(Contexts, AllMemoryComesFromTheCallersAllocatorAndReturnsToIt) {
  const auto allocator = std::make_shared<CountingAllocator>(GetParam());
  {
    const Context own{ctx().device(), {.allocator = allocator}};
    const Buffer<int> buffer{own, 10};
    own.reserve_scratch(1000);
    own.reserve_scratch(500);
    EXPECT_EQ(allocator->live, 1040U);
    own.release_memory();
    EXPECT_EQ(allocator->live, 40U);
    own.reserve_scratch(2000);
  }
  EXPECT_EQ(allocator->live, 0U);
}

TEST(Devices, AMissingGpuIsAnErrorWithAReason) {
  const std::string message = message_of<DeviceError>([] { Device::gpu(99); });
  EXPECT_THAT(message, HasSubstr(why_no_gpu().value_or("no GPU 99")));
  EXPECT_EQ(Device::best().backend(), why_no_gpu() ? Backend::cpu : Backend::gpu);
  EXPECT_THAT(message_of([] { Device::cpu(-2); }), HasSubstr("threads is -2"));
}

}  // namespace
}  // namespace gbio::test
