// Where an overlap's alignment enters and leaves each window.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "gbio/align.hpp"
#include "host/io/overlaps.hpp"

namespace gbio::detail::polish {

// From the first to the last pair of bases in one window. Read positions count from the start of
// the overlap on the target's strand, and target positions from the start of the target.
struct Segment {
  std::int32_t read_begin, read_end;
  std::int32_t target_begin, target_end;
};

// Turns the runs of one overlap, taken in order, into segments.
class SegmentCutter {
 public:
  SegmentCutter(std::int32_t target_begin, int window_length, std::vector<Segment>& segments)
      : target_begin_(target_begin), window_length_(window_length), segments_(segments) {
    segments_.clear();
  }

  void add(io::PairedRun run) {
    for (run.target += target_begin_; run.length > 0;) {
      if (run.target >= window_end_) {
        window_end_ = (std::int64_t{run.target} / window_length_ + 1) * window_length_;
        segments_.push_back({run.read, 0, run.target, 0});
      }
      const auto step =
          static_cast<int>(std::min<std::int64_t>(run.length, window_end_ - run.target));
      segments_.back().read_end = run.read += step;
      segments_.back().target_end = run.target += step;
      run.length -= step;
    }
  }

  // Adds all runs of a path from `edit_paths`.
  void add(int read_length, int target_length, const std::uint32_t* path) {
    const std::uint32_t* const deleted = path + edit_mask_words(read_length);
    const auto rest_of_word = [](const std::uint32_t* mask, int at) {
      return mask[at / 32] >> at % 32;
    };
    for (int read = 0, target = 0; read < read_length && target < target_length;) {
      const std::uint32_t insertions = rest_of_word(path, read);
      const std::uint32_t deletions = rest_of_word(deleted, target);
      const int length = std::min({std::countr_zero(insertions | deletions), 32 - read % 32,
                                   32 - target % 32, read_length - read});
      add({read, target, length});
      read += length + static_cast<int>(std::uint64_t{insertions} >> length & 1);
      target += length + static_cast<int>(std::uint64_t{deletions} >> length & 1);
    }
  }

 private:
  std::int32_t target_begin_;
  int window_length_;
  std::vector<Segment>& segments_;
  std::int64_t window_end_ = 0;
};

}  // namespace gbio::detail::polish
