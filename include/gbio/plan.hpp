/// @file
/// The GPU work of one call, described but not yet enqueued.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <variant>
#include <vector>

#include "gbio/device.hpp"

namespace gbio {

class Context;
class Params;
class Routine;

/// A `__global__` function whose only parameter is an `Args`.
template <class Args>
struct Kernel {
  const void* function = nullptr;
};

namespace detail {

/// An installed gbio has a CUDA runtime of its own, which does not know the caller's kernels by
/// their addresses. A `cudaKernel_t` from the caller's runtime is good in any other.
template <class... Parameters>
const void* portable_kernel(void (*kernel)(Parameters...)) {
  const auto* address = reinterpret_cast<const void*>(kernel);
#if defined(__CUDACC__) && CUDART_VERSION >= 12080
  cudaKernel_t handle = nullptr;
  if (address != nullptr && cudaGetKernel(&handle, address) == cudaSuccess) return handle;
#endif
  return address;
}

}  // namespace detail

/// The extents of a grid or a block.
struct Extent {
  unsigned x = 1, y = 1, z = 1;
};

/// How a kernel is launched.
struct LaunchShape {
  Extent grid;
  Extent block;
  std::size_t shared_bytes = 0;  ///< Dynamic shared memory; more than 48 KiB is opted in to.
};

/// The steps of a call, in order, and the scratch memory that they share.
///
/// One plan serves direct calls, graph nodes and the tuner. Making it touches no GPU.
class Plan {
 public:
  /// The largest argument struct of a kernel.
  static constexpr std::size_t kMaxArgumentBytes = 512;
  /// The alignment of every piece of scratch memory.
  static constexpr std::size_t kScratchAlignment = 256;

  /// Internal, as are `Step` and `steps()`: a kernel with its shape and a copy of its argument.
  struct Launch {
    Launch(const void* kernel, const LaunchShape& extents, const void* args, std::size_t bytes);

    const void* function;
    LaunchShape shape;
    alignas(16) std::array<unsigned char, kMaxArgumentBytes> argument;

    bool empty() const { return shape.grid.x == 0 || shape.grid.y == 0 || shape.grid.z == 0; }
  };
  /// Work that another library enqueues, such as a CUB scan.
  using Enqueue = std::function<void(Stream)>;
  using Step = std::variant<Launch, Enqueue>;

  /// Where the steps go: onto a stream that runs them once, or into a graph, by capture or as
  /// nodes.
  enum class Target { stream, graph };

  /// Gives back, when it ends, the scratch memory that was claimed while it lived. Steps run in
  /// order, so later ones can use the same memory.
  class ScratchScope {
   public:
    explicit ScratchScope(Plan& plan) : plan_(plan), claimed_(plan.scratch_claimed_) {}
    ~ScratchScope() { plan_.scratch_claimed_ = claimed_; }
    ScratchScope(const ScratchScope&) = delete;
    ScratchScope& operator=(const ScratchScope&) = delete;

   private:
    Plan& plan_;
    std::size_t claimed_;
  };

  /// Plans for `device`, which must outlive the plan. With a null `scratch` the plan cannot run,
  /// but tells how much it needs.
  explicit Plan(const DeviceInfo& device, void* scratch = nullptr, Target target = Target::stream)
      : device_(&device), scratch_(reinterpret_cast<std::uintptr_t>(scratch)), target_(target) {
    steps_.reserve(2);  // Most calls then allocate once.
  }

  /// Plans for the device of `ctx`, which must outlive the plan. Routines that the plan calls get
  /// the parameters that they would get on `ctx`.
  explicit Plan(const Context& ctx, void* scratch = nullptr, Target target = Target::stream);

  const DeviceInfo& device() const { return *device_; }
  /// A plan for a graph must not call a library that may allocate or synchronise.
  Target target() const { return target_; }

  /// Claims uninitialised scratch memory for `count` elements.
  template <class T>
  T* scratch(std::size_t count) {
    const std::uintptr_t address = scratch_ + scratch_claimed_;
    scratch_claimed_ += (count * sizeof(T) + kScratchAlignment - 1) & ~(kScratchAlignment - 1);
    scratch_bytes_ = std::max(scratch_bytes_, scratch_claimed_);
    return reinterpret_cast<T*>(address);
  }

  /// Appends a kernel launch. With an empty grid it does nothing.
  template <class Args>
  void launch(Kernel<Args> kernel, const LaunchShape& shape, const Args& args) {
    static_assert(std::is_trivially_copyable_v<Args> && sizeof(Args) <= kMaxArgumentBytes);
    steps_.emplace_back(std::in_place_type<Launch>, kernel.function, shape, &args, sizeof(Args));
  }
  /// Appends a launch of a `__global__` function given by its name.
  template <class Args>
  void launch(void (*kernel)(Args), const LaunchShape& shape, const Args& args) {
    launch(Kernel<Args>{detail::portable_kernel(kernel)}, shape, args);
  }

  /// Appends work that is not a single launch. It must only enqueue on the stream it is given.
  void enqueue(Enqueue work) { steps_.emplace_back(std::move(work)); }

  /// Appends a kernel that sets `count` numbers of up to 8 bytes to `value`.
  template <class T>
  void fill(T* to, std::int64_t count, std::common_type_t<T> value) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "Plan::fill sets plain numbers");
    fill_with(to, count, &value, sizeof(T));
  }

  /// Appends the steps of another routine, with its tuned parameters, or its default ones in a plan
  /// without a context. Its scratch memory is given back afterwards.
  ///
  /// `routine.validate()` is not called, because addresses in scratch memory are not final while a
  /// plan is measured. The calling routine's own checks must make the call valid. gbio's routines
  /// may be temporaries; one whose steps refer to itself must outlive the plan.
  void call(const Routine& routine);
  /// The same with these parameters, which must be usable.
  void call(const Routine& routine, const Params& params);

  const std::vector<Step>& steps() const { return steps_; }
  /// The most scratch memory that is claimed at one time.
  std::size_t scratch_bytes() const { return scratch_bytes_; }

 private:
  void fill_with(void* to, std::int64_t count, const void* value, std::size_t value_bytes);

  const DeviceInfo* device_;
  const Context* context_ = nullptr;
  std::uintptr_t scratch_;
  Target target_;
  std::size_t scratch_claimed_ = 0;
  std::size_t scratch_bytes_ = 0;
  std::vector<Step> steps_;
};

}  // namespace gbio
