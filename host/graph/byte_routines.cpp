#include "host/graph/byte_routines.hpp"

#include <algorithm>
#include <cstdint>

#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail {
namespace {

// One call of the driver that writes a range of bytes, with nothing to tune.
class ByteRoutine : public Routine {
 public:
  ByteRoutine(const char* name, void* to, std::size_t bytes)
      : name_(name), to_(to), bytes_(bytes) {}

  void validate() const override {
    if (bytes_ > PTRDIFF_MAX) refuse(name_, "bytes is ", bytes_, ", which no memory holds");
    if (bytes_ > 0 && to_ == nullptr) refuse(name_, "to is null");
  }
  TuningKey classify() const override { return {name_, 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {}; }
  void plan(const Params&, Plan& plan) const override {
    plan.enqueue([this](Stream stream) {
      if (bytes_ > 0) enqueue(stream);
    });
  }

 protected:
  virtual void enqueue(Stream stream) const = 0;

  const char* name_;
  void* to_;
  std::size_t bytes_;
};

class CopyBytes final : public ByteRoutine {
 public:
  CopyBytes(void* to, const void* from, std::size_t bytes)
      : ByteRoutine("Graph::copy", to, bytes), from_(from) {}

  void validate() const override {
    ByteRoutine::validate();
    if (bytes_ > 0 && from_ == nullptr) refuse(name_, "from is null");
    const auto to = reinterpret_cast<std::uintptr_t>(to_);
    const auto from = reinterpret_cast<std::uintptr_t>(from_);
    if (std::max(to, from) - std::min(to, from) < bytes_) {
      refuse(name_, "the ", bytes_, " bytes of to at ", to_, " and of from at ", from_, " overlap");
    }
  }
  void run_cpu(const Context& ctx) const override { ctx.copy_bytes(to_, from_, bytes_); }

 private:
  void enqueue(Stream stream) const override { driver().copy(to_, from_, bytes_, stream); }

  const void* from_;
};

class SetBytes final : public ByteRoutine {
 public:
  SetBytes(void* to, unsigned char value, std::size_t bytes)
      : ByteRoutine("Graph::memset", to, bytes), value_(value) {}

  void run_cpu(const Context& ctx) const override { ctx.fill_bytes(to_, value_, bytes_); }

 private:
  void enqueue(Stream stream) const override { driver().fill(to_, value_, bytes_, stream); }

  unsigned char value_;
};

}  // namespace

std::shared_ptr<const Routine> copy_routine(void* to, const void* from, std::size_t bytes) {
  return std::make_shared<CopyBytes>(to, from, bytes);
}

std::shared_ptr<const Routine> memset_routine(void* to, unsigned char value, std::size_t bytes) {
  return std::make_shared<SetBytes>(to, value, bytes);
}

}  // namespace gbio::detail
