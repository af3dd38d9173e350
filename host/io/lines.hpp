// The lines of a text file, however it was saved.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "host/io/input.hpp"

namespace gbio::io {

// Lines end with LF, CRLF or, in a file without LF, CR. The last line needs no ending. Blank lines,
// byte order marks and white space at both ends of a line are left out.
class LineReader {
 public:
  // A line of more than `longest` bytes is an error, which comes before the rest of it is read.
  explicit LineReader(Input input, std::size_t longest = std::size_t{1} << 30)
      : input_(std::move(input)), longest_(longest) {}

  // The next line, which is never empty and is valid until the next call; nothing at the end.
  // Throws ReadError.
  std::optional<std::string_view> next();
  // Makes `next` return the same line once more.
  void put_back() { repeat_ = true; }

  // The next `size` bytes as they are, or fewer at the end; valid until the next call.
  std::string_view peek(std::size_t size);

  // For formats whose last record does not show whether it is complete: throws ReadError if the
  // input has ended, and its compression shows that it was cut.
  void require_whole() const;

  // For formats with optional columns, among which a cut leaves no other trace: the input's
  // warning, or that its last line has no line break.
  std::optional<std::string> warning() const;

  // Whether the last line returned ends with the input, and not with a line break.
  bool is_unterminated() const { return unterminated_; }
  // The last line returned.
  std::string_view line() const { return line_; }
  // The number of the last line returned, counted from 1.
  std::int64_t number() const { return number_; }
  // Where that line begins in the input.
  std::int64_t offset() const { return input_.offset() - (buffer_.data() + end_ - line_.data()); }
  const Input& input() const { return input_; }
  Input& input() { return input_; }

 private:
  // The buffer starts small, which is quicker for a small file.
  static constexpr std::size_t kFirstBytes = 1 << 14;
  static constexpr std::size_t kUsualBytes = 1 << 18;

  bool fill();
  std::optional<std::string_view> next_raw();
  [[noreturn]] void refuse_next(const std::string& problem);

  Input input_;
  std::size_t longest_;
  std::vector<char> buffer_ = std::vector<char>(kFirstBytes);
  std::size_t begin_ = 0;  // The unread bytes are buffer_[begin_, end_).
  std::size_t end_ = 0;
  bool at_end_ = false;
  char terminator_ = '\n';
  std::string_view line_;
  bool repeat_ = false;
  bool unterminated_ = false;
  std::int64_t number_ = 0;
};

}  // namespace gbio::io
