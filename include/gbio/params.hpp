/// @file
/// Launch parameters, and the keys under which they are kept.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gbio {

/// Named integers that choose a kernel variant and its launch shape. They affect speed alone.
class Params {
 public:
  using Entry = std::pair<std::string, std::int64_t>;

  Params() = default;
  Params(std::initializer_list<Entry> entries) : entries_(entries) {}

  /// Adds or replaces one value.
  Params& set(std::string_view name, std::int64_t value);
  /// The value of `name`, if there is one.
  std::optional<std::int64_t> find(std::string_view name) const;
  /// @throws InvalidArgument if there is no value called `name`.
  std::int64_t at(std::string_view name) const;

  const std::vector<Entry>& entries() const { return entries_; }
  /// As in `threads=256 unroll=4`.
  std::string text() const;

  /// Equal names with equal values, in any order.
  friend bool operator==(const Params& a, const Params& b);
  friend bool operator!=(const Params& a, const Params& b) { return !(a == b); }

 private:
  std::vector<Entry> entries_;
};

/// Names a class of calls that are fastest with the same parameters, on any one device.
///
/// Names and values must not hold white space or `=`.
class TuningKey {
 public:
  /// Raise `version` when a change to the kernel makes stored parameters obsolete.
  TuningKey(std::string_view kernel, int version);

  /// Appends a field, such as a type, a layout class or a transpose.
  TuningKey& add(std::string_view field, std::string_view value);
  TuningKey& add(std::string_view field, std::int64_t value);
  /// Appends a size, rounded up to a power of two so that similar sizes share a key.
  TuningKey& add_bucket(std::string_view field, std::int64_t size);

  std::string_view kernel() const { return std::string_view{text_}.substr(0, text_.find(' ')); }
  /// As in `axpy version=1 type=float n=256`.
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Where parameters came from, in the order in which they are tried.
enum class Origin {
  call,
  context_override,
  tuning_path,
  user_cache,
  built_in_device,
  built_in_architecture,
  generic_default,
};

/// As in "override" or "user cache".
const char* to_string(Origin origin);

/// The outcome of looking up a call's parameters.
struct Choice {
  Params params;
  Origin origin = Origin::generic_default;
  /// For each earlier candidate that could not be used: its origin, and the reason.
  std::vector<std::pair<Origin, std::string>> rejected;
};

}  // namespace gbio
