#include "benchmarks/support/shape.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "host/runtime/message.hpp"

namespace gbio::bench {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw InvalidArgument(detail::concat(parts...));
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::int64_t parse_number(const std::string& field, const std::string& text) {
  static const std::map<std::string_view, std::int64_t> kFactors{
      {"", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}};
  const char* const end = text.data() + text.size();
  std::int64_t value = 0;
  const auto [suffix, error] = std::from_chars(text.data(), end, value);
  const auto factor = kFactors.find({suffix, end});
  if (error != std::errc{} || factor == kFactors.end() ||
      __builtin_mul_overflow(value, factor->second, &value)) {
    refuse(field, " is '", text, "', but must be a number such as 150 or 16M");
  }
  return value;
}

}  // namespace

Shape::Shape(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  routine_ = parts.front();
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    const std::vector<std::string> halves = split(*part, ':');
    if (halves.size() != 2) refuse("'", *part, "' is not of the form field:value");
    if (!fields_.emplace(halves[0], halves[1]).second) refuse(halves[0], " is given twice");
  }
}

const std::string& Shape::read(const std::string& field) const {
  if (!has(field)) refuse("the field ", field, " is missing");
  read_.insert(field);
  return fields_.at(field);
}

std::int64_t Shape::integer(const std::string& field, std::optional<std::int64_t> fallback) const {
  return fallback && !has(field) ? *fallback : parse_number(field, read(field));
}

std::vector<std::int64_t> Shape::sizes(const std::string& field, std::size_t count) const {
  std::vector<std::int64_t> sizes;
  for (const std::string& part : split(read(field), 'x')) {
    sizes.push_back(parse_number(field, part));
  }
  if (sizes.size() == 1) sizes.resize(count, sizes.front());
  if (sizes.size() != count || *std::min_element(sizes.begin(), sizes.end()) <= 0) {
    refuse(field, " is '", read(field), "', but must be ", count, " positive sizes joined by x");
  }
  return sizes;
}

std::string Shape::word(const std::string& field, const std::vector<std::string>& choices) const {
  if (!has(field)) return choices.front();
  const std::string& word = read(field);
  if (std::find(choices.begin(), choices.end(), word) != choices.end()) return word;
  std::string list;
  for (const std::string& choice : choices) list += " " + choice;
  refuse(field, " is '", word, "', but must be one of:", list);
}

void Shape::require_all_read() const {
  for (const auto& [field, value] : fields_) {
    if (read_.count(field) == 0) refuse(routine_, " has no field called ", field);
  }
}

}  // namespace gbio::bench
