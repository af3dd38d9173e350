// The name of a benchmark case, which is also its description.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace gbio::bench {

// As in "gemm/type:float/size:13x17x5/batch:1M": a routine, then fields. In numbers, K, M and G
// stand for 2^10, 2^20 and 2^30. A missing or malformed field throws InvalidArgument.
class Shape {
 public:
  explicit Shape(const std::string& text);

  const std::string& routine() const { return routine_; }
  bool has(const std::string& field) const { return fields_.count(field) != 0; }

  std::int64_t integer(const std::string& field, std::optional<std::int64_t> fallback = {}) const;
  // Exactly `count` positive numbers with an x between them; one number stands for all of them.
  std::vector<std::int64_t> sizes(const std::string& field, std::size_t count) const;
  // One of `choices`; the first of them if the field is absent.
  std::string word(const std::string& field, const std::vector<std::string>& choices) const;

  // Throws if there is a field that nothing has asked for.
  void require_all_read() const;

 private:
  const std::string& read(const std::string& field) const;

  std::string routine_;
  std::map<std::string, std::string> fields_;
  mutable std::set<std::string> read_;
};

}  // namespace gbio::bench
