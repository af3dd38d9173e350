// Transpose: its checks, its parameters, and the CPU back end.
#include "gbio/transpose.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "host/runtime/description.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"
#include "host/transpose/tiling.hpp"

namespace gbio {
namespace {

using detail::AnyMatrix;
using detail::transposition::TilePolicy;

constexpr const char* kName = "transpose";

std::string_view layout_and_alignment(const AnyMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  const std::uint64_t steps = layout.ld | (layout.batch_count > 1 ? layout.stride : 0);
  const std::uint64_t bytes =
      reinterpret_cast<std::uintptr_t>(matrix.data) | steps * matrix.element_bytes;
  const std::string_view plain = detail::layout_class(layout);
  if (bytes % detail::transposition::kChunkBytes != 0 || layout.inc != 1) return plain;
  return plain == "packed"   ? "packed_aligned"
         : plain == "padded" ? "padded_aligned"
                             : "interleaved_aligned";
}

// Squares keep both sides in the cache. A thread takes enough of them to be worth starting.
template <int kBytes>
void transpose_on_host(int threads, const AnyMatrix& a, const AnyMatrix& b, bool conjugate) {
  constexpr std::int64_t kEdge = 32;
  constexpr std::int64_t kElementsPerTask = 1 << 16;
  const MatrixLayout from = a.layout.transposed();
  const MatrixLayout to = b.layout;
  const std::int64_t down = (to.rows + kEdge - 1) / kEdge;
  const std::int64_t across = (to.cols + kEdge - 1) / kEdge;
  const auto move_square = [=](std::int64_t square) {
    const std::int64_t entry = square / across / down;
    const std::int64_t top = square / across % down * kEdge;
    const std::int64_t left = square % across * kEdge;
    for (std::int64_t row = top; row < std::min(top + kEdge, to.rows); ++row) {
      for (std::int64_t col = left; col < std::min(left + kEdge, to.cols); ++col) {
        auto* target = static_cast<unsigned char*>(b.data) + to.offset(entry, row, col) * kBytes;
        std::memcpy(target, static_cast<char*>(a.data) + from.offset(entry, row, col) * kBytes,
                    kBytes);
        if (conjugate) target[kBytes - 1] ^= 0x80;  // The sign of the imaginary part.
      }
    }
  };
  const std::int64_t squares = to.batch_count * down * across;
  const std::int64_t share = kElementsPerTask / std::min(to.rows, kEdge) / std::min(to.cols, kEdge);
  detail::parallel_for(threads, (squares + share - 1) / share, [&](int, std::int64_t task) {
    for (std::int64_t i = task * share; i < std::min((task + 1) * share, squares); ++i) {
      move_square(i);
    }
  });
}

}  // namespace

void Transpose::validate() const {
  const detail::Check check = detail::Check{kName}.taking_interleaved();
  check.op("op", op_);
  if (op_ == Op::none) detail::refuse(kName, "op is none, but must be a kind of transpose");
  check.input("a", a_, !b_.layout.empty());
  check.output("b", b_);
  check.equal("b.rows", b_.layout.rows, "a.cols", a_.layout.cols);
  check.equal("b.cols", b_.layout.cols, "a.rows", a_.layout.rows);
  check.equal("b.batch_count", b_.layout.batch_count, "a.batch_count", a_.layout.batch_count);
  check.apart("b", b_, "a", a_);
}

void Transpose::describe(detail::Description& call) const {
  call.kernel(kName, 1)
      .add("bytes", b_.element_bytes)
      .add("orders", a_.layout.order == b_.layout.order ? "same" : "mixed")
      .add_bucket("lines", b_.layout.outer())
      .add_bucket("length", b_.layout.inner())
      .add_bucket("batch", b_.layout.batch_count)
      .add("a", layout_and_alignment(a_))
      .add("b", layout_and_alignment(b_))
      .add_exact(b_.layout.ld)
      .ignore_target();
}

// A tile that cuts unaligned lines of the output also loads a halo, which is many lines of the
// input if elements are narrow. So those get larger tiles, in which short lines stay whole.
Params Transpose::default_params(const DeviceInfo&) const {
  constexpr int kLongestWhole = 512;
  const int bytes = b_.element_bytes;
  const int line_bytes = bytes == 1 ? 128 : 256;
  if (bytes > 2 || b_.layout.ld % (detail::transposition::kSectorBytes / bytes) == 0) {
    return detail::to_params(TilePolicy{256, 16384, line_bytes});
  }
  const bool is_short = b_.layout.inner() <= kLongestWhole / bytes;
  return detail::to_params(TilePolicy{256, 32768, is_short ? kLongestWhole : line_bytes});
}

std::vector<Params> Transpose::variants(const DeviceInfo&) const {
  std::vector<TilePolicy> all;
  const bool large = std::min(b_.layout.rows, b_.layout.cols) > 256;
  for (const int threads : {128, 256, 512}) {
    for (const int tile_bytes : {8192, 16384, 32768}) {
      if (tile_bytes / threads < 32 || tile_bytes / threads > 128) continue;
      for (const int line_bytes : {128, 256, 512}) {
        if (large || line_bytes == 256) all.push_back({threads, tile_bytes, line_bytes});
      }
    }
  }
  return detail::to_params(all);
}

void Transpose::plan(const Params& params, Plan& plan) const {
  using namespace detail::transposition;
  if (!b_.layout.empty() && (a_.layout.inc != 1 || b_.layout.inc != 1)) {
    return plan_interleaved(a_, b_, conjugates(), plan);
  }
  plan_tiles(a_, b_, conjugates(), detail::from_params<TilePolicy>(params), plan);
}

void Transpose::run_cpu(const Context& ctx) const {
  if (b_.layout.empty()) return;
  constexpr std::array kBySize{transpose_on_host<1>, transpose_on_host<2>, transpose_on_host<4>,
                               transpose_on_host<8>, transpose_on_host<16>};
  kBySize.at(std::countr_zero(static_cast<unsigned>(b_.element_bytes)))(ctx.device().threads(), a_,
                                                                        b_, conjugates());
}

}  // namespace gbio
