#include "tests/matmul/matrices.hpp"

#include <algorithm>
#include <array>

#include "host/runtime/operands.hpp"

namespace gbio::test {
namespace {

constexpr std::int64_t kGuardBytes = 256;
constexpr char kNanByte = -1;

}  // namespace

int draw(Random& random, int lowest, int highest) {
  return lowest + static_cast<int>(random() % (highest - lowest + 1));
}

Exact Number::rounded(Exact value) const {
  std::complex<double> storage;
  write(value, &storage);
  return read(&storage);
}

Exact Number::draw(Random& random, bool integer) const {
  const auto part = [&]() -> long double {
    return integer ? test::draw(random, -3, 3) : static_cast<std::int64_t>(random()) * 0x1p-63L;
  };
  return rounded({part(), is_complex ? part() : 0});
}

long double Number::bound(std::int64_t terms, bool on_tensor_cores) const {
  const long double sum = (terms + (is_complex ? 4 : 2)) * roundoff * (on_tensor_cores ? 2 : 1);
  return (is_complex ? 3 : 1) * sum / (1 - sum);
}

MatrixLayout draw_layout(Random& random, std::int64_t rows, std::int64_t cols,
                         std::int64_t batch_count, Spacing spacing, bool is_input) {
  const Order order = draw(random, 0, 1) == 0 ? Order::row_major : Order::column_major;
  MatrixLayout layout = MatrixLayout::packed(rows, cols, order, batch_count);
  if (spacing == Spacing::packed) return layout;
  if (spacing == Spacing::interleaved) {
    return is_input && draw(random, 0, 3) == 0
               ? layout
               : MatrixLayout::interleaved(rows, cols, order, batch_count);
  }
  const auto pad = [&](std::int64_t length) {
    return spacing == Spacing::ragged ? length + draw(random, 0, 3) : (length + 7) / 8 * 8;
  };
  layout.ld = pad(layout.ld);
  layout.stride = pad(layout.ld * layout.outer());
  const int kind = draw(random, 0, 7);
  if (kind == 0) layout.stride = -layout.stride;
  if (kind == 1 && is_input) layout.stride = 0;
  if (kind == 2) {
    layout.stride = layout.ld;
    layout.ld *= batch_count;
  }
  return layout;
}

Matrices::Matrices(const Context& ctx, const Number& number, const MatrixLayout& layout, int shift)
    : number_(number),
      layout_(layout),
      lead_(kGuardBytes + shift * number.alignment),
      host_(lead_ + layout.span() * number.bytes + kGuardBytes, kNanByte),
      device_(ctx, std::ssize(host_)) {}

void Matrices::for_each(const std::function<void(Index)>& body) const {
  for (std::int64_t entry = 0; entry < layout_.batch_count; ++entry) {
    for (std::int64_t row = 0; row < layout_.rows; ++row) {
      for (std::int64_t col = 0; col < layout_.cols; ++col) body({entry, row, col});
    }
  }
}

std::int64_t Matrices::byte_of(Index at) const {
  return lead_ + layout_.offset(at.entry, at.row, at.col) * number_.bytes;
}

void Matrices::set(Index at, Exact value) { number_.write(value, &host_[byte_of(at)]); }

Exact Matrices::get(Index at, Op op) const {
  if (op != Op::none) std::swap(at.row, at.col);
  const Exact value = number_.read(&host_[byte_of(at)]);
  return op == Op::conjugate_transpose ? std::conj(value) : value;
}

bool Matrices::differs_only_in(const std::vector<char>& before,
                               const std::function<bool(Index)>& may_change) const {
  std::vector<char> rest = host_;
  for_each([&](Index at) {
    if (may_change(at)) std::copy_n(&before[byte_of(at)], number_.bytes, &rest[byte_of(at)]);
  });
  return rest == before;
}

void Matrices::upload() {
  device_.context().copy_bytes(device_.data(), host_.data(), host_.size());
  device_.context().synchronize();
}

Factors::Factors(const Context& ctx, const Number& number, std::int64_t batch_count, Random& random,
                 bool from_host)
    : kind_(from_host ? 0 : draw(random, 0, 2)),
      values_(ctx, number, {1, 1, 1, Order::row_major, 2, batch_count}) {
  // Powers of two, so that they also divide exactly.
  const std::array<Exact, 6> choices{-0.0L, 1, 1, -1, 2, number.is_complex ? Exact{0, 2} : -0.5L};
  values_.for_each([&](Index at) { values_.set(at, choices[draw(random, 0, 5)]); });
  values_.upload();
}

std::string describe(const MatrixLayout& layout) { return detail::to_string(layout); }

}  // namespace gbio::test
