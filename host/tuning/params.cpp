#include "gbio/params.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "host/runtime/message.hpp"

namespace gbio {

Params& Params::set(std::string_view name, std::int64_t value) {
  const auto entry = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& e) { return e.first == name; });
  if (entry == entries_.end()) {
    entries_.emplace_back(name, value);
  } else {
    entry->second = value;
  }
  return *this;
}

std::optional<std::int64_t> Params::find(std::string_view name) const {
  for (const auto& [own, value] : entries_) {
    if (own == name) return value;
  }
  return std::nullopt;
}

std::int64_t Params::at(std::string_view name) const {
  if (const auto value = find(name)) return *value;
  detail::refuse("Params", "{", text(), "} has no value called ", name);
}

std::string Params::text() const {
  std::string text;
  for (const auto& [name, value] : entries_) {
    text += (text.empty() ? "" : " ") + name + "=" + std::to_string(value);
  }
  return text;
}

bool operator==(const Params& a, const Params& b) {
  return std::is_permutation(a.entries_.begin(), a.entries_.end(), b.entries_.begin(),
                             b.entries_.end());
}

TuningKey::TuningKey(std::string_view kernel, int version) {
  text_.reserve(128);  // A key is made for every call, so it allocates once.
  text_ = kernel;
  add("version", version);
}

TuningKey& TuningKey::add(std::string_view field, std::string_view value) {
  const std::size_t end = text_.size();
  text_.append(field.size() + value.size() + 2, '=');
  text_[end] = ' ';
  field.copy(&text_[end + 1], field.size());
  value.copy(&text_[end + 2 + field.size()], value.size());
  return *this;
}

TuningKey& TuningKey::add(std::string_view field, std::int64_t value) {
  char digits[20];
  return add(field, {digits, std::to_chars(digits, std::end(digits), value).ptr});
}

TuningKey& TuningKey::add_bucket(std::string_view field, std::int64_t size) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 62;
  if (size <= 0) return add(field, 0);
  return add(field, std::bit_ceil(static_cast<std::uint64_t>(std::min(size, kLargest))));
}

const char* to_string(Origin origin) {
  switch (origin) {
    case Origin::call:
      return "per-call";
    case Origin::context_override:
      return "override";
    case Origin::tuning_path:
      return "tuning path";
    case Origin::user_cache:
      return "user cache";
    case Origin::built_in_device:
      return "built-in for the device";
    case Origin::built_in_architecture:
      return "built-in for the architecture";
    case Origin::generic_default:
      break;
  }
  return "default";
}

}  // namespace gbio
