#include "gbio/containers.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "gbio/buffer.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"

namespace gbio::detail {
namespace {

constexpr unsigned char kGuardByte = 0xFF;
constexpr std::int64_t kAlignment = 256;

std::string text_of(const Storage::Layout& layout) {
  return std::visit([](const auto& own) { return to_string(own); }, layout);
}

// Also marks the `length` - 1 positions that follow each marked one, `step` apart.
void extend(std::vector<bool>& marked, std::int64_t length, std::int64_t step) {
  if (length <= 1) return;
  const std::int64_t distance = std::abs(step);
  for (std::int64_t first = 0; first < distance; ++first) {
    std::int64_t left = 0;
    for (std::int64_t at = first; at < std::ssize(marked); at += distance, --left) {
      if (marked[at]) left = length;
      marked[at] = left > 0;
    }
  }
}

// Which positions of a span hold an element, in time linear in the span even if they overlap.
std::vector<bool> elements_of(const Storage::Layout& layout, std::int64_t span) {
  std::vector<bool> marked(span);
  marked[0] = true;
  if (const auto* vector = std::get_if<VectorLayout>(&layout)) {
    extend(marked, vector->n, vector->inc);
  } else {
    const auto& matrix = std::get<MatrixLayout>(layout);
    extend(marked, matrix.inner(), matrix.inc);
    extend(marked, matrix.outer(), matrix.ld);
  }
  std::visit([&](const auto& own) { extend(marked, own.batch_count, own.stride); }, layout);
  return marked;
}

}  // namespace

Storage::Storage(const Context& ctx, const Layout& layout, int element_bytes, Memory memory,
                 Guards guards)
    : ctx_(ctx),
      state_{.layout = layout,
             .element_bytes = element_bytes,
             .memory = memory,
             .guards = guards,
             .held = true} {
  const char* name = std::holds_alternative<VectorLayout>(layout) ? "vector batch" : "matrix batch";
  state_.span = std::visit(
      [&](const auto& own) { return Check{name}.layout("layout", own, element_bytes); }, layout);
  if (guards.pad < 0) refuse(name, "guards.pad is ", guards.pad, ", but must not be negative");
  const std::int64_t payload = state_.span * element_bytes;
  const __int128_t pad = __int128_t{guards.pad} * element_bytes;
  const __int128_t lead = (pad + kAlignment - 1) / kAlignment * kAlignment;
  const auto bytes = static_cast<std::int64_t>(lead + payload + pad);
  if (bytes != lead + payload + pad) {
    refuse(name, "the size of layout ", text_of(layout), " with guards.pad ", guards.pad,
           " overflows");
  }
  state_.allocation = allocate(ctx, bytes, 1, memory);
  char* const begin = static_cast<char*>(state_.allocation.get());
  state_.data = begin + lead;

  const auto fill = [&](char* from, char* to) {
    if (memory == Memory::pinned) return std::fill(from, to, static_cast<char>(kGuardByte));
    ctx.fill_bytes(from, kGuardByte, to - from);
  };
  fill(begin, state_.data);
  fill(guards.gaps ? state_.data : state_.data + payload, begin + bytes);
  ctx.synchronize();
}

Storage::Storage(Storage&& other) noexcept
    : ctx_(other.ctx_),  // NOLINT(performance-move-constructor-init): `other` stays usable.
      state_(other.release()) {}

Storage& Storage::operator=(Storage&& other) noexcept {
  ctx_ = other.ctx_;
  state_ = other.release();
  return *this;
}

Storage::State Storage::release() noexcept {
  const bool is_vector = std::holds_alternative<VectorLayout>(state_.layout);
  return std::exchange(state_, {is_vector ? Layout{VectorLayout{.batch_count = 0}}
                                          : Layout{MatrixLayout{.batch_count = 0}}});
}

void Storage::assign(const char* routine, const Storage& source, std::optional<Stream> stream) {
  if (source.layout() != layout()) {
    refuse(routine, "source has the layout ", text_of(source.layout()), ", but the destination ",
           text_of(layout()));
  }
  const std::size_t bytes = state_.span * state_.element_bytes;
  if (bytes == 0 || &source == this) return;
  const Context& copier = ctx_.backend() == Backend::gpu ? ctx_ : source.ctx_;
  if (stream && copier.backend() == Backend::gpu) {
    const DeviceScope scope{copier.device()};
    return driver().copy(data(), source.data(), bytes, *stream);
  }
  source.ctx_.synchronize();
  copier.copy_bytes(data(), source.data(), bytes);
  copier.synchronize();
}

std::optional<GuardDamage> Storage::check_guards() const {
  const std::int64_t span = state_.span;
  const std::int64_t pad = state_.guards.pad;
  const int size = state_.element_bytes;
  const auto find = [&](GuardDamage::Side side, std::int64_t first, std::int64_t count,
                        const std::vector<bool>& skipped) -> std::optional<GuardDamage> {
    std::vector<unsigned char> bytes(count * size);
    ctx_.copy_bytes(bytes.data(), state_.data + first * size, bytes.size());
    ctx_.synchronize();
    for (std::int64_t at = 0; at < std::ssize(bytes); ++at) {
      if (bytes[at] != kGuardByte && (skipped.empty() || !skipped[at / size])) {
        return GuardDamage{side, first + at / size};
      }
    }
    return std::nullopt;
  };
  ctx_.synchronize();
  auto damage = find(GuardDamage::Side::before, -pad, pad, {});
  if (!damage && state_.guards.gaps && span > 0) {
    damage = find(GuardDamage::Side::gap, 0, span, elements_of(layout(), span));
  }
  return damage ? damage : find(GuardDamage::Side::after, span, pad, {});
}

}  // namespace gbio::detail
