#include "host/runtime/lane.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <thread>
#include <utility>

#include "host/runtime/context_state.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "host/runtime/message.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail {
namespace {

constexpr std::size_t kMostOutgrownBytes = 8 << 20;

// A little more than is needed, so that the next use is likely to fit.
std::size_t with_spare_room(std::size_t bytes) { return bytes + bytes / 8; }

std::size_t whole_units(std::size_t bytes) { return round_up(bytes, Plan::kScratchAlignment); }

}  // namespace

Shortage::Shortage(std::size_t bytes, bool was_refused)
    : OutOfMemory(concat("a batch needs ", bytes, " bytes of device memory: ",
                         was_refused ? "out of memory" : "that is over its budget"),
                  bytes),
      was_refused_(was_refused) {}

std::size_t Arena::held() const {
  std::size_t bytes = 0;
  for (const Buffer<std::byte>& block : blocks_) bytes += block.bytes();
  return bytes;
}

std::size_t Arena::restart(std::size_t least, std::size_t most) {
  cursor = {};
  const std::size_t before = held();
  most = std::max(least, most);
  if (blocks_.size() == 1 && least <= before && before <= most) return 0;
  const std::size_t wanted = blocks_.size() > 1 ? std::max(least, before) : least;
  if (memory_ != Memory::pinned || before > kMostOutgrownBytes) {
    free();
    return std::min(with_spare_room(wanted), most);
  }
  // Freeing pinned memory waits for all kernels, and holds up every thread's calls meanwhile. So
  // small blocks stay, and each new one is at least as large as those together.
  std::ranges::move(std::exchange(blocks_, {}), std::back_inserter(outgrown_));
  return std::max(with_spare_room(wanted), 2 * before);
}

void Arena::add_block(std::size_t bytes) {
  blocks_.emplace_back(ctx_, static_cast<std::int64_t>(bytes), memory_);
}

std::byte* Arena::claim(std::size_t bytes) {
  for (Cursor at = cursor; at.block < blocks_.size(); at = {at.block + 1, 0}) {
    if (bytes > blocks_[at.block].bytes() - at.offset) continue;
    cursor = {at.block, at.offset + bytes};
    return blocks_[at.block].data() + at.offset;
  }
  return nullptr;
}

Lane::Lane(const Context& ctx)
    : ctx_(ctx.device(), {.allocator = ContextState::of(ctx).queue->allocator}) {}

void Lane::begin(const Context& caller, std::size_t share, std::size_t staged_bytes, bool is_tight,
                 std::size_t temporary_bytes) {
  caller_ = &caller;
  share_ = share;
  for (Copies* copies : {&uploads_, &unzeroed_, &downloads_}) copies->clear();
  if (on_gpu()) {
    const std::size_t least = staged_bytes + temporary_bytes + kPadding;
    spare_bytes_ = 0;
    if (least > share) throw Shortage(least, false);
    if (const auto bytes = device_.restart(least, is_tight ? 0 : share / 3)) {
      add_device_block(bytes);
    }
    if (device_bytes() > share) scratch_ = {ctx_, 0};
    spare_bytes_ = device_.held() - least;
  }
  if (const auto bytes = host_.restart(staged_bytes + kPadding, SIZE_MAX)) host_.add_block(bytes);
}

void Lane::free_device() {
  device_.free();
  scratch_ = {ctx_, 0};
  ctx_.synchronize();
}

void Lane::require_scratch(std::size_t bytes) const {
  if (!on_gpu() || bytes <= scratch_limit()) return;
  throw Shortage(device_.held() - spare_bytes_ + bytes, false);
}

void Lane::add_device_block(std::size_t bytes) {
  require_scratch(bytes);
  if (device_bytes() + bytes > share_) scratch_ = {ctx_, 0};
  try {
    device_.add_block(bytes);
  } catch (const OutOfMemory&) {
    throw Shortage(device_.held() + bytes, true);
  }
}

void Lane::reserve_scratch(std::size_t bytes) {
  require_scratch(bytes);
  scratch_ = {ctx_, 0};  // The old and the new never have to fit together.
  try {
    scratch_ = {ctx_, static_cast<std::int64_t>(std::min(with_spare_room(bytes), scratch_limit()))};
  } catch (const OutOfMemory&) {
    throw Shortage(device_.held() + bytes, true);
  }
}

std::byte* Lane::claim_host(std::size_t bytes) {
  bytes = whole_units(bytes);
  if (std::byte* const place = host_.claim(bytes)) return place;
  host_.add_block(bytes);
  return host_.claim(bytes);
}

std::byte* Lane::claim_device(std::size_t bytes) {
  if (!on_gpu()) return claim_host(bytes);
  bytes = whole_units(bytes);
  if (std::byte* const place = device_.claim(bytes)) return place;
  add_device_block(bytes);
  return device_.claim(bytes);
}

// Arrays that follow each other on both sides move in one copy, with the gaps between them.
Staged<std::byte> Lane::stage_bytes(std::size_t bytes, Copies& copies) {
  const auto size = static_cast<std::int64_t>(whole_units(bytes));
  std::byte* const device = claim_device(bytes);
  const Staged<std::byte> array{{on_gpu() ? claim_host(bytes) : device, size}, {device, size}};
  if (size == 0) return array;
  if (host_.cursor.block == 0 && device_.cursor.block == 0 && !copies.empty() &&
      copies.back().host.end() == array.host.data() && copies.back().device.end() == device) {
    Staged<std::byte>& last = copies.back();
    const std::int64_t joined = last.host.size() + size;
    last = {{last.host.data(), joined}, {last.device.data(), joined}};
  } else {
    copies.push_back(array);
  }
  return array;
}

void Lane::send() {
  for (const auto& [host, device] : uploads_) {
    if (on_gpu()) ctx_.copy_bytes(device.data(), host.data(), host.size());
  }
  // Outputs are copied back whole, though a routine may write little of them.
  for (const auto& array : unzeroed_) {
    ctx_.fill_bytes(array.device.data(), 0, array.device.size());
    if (on_gpu()) downloads_.push_back(array);
  }
  uploads_.clear();
  unzeroed_.clear();
}

void Lane::enqueue(const Routine& routine, const Params& params) {
  if (!on_gpu()) {
    send();
    return routine.run(*caller_);
  }
  routine.validate();
  const DeviceScope scope{ctx_.device()};
  for (;;) {
    Plan plan{*caller_, scratch_.data()};
    routine.plan(params, plan);
    if (plan.scratch_bytes() <= scratch_.bytes()) {
      send();
      return execute(plan, ctx_.stream());
    }
    reserve_scratch(plan.scratch_bytes());
  }
}

// CUDA's own wait spins, and other threads can use these cores.
void Lane::wait() const {
  const Event event = ctx_.event();
  while (!event.done()) std::this_thread::sleep_for(std::chrono::microseconds(40));
}

void Lane::finish() {
  send();
  // A copy that waited in the stream would hold up the other lanes' copies behind it.
  wait();
  for (const auto& [host, device] : downloads_) {
    ctx_.copy_bytes(host.data(), device.data(), host.size());
  }
  if (!downloads_.empty()) ctx_.synchronize();
  downloads_.clear();
}

std::byte* Lane::download_bytes(const void* device, std::size_t bytes) {
  finish();
  std::byte* const host = claim_host(bytes);
  ctx_.copy_bytes(host, device, bytes);
  ctx_.synchronize();
  return host;
}

}  // namespace gbio::detail
