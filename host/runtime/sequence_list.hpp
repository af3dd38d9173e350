// A batch of sequences that owns its text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gbio/sequences.hpp"

namespace gbio::detail {

class SequenceList {
 public:
  void add(std::string_view letters) {
    ranges_.push_back({std::ssize(text_), std::ssize(letters)});
    text_ += letters;
  }

  std::int64_t size() const { return std::ssize(ranges_); }
  std::string_view operator[](std::int64_t index) const {
    return std::string_view{text_}.substr(ranges_[index].offset, ranges_[index].length);
  }
  SequenceBatch batch() const { return {text_, ranges_}; }

 private:
  std::string text_;
  std::vector<TextRange> ranges_;
};

}  // namespace gbio::detail
