// Several files of sequences as one.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "host/io/sequences.hpp"

namespace gbio::io {

// Opens inputs in order. With several threads, the next few are decompressed before their turn.
class InputQueue {
 public:
  // The memory that each of `threads` may hold, unless the caller has less.
  static constexpr std::int64_t kBytesPerThread = 64 << 20;

  // Messages call each path by its entry in `names`, if that is not empty.
  InputQueue(std::vector<std::string> paths, std::vector<std::string> names, int threads,
             std::int64_t bytes_per_thread = kBytesPerThread);

  // Nothing after the last.
  std::optional<Input> next();

 private:
  Input open_next(int threads);

  std::vector<std::string> paths_, names_;
  int threads_;
  std::int64_t bytes_per_thread_;
  std::size_t opened_ = 0;
  std::deque<Input> waiting_;
};

// The records of files and folders, in order. Its members are as those of SequenceReader.
class SequenceFiles {
 public:
  explicit SequenceFiles(const std::vector<std::string>& paths, int threads = 1,
                         std::string reference = "", std::size_t most_bases = INT32_MAX);

  bool next(Record& record);
  [[noreturn]] void fail(std::string_view problem) const { reader_->fail(problem); }

  // With the folders expanded.
  const std::vector<std::string>& paths() const { return paths_; }
  // Once `next` has returned false.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::vector<std::string> warnings_;
  std::vector<std::string> paths_;
  InputQueue inputs_;
  std::string reference_;
  std::size_t most_bases_;
  std::optional<SequenceReader> reader_;
  InputWarnings endings_;
};

}  // namespace gbio::io
