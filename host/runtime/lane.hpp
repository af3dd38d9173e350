// One host thread's way to a device: a stream, and memory that is kept from one use to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/error.hpp"
#include "gbio/routine.hpp"

namespace gbio::detail {

// An array in pinned memory and its twin on the device. On a CPU context they are the same.
template <class T>
struct Staged {
  Span<T> host, device;
};

// A lane needs more device memory than its share, or than the allocator grants. `bytes()` is all
// that it needs, as far as it has come.
class Shortage : public OutOfMemory {
 public:
  Shortage(std::size_t bytes, bool was_refused);

  bool was_refused() const { return was_refused_; }

 private:
  bool was_refused_;
};

// Memory of one kind, handed out in order. It is one block, unless more was claimed than foreseen.
class Arena {
 public:
  struct Cursor {
    std::size_t block = 0, offset = 0;
  };

  Arena(Context ctx, Memory memory) : ctx_(std::move(ctx)), memory_(memory) {}

  std::size_t held() const;
  // Takes back all claims, and keeps its memory only if that is one block of `least` to `most`
  // bytes. Returns the size of the block to add otherwise, or 0.
  std::size_t restart(std::size_t least, std::size_t most);
  void add_block(std::size_t bytes);
  // Null if no block has the room. `bytes` is a multiple of the alignment of scratch memory.
  std::byte* claim(std::size_t bytes);
  void free() { blocks_.clear(); }

  Cursor cursor;

 private:
  Context ctx_;
  Memory memory_;
  std::vector<Buffer<std::byte>> blocks_;
  std::vector<Buffer<std::byte>> outgrown_;
};

// Between two calls of `begin`, a thread declares arrays, fills the inputs, runs routines and reads
// the outputs, as often as it likes. Whatever takes device memory may throw Shortage.
class Lane {
 public:
  // What `begin` adds to the bytes of the arrays, which is enough to align 16 of them.
  static constexpr std::size_t kPadding = 16 * Plan::kScratchAlignment;

  // Gives back, when it ends, the arrays that were declared while it lived. No copy of theirs may
  // be pending.
  class Scope {
   public:
    explicit Scope(Lane& lane)
        : lane_(lane), host_(lane.host_.cursor), device_(lane.device_.cursor) {}
    ~Scope() {
      lane_.host_.cursor = host_;
      lane_.device_.cursor = device_;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Lane& lane_;
    Arena::Cursor host_, device_;
  };

  // Has the device and the allocator of `ctx`, and a stream of its own.
  explicit Lane(const Context& ctx);

  // Forgets all arrays. Until the next call, routines get the parameters that they would get on
  // `caller`, which must live as long, and the lane holds at most `share` bytes of a GPU.
  // `staged_bytes` is a guess at its inputs and outputs, and `temporary_bytes` at its other arrays.
  // Unless it `is_tight`, it takes spare room.
  void begin(const Context& caller, std::size_t share, std::size_t staged_bytes,
             bool is_tight = false, std::size_t temporary_bytes = 0);

  // Fill its host side; it is uploaded before the next routine.
  template <class T>
  Staged<T> input(std::int64_t count) {
    return stage<T>(count, uploads_);
  }
  // It is zeroed before the next routine, and downloaded by the next `finish`.
  template <class T>
  Staged<T> output(std::int64_t count) {
    return stage<T>(count, unzeroed_);
  }
  // Uninitialised, and on the device alone.
  template <class T>
  Span<T> temporary(std::int64_t count) {
    return {reinterpret_cast<T*>(claim_device(count * sizeof(T))), count};
  }
  // Waits for the lane's work, and copies an array whose size was not known before.
  template <class T>
  Span<std::remove_const_t<T>> download(Span<T> device) {
    return {reinterpret_cast<std::remove_const_t<T>*>(
                download_bytes(device.data(), device.size() * sizeof(T))),
            device.size()};
  }

  // What the arrays leave of the share. It is 0 on a CPU context.
  std::size_t scratch_limit() const { return on_gpu() ? share_ - device_.held() : 0; }
  // A routine that makes do with `scratch_limit` names its minimum here, best before packing.
  void require_scratch(std::size_t bytes) const;

  void enqueue(const Routine& routine) { enqueue(routine, routine.choose(*caller_).params); }
  // `params` must be usable.
  void enqueue(const Routine& routine, const Params& params);
  // Waits without spinning, and downloads the outputs.
  void finish();
  void run(const Routine& routine) {
    enqueue(routine);
    finish();
  }

  // For other work on the lane's stream.
  const Context& context() const { return ctx_; }
  bool on_gpu() const { return ctx_.backend() == Backend::gpu; }
  std::size_t device_bytes() const { return device_.held() + scratch_.bytes(); }
  void free_device();

 private:
  using Copies = std::vector<Staged<std::byte>>;

  template <class T>
  Staged<T> stage(std::int64_t count, Copies& copies) {
    const Staged<std::byte> bytes = stage_bytes(count * sizeof(T), copies);
    return {{reinterpret_cast<T*>(bytes.host.data()), count},
            {reinterpret_cast<T*>(bytes.device.data()), count}};
  }
  Staged<std::byte> stage_bytes(std::size_t bytes, Copies& copies);
  std::byte* claim_host(std::size_t bytes);
  std::byte* claim_device(std::size_t bytes);
  std::byte* download_bytes(const void* device, std::size_t bytes);
  void add_device_block(std::size_t bytes);
  void reserve_scratch(std::size_t bytes);
  void send();
  void wait() const;

  Context ctx_;
  Arena host_{ctx_, Memory::pinned};
  Arena device_{ctx_, Memory::device};
  Buffer<std::byte> scratch_{ctx_, 0};
  const Context* caller_ = nullptr;
  std::size_t share_ = 0;
  std::size_t spare_bytes_ = 0;  // Of those that `device_` holds.
  Copies uploads_, unzeroed_, downloads_;
};

}  // namespace gbio::detail
