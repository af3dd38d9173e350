// Where the bases and qualities of a job stay until a part of the draft needs them.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/file.hpp"

namespace gbio::detail::polish {

// Uninitialised bytes in huge pages, where the system grants them: they fault in much faster.
class Bytes {
 public:
  // Discards the contents.
  char* resize(std::size_t size);
  char* data() const { return data_.get(); }

 private:
  std::unique_ptr<char, void (*)(void*)> data_{nullptr, std::free};
  std::size_t capacity_ = 0;
};

// Text in memory or in a file.
class Place {
 public:
  Place() = default;
  explicit Place(const char* memory) : at_(reinterpret_cast<std::intptr_t>(memory)) {}
  Place(const io::File& file, std::int64_t offset) : file_(&file), at_(offset) {}

  bool operator==(const Place&) const = default;

  // Fills `to` from byte `begin` on.
  void read(std::int64_t begin, std::span<char> to) const;

 private:
  const io::File* file_ = nullptr;
  std::int64_t at_ = 0;
};

struct Sequence {
  Place bases, qualities;
  std::int32_t length = 0;
  bool has_qualities = false;
  bool has_uracil = false;
  bool is_packed = false;  // Whether `bases` has four to a byte.

  // Fills `to` from base `begin` on, in upper case.
  void read_bases(std::int64_t begin, std::span<char> to) const;
};

// Case aside. Any store that holds them must be flushed.
bool have_same_bases(const Sequence& a, const Sequence& b);

// Keeps the text that cannot be read again from its source: in memory up to a limit, and beyond
// that in a temporary file. It also keeps the sources open.
class Store {
 public:
  explicit Store(std::size_t memory_limit) : memory_left_(memory_limit) {}

  // Null unless `path` is a regular file, and few are open yet.
  const io::File* open(const std::string& path, const std::string& name);
  // Lets so many threads get fresh memory ready, which takes longer than filling it.
  void use_threads(int threads) { threads_ = threads; }
  Place keep(std::string_view text);
  // Packs them if it can.
  void keep_bases(std::string_view bases, Sequence& sequence);
  // Must come between a `keep` and the first read of its text.
  void flush();

  std::int64_t spooled_bytes() const { return spool_ ? spool_->size() : 0; }

 private:
  std::size_t memory_left_;
  int threads_ = 1;
  std::vector<Bytes> blocks_;
  std::span<char> unused_;  // Of the last block.
  std::vector<std::unique_ptr<io::File>> sources_;
  std::unique_ptr<io::File> spool_;
  std::string unwritten_;
};

}  // namespace gbio::detail::polish
