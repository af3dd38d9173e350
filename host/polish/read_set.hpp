// All the reads of a job that maps them. They are read once, by a thread of their own, while the
// first round already builds its index and maps.
#pragma once

#include <condition_variable>
#include <exception>
#include <thread>

#include "host/polish/inputs.hpp"

namespace gbio::detail::polish {

struct StoredRead {
  std::string name;
  Sequence text;
  bool has_blank_qualities = false;
};

struct ReadBatch {
  std::int64_t first = 0;  // The number of its first read.
  std::int64_t bases = 0;
  std::vector<StoredRead> reads = {};
};

class ReadSet {
 public:
  // The processes of a job may share a machine, so each keeps a part of the text in memory.
  ReadSet(const Inputs& inputs, const Budget& budget, int threads, int processes);
  ~ReadSet();

  // Waits for the batch. Null after the last, or else throws what ended the scan.
  const ReadBatch* batch(std::size_t index);
  // What a batch has at most, but for its last read.
  std::int64_t batch_bases() const { return batch_bases_; }

  // These are for after the last batch.
  std::int64_t spooled_bytes() const { return store_.spooled_bytes(); }
  std::int64_t scan_bytes() const { return scan_bytes_; }
  std::optional<std::string> warning() const { return endings_.text(); }

 private:
  void scan(const Inputs& inputs, const Budget& budget, int threads);
  void publish(ReadBatch& batch);

  const std::int64_t batch_bases_;
  Store store_;
  io::InputWarnings endings_;
  std::int64_t scan_bytes_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  std::mutex mutex_;  // Guards the members below.
  std::condition_variable changed_;
  std::deque<ReadBatch> batches_;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::jthread scanner_;
};

// The mapper's preset for reads like the first of this batch, or nothing if they are short reads.
std::optional<std::string> choose_preset(const ReadBatch& first);

}  // namespace gbio::detail::polish
