#include "host/polish/store.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace gbio::detail::polish {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kBlockBytes = 64 << 20;
constexpr std::size_t kWriteBytes = 1 << 20;

}  // namespace

char* Bytes::resize(std::size_t size) {
  if (size <= capacity_) return data();
  data_.reset();
  capacity_ = 0;
  // The spare room costs nothing until it is touched.
  const std::size_t capacity = (size + size / 4 + kHugePage) / kHugePage * kHugePage;
  data_.reset(static_cast<char*>(std::aligned_alloc(kHugePage, capacity)));
  if (!data_) throw std::bad_alloc{};
  madvise(data(), size / kHugePage * kHugePage, MADV_HUGEPAGE);
  capacity_ = capacity;
  return data();
}

void Place::read(std::int64_t begin, std::span<char> to) const {
  if (file_ != nullptr) return file_->read(at_ + begin, to);
  std::copy_n(reinterpret_cast<const char*>(at_) + begin, to.size(), to.data());
}

const io::File* Store::open(const std::string& path, const std::string& name) {
  return sources_.emplace_back(io::File::open_regular(path, name)).get();
}

Place Store::keep(std::string_view text) {
  if (text.size() > unused_.size() && text.size() <= memory_left_) {
    const std::size_t size = std::clamp(kBlockBytes, text.size(), memory_left_);
    unused_ = {blocks_.emplace_back().resize(size), size};
    memory_left_ -= size;
  }
  if (text.size() <= unused_.size()) {
    const Place place{unused_.data()};
    std::copy(text.begin(), text.end(), unused_.data());
    unused_ = unused_.subspan(text.size());
    return place;
  }
  if (!spool_) spool_ = io::File::temporary();
  const Place place{*spool_, spool_->size() + std::ssize(unwritten_)};
  if (unwritten_.size() + text.size() <= kWriteBytes) {
    unwritten_ += text;
  } else {
    flush();
    spool_->append(text);
  }
  return place;
}

void Store::flush() {
  if (spool_) spool_->append(unwritten_);
  unwritten_.clear();
}

}  // namespace gbio::detail::polish
