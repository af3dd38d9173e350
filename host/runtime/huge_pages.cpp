#include "host/runtime/huge_pages.hpp"

#include <sys/mman.h>

#include <memory>
#include <span>

#include "host/runtime/parallel.hpp"

namespace gbio::detail {
namespace {

std::span<char> whole_pages(void* data, std::size_t bytes) {
  if (std::align(kHugePage, kHugePage, data, bytes) == nullptr) return {};
  return {static_cast<char*>(data), bytes / kHugePage * kHugePage};
}

}  // namespace

void prefer_huge_pages(void* data, std::size_t bytes) {
  const std::span pages = whole_pages(data, bytes);
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

void fault_in(void* data, std::size_t bytes, int threads) {
  const std::span pages = whole_pages(data, bytes);
  parallel_for(threads, pages.size() / kHugePage, [&](int, std::int64_t page) {
    for (std::size_t at = 0; at < kHugePage; at += kSmallPage) pages[page * kHugePage + at] = 0;
  });
}

}  // namespace gbio::detail
