// The substitution matrices that have names.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gbio::detail {

struct BuiltInMatrix {
  std::string_view name;
  std::string_view letters;
  const std::int8_t* triangle;  // Row after row, each up to the diagonal.
};

std::span<const BuiltInMatrix> built_in_matrices();

}  // namespace gbio::detail
