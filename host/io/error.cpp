#include "host/io/error.hpp"

#include <bit>
#include <system_error>

namespace gbio::io {
namespace {

// The bytes of the character that `text` starts with, or 0 if it must not be shown.
std::size_t printable_bytes(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' && first <= '~' ? 1 : 0;
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  char32_t code = first & 0x7F >> size;
  for (const unsigned char byte : text.substr(1, size - 1)) {
    if (byte >> 6 != 2) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr char32_t kLeast[] = {0xA0, 0x800, 0x10000};  // Below A0 are more control codes.
  const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
  const bool reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return within(kLeast[size - 2], 0x10FFFF) && !within(0xD800, 0xDFFF) && !reorders ? size : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string shown;
  while (!text.empty()) {
    const std::size_t size = printable_bytes(text);
    const auto byte = static_cast<unsigned char>(text.front());
    shown += size > 0       ? std::string{text.substr(0, size)}
             : byte == '\t' ? std::string{"\\t"}
                            : std::string{'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    text.remove_prefix(size > 0 ? size : 1);
  }
  return shown;
}

std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : printable(path);
}

std::string quote(std::string_view text) {
  std::size_t end = 80;
  while (end < text.size() && end < 83 && (text[end] & 0xC0) == 0x80) ++end;  // Within a character.
  return '\'' + printable(text.substr(0, end)) + (text.size() > end ? "...'" : "'");
}

void fail_with_errno(const std::string& what, int code) {
  throw FileError(what + ": " + std::generic_category().message(code));
}

}  // namespace gbio::io
