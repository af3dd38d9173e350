// Brings together the records that have one key, for more of them than memory holds.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/file.hpp"

namespace gbio::io {

// Records are sorted in runs of a few megabytes, which wait in temporary files unless there is only
// one. Merging reads only the keys, so that other threads can fetch the records. Keys come in
// natural order, with 9 before 10, and the records of a key in the order in which they were added.
class KeySorter {
 public:
  // Records that are not yet sorted.
  class Pile {
   public:
    // The record is the parts, one after another. The key has no zero byte.
    void add(std::string_view key, std::initializer_list<std::string_view> parts);

   private:
    friend KeySorter;
    struct Entry {
      std::size_t key, record, end;  // Places in `bytes_`.
    };
    std::string bytes_;
    std::vector<Entry> entries_;
  };

  // Some consecutive keys, whose records are yet to be fetched.
  class Slice {
   public:
    const std::vector<std::string>& keys() const { return keys_; }
    // For each key, its records in one or more pieces of `bytes`.
    std::vector<std::vector<std::span<char>>> fetch(std::unique_ptr<char[]>& bytes,
                                                    int threads) const;

   private:
    friend KeySorter;
    struct Piece {
      std::int32_t key, run;
      std::int64_t offset, size;
    };
    const KeySorter* sorter_ = nullptr;
    std::vector<std::string> keys_;
    std::vector<Piece> pieces_;
  };

  // Calls add_some(pile), on one thread at a time, until it returns false.
  KeySorter(int threads, const std::function<bool(Pile&)>& add_some);

  // The next keys, whose records have about so many bytes. There are none at the end.
  Slice next(std::int64_t bytes);

 private:
  // Its records in order, and after them each key with the size of its records.
  struct Run {
    const File* file = nullptr;
    std::string held = {};  // If there is no file.
    std::int64_t next_record = 0, next_key = 0, end = 0;

    // The key whose records begin at `next_record`.
    std::string key = {};
    std::int64_t size = 0;
    std::string keys_ahead = {};
    std::size_t keys_taken = 0;

    void read(std::int64_t offset, std::span<char> to) const;
    // Moves on to the next key, if there is one.
    bool advance();
  };

  static Run sort(Pile& pile, File* file);
  bool is_later(std::int32_t run, std::int32_t other) const;

  std::vector<std::unique_ptr<File>> files_;
  std::vector<Run> runs_;
  std::vector<std::int32_t> heap_;  // Of the runs that have a key left.
};

}  // namespace gbio::io
