// Large arrays of host memory. Faulting them in by small pages takes longer than filling them.
#pragma once

#include <cstddef>
#include <vector>

namespace gbio::detail {

constexpr std::size_t kSmallPage = 4 << 10;
constexpr std::size_t kHugePage = 2 << 20;

// Advice that the system may ignore.
void prefer_huge_pages(void* data, std::size_t bytes);
// It overwrites some of the bytes.
void fault_in(void* data, std::size_t bytes, int threads);

template <class T>
std::vector<T> large_vector(std::size_t size, int threads) {
  std::vector<T> values;
  values.reserve(size);
  prefer_huge_pages(values.data(), size * sizeof(T));
  fault_in(values.data(), size * sizeof(T), threads);
  values.resize(size);
  return values;
}

}  // namespace gbio::detail
