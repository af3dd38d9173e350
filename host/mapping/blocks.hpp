// Reads and targets from files, in blocks that a mapper takes whole.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gbio/map.hpp"
#include "host/io/scan.hpp"

namespace gbio::detail::mapping {

struct InputFiles {
  std::vector<std::string> paths;
  std::vector<std::string> names;  // For messages. It may be empty.
  std::string reference;           // Of a CRAM file.
};

using SharedFile = std::shared_ptr<const io::File>;
using VisitRecord = std::function<void(const io::ScannedRecord&, const SharedFile&)>;

// Visits the records of all files in order, and returns any warning.
std::optional<std::string> scan_files(const InputFiles& files, int threads,
                                      const VisitRecord& visit);

// Uninitialised memory that only grows.
class TextBuffer {
 public:
  char* room_for(std::int64_t bytes);

 private:
  std::unique_ptr<char[]> bytes_;
  std::int64_t size_ = 0;
};

// Bases that a plain file has in one piece stay there until they are needed, so that one thread can
// cut blocks as fast as many can parse and fetch.
class SequenceBlock {
 public:
  void add(const io::ScannedRecord& record, const SharedFile& file);
  // What that adds to `bytes`.
  static std::int64_t bytes_of(const io::ScannedRecord& record) {
    return std::ssize(record.name) + record.length + kBytesPerRecord;
  }

  bool empty() const { return entries_.empty(); }
  std::int64_t bases() const { return bases_; }
  // Before `fetch`.
  std::int64_t held_bytes() const { return held_bytes_; }
  // With the bases that it has yet to fetch.
  std::int64_t bytes() const { return held_bytes_ + unfetched_; }

  // The views are valid while the block lives and `buffer` is not used again.
  std::vector<NamedSequence> fetch(TextBuffer& buffer, int threads) const;

 private:
  static constexpr std::int64_t kBytesPerRecord = 256;  // Here, in a mapper and in its results.

  struct Entry {
    NamedSequence held;
    const io::File* file;  // If not null, it has the bases at `offset`.
    std::int64_t offset, length;
  };

  std::string_view hold(std::string_view text);

  std::vector<Entry> entries_;
  std::vector<std::vector<char>> texts_;  // None grows beyond its capacity.
  std::vector<SharedFile> files_;
  std::int64_t bases_ = 0;
  std::int64_t unfetched_ = 0;
  std::int64_t held_bytes_ = 0;
};

}  // namespace gbio::detail::mapping
