#include "host/polish/store.hpp"

#include <algorithm>
#include <array>
#include <new>

#include "host/io/bases.hpp"
#include "host/polish/packed_bases.hpp"
#include "host/runtime/huge_pages.hpp"

namespace gbio::detail::polish {
namespace {

constexpr std::size_t kBlockBytes = 64 << 20;
constexpr std::size_t kWriteBytes = 1 << 20;
constexpr std::size_t kUnpackedBytes = 16 << 10;

}  // namespace

char* Bytes::resize(std::size_t size) {
  if (size <= capacity_) return data();
  data_.reset();
  capacity_ = 0;
  // The spare room costs nothing until it is touched.
  const std::size_t capacity = (size + size / 4 + kHugePage) / kHugePage * kHugePage;
  data_.reset(static_cast<char*>(std::aligned_alloc(kHugePage, capacity)));
  if (!data_) throw std::bad_alloc{};
  prefer_huge_pages(data(), size);
  capacity_ = capacity;
  return data();
}

void Place::read(std::int64_t begin, std::span<char> to) const {
  if (file_ != nullptr) return file_->read(at_ + begin, to);
  std::copy_n(reinterpret_cast<const char*>(at_) + begin, to.size(), to.data());
}

void Sequence::read_bases(std::int64_t begin, std::span<char> to) const {
  if (!is_packed) {
    bases.read(begin, to);
    return io::to_upper_case(to);
  }
  std::array<char, kUnpackedBytes / kBasesPerByte> packed;
  std::array<char, kUnpackedBytes> unpacked;
  while (!to.empty()) {
    const std::size_t skipped = begin % kBasesPerByte;
    const std::size_t count = std::min(to.size(), unpacked.size() - skipped);
    const std::span bytes{packed.data(), (skipped + count - 1) / kBasesPerByte + 1};
    bases.read(begin / kBasesPerByte, bytes);
    unpack_bases(bytes, unpacked.data());
    std::copy_n(unpacked.data() + skipped, count, to.data());
    begin += static_cast<std::int64_t>(count);
    to = to.subspan(count);
  }
}

bool have_same_bases(const Sequence& a, const Sequence& b) {
  if (a.length != b.length) return false;
  if (a.bases == b.bases) return true;
  std::array<char, kUnpackedBytes> of_a;
  std::array<char, kUnpackedBytes> of_b;
  for (std::int64_t begin = 0; begin < a.length; begin += kUnpackedBytes) {
    const std::size_t size = std::min<std::size_t>(kUnpackedBytes, a.length - begin);
    a.read_bases(begin, {of_a.data(), size});
    b.read_bases(begin, {of_b.data(), size});
    if (!std::equal(of_a.begin(), of_a.begin() + size, of_b.begin())) return false;
  }
  return true;
}

const io::File* Store::open(const std::string& path, const std::string& name) {
  constexpr std::size_t kMostOpen = 128;  // A process may often have no more than 1,024.
  if (sources_.size() == kMostOpen) return nullptr;
  return sources_.emplace_back(io::File::open_regular(path, name)).get();
}

Place Store::keep(std::string_view text) {
  if (text.size() > unused_.size() && text.size() <= memory_left_) {
    const std::size_t size = std::clamp(kBlockBytes, text.size(), memory_left_);
    unused_ = {blocks_.emplace_back().resize(size), size};
    memory_left_ -= size;
    // A small job never touches most of its first block.
    if (blocks_.size() > 1 && threads_ > 1) fault_in(unused_.data(), size, threads_);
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

void Store::keep_bases(std::string_view bases, Sequence& sequence) {
  sequence.is_packed = can_pack(bases);
  sequence.bases = sequence.is_packed ? keep(pack_bases(bases)) : keep(bases);
}

void Store::flush() {
  if (spool_) spool_->append(unwritten_);
  unwritten_.clear();
}

}  // namespace gbio::detail::polish
