#include "host/io/lines.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "host/io/kinds.hpp"

namespace gbio::io {
namespace {

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

std::string_view trim(std::string_view line) {
  // Files that were joined have a mark at the start of each.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  while (!line.empty() && is_space(line.back())) line.remove_suffix(1);
  while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
  return line;
}

}  // namespace

// Appends to the unread bytes, which may move. Returns false at the end of the input.
bool LineReader::fill() {
  if (at_end_) return false;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ > buffer_.size() / 2) buffer_.resize(2 * buffer_.size());
  if (buffer_.size() < kUsualBytes && input_.offset() >= std::ssize(buffer_)) {
    buffer_.resize(kUsualBytes);
  }
  const std::size_t count = input_.read(buffer_.data() + end_, buffer_.size() - end_);
  end_ += count;
  at_end_ = count == 0;
  return !at_end_;
}

std::string_view LineReader::peek(std::size_t size) {
  while (end_ - begin_ < size && fill()) continue;
  return {buffer_.data() + begin_, std::min(size, end_ - begin_)};
}

void LineReader::require_whole() const {
  if (!input_.is_cut_between_blocks()) return;
  throw ReadError("the bgzip data is truncated: it stops short, and has no end-of-file block");
}

std::optional<std::string> LineReader::warning() const {
  if (!unterminated_) return input_.warning();
  return input_.name() + " ends in line " + std::to_string(number_) +
         " without a line break; is it truncated?";
}

void LineReader::refuse_next(const std::string& problem) {
  ++number_;
  throw ReadError(problem);
}

std::optional<std::string_view> LineReader::next_raw() {
  if (number_ == 0) {
    const std::string_view start = peek(1 << 12);
    if (const auto kind = foreign_kind(start)) throw ReadError("the file is " + std::string{*kind});
    if (start.find('\n') == start.npos && start.find('\r') != start.npos) terminator_ = '\r';
  }
  std::size_t length = 0;  // Of the unread bytes that hold no terminator.
  do {
    const std::string_view unread{buffer_.data() + begin_, end_ - begin_};
    length = std::min(unread.find(terminator_, length), unread.size());
    if (length > longest_) {
      refuse_next("the line is too long: the limit is " + std::to_string(longest_) + " bytes");
    }
    if (length < unread.size()) {
      begin_ += length + 1;
      return unread.substr(0, length);
    }
    // A crash or an unfinished download leaves gigabytes of zeros, which would all be one line.
    constexpr std::string_view kZeros{"\0\0\0\0", 4};
    if (unread.ends_with(kZeros)) refuse_next("it holds zero bytes; is the file damaged?");
  } while (fill());
  if (length == 0) return std::nullopt;
  unterminated_ = !trim({buffer_.data() + begin_, length}).empty();
  return std::string_view{buffer_.data() + std::exchange(begin_, end_), length};
}

std::optional<std::string_view> LineReader::next() {
  if (std::exchange(repeat_, false)) return line_;
  while (const auto raw = next_raw()) {
    ++number_;
    line_ = trim(*raw);
    if (!line_.empty()) return line_;
  }
  return std::nullopt;
}

}  // namespace gbio::io
