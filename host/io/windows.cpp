#include "host/io/windows.hpp"

#include <charconv>

#include "host/io/error.hpp"

namespace gbio::io {
namespace {

std::string_view window_name(std::string_view name) { return name.substr(0, name.rfind('/')); }

}  // namespace

void Window::add(std::string_view bases, std::string_view qualities, PoaSpan span) {
  text_.insert(text_.end(), bases.begin(), bases.end());
  text_.insert(text_.end(), qualities.begin(), qualities.end());
  entries_.push_back({bases.size(), !qualities.empty(), span});
}

PoaWindow Window::view() const {
  PoaWindow window;
  window.reserve(entries_.size());
  const char* at = text_.data();
  for (const Entry& entry : entries_) {
    const std::size_t qualities = entry.has_qualities ? entry.length : 0;
    window.push_back({{at, entry.length}, {at + entry.length, qualities}, entry.span});
    at += entry.length + qualities;
  }
  return window;
}

PoaSpan WindowReader::parse_span(std::size_t backbone_length) const {
  constexpr std::string_view kKey = "span=";
  const std::string_view comment = record_.comment;
  std::size_t at = comment.find(kKey);
  while (at != comment.npos && at > 0 && comment[at - 1] > ' ') at = comment.find(kKey, at + 1);
  if (at == comment.npos) return {};

  const std::string_view word = comment.substr(at, comment.find_first_of(" \t", at) - at);
  const char* const last = word.data() + word.size();
  PoaSpan span;
  auto parsed = std::from_chars(word.data() + kKey.size(), last, span.begin);
  const bool has_dash = parsed.ec == std::errc{} && parsed.ptr != last && *parsed.ptr == '-';
  if (has_dash) parsed = std::from_chars(parsed.ptr + 1, last, span.end);
  if (!has_dash || parsed.ec != std::errc{} || parsed.ptr != last) {
    records_.fail(quote(word) + " is not of the form span=BEGIN-END");
  }
  if (span.begin < 0 || span.begin >= span.end ||
      static_cast<std::size_t>(span.end) > backbone_length) {
    records_.fail(quote(word) + " is not a non-empty part of the backbone, which has " +
                  std::to_string(backbone_length) + " bases");
  }
  return span;
}

std::optional<Window> WindowReader::next() {
  if (!pending_ && !records_.next(record_)) return std::nullopt;
  Window window{std::string{window_name(record_.name)}};
  window.reserve(last_bytes_ + last_bytes_ / 8);
  const std::size_t backbone_length = record_.bases.size();
  if (backbone_length == 0) records_.fail("the backbone, a window's first record, is empty");
  do {
    window.add(record_.bases, record_.qualities, parse_span(backbone_length));
    pending_ = records_.next(record_);
  } while (pending_ && window_name(record_.name) == window.name());
  last_bytes_ = window.bytes();
  return window;
}

std::vector<Window> read_windows(const std::string& path) {
  std::vector<Window> windows;
  WindowReader reader{path};
  while (auto window = reader.next()) windows.push_back(std::move(*window));
  return windows;
}

std::vector<PoaWindow> views(const std::vector<Window>& windows) {
  std::vector<PoaWindow> all;
  all.reserve(windows.size());
  for (const Window& window : windows) all.push_back(window.view());
  return all;
}

void append_text(std::string& text, const Window& window) {
  int index = 0;
  for (const PoaSequence& sequence : window.view()) {
    text.append(sequence.qualities.empty() ? ">" : "@").append(window.name());
    text.append("/").append(std::to_string(index++));
    if (sequence.span.end > 0) {
      text.append(" span=").append(std::to_string(sequence.span.begin));
      text.append("-").append(std::to_string(sequence.span.end));
    }
    text.append("\n").append(sequence.bases).append("\n");
    if (!sequence.qualities.empty()) text.append("+\n").append(sequence.qualities).append("\n");
  }
}

}  // namespace gbio::io
