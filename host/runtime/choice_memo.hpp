// The parameters that a context's earlier calls were given, which spares a warm call the lookup.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "gbio/params.hpp"

namespace gbio::detail {

// All that a call's key, default parameters and usable parameters depend on. Unlike a tuning key,
// it holds exact sizes, and is quick to make.
struct Fingerprint {
  const void* kind;  // Tells the routine classes apart.
  std::array<std::int64_t, 28> words;
  bool heeds_target = true;  // Whether the plan depends on `Plan::target`.

  // Up to seven values below 256, as one word.
  template <class... Values>
  static std::int64_t bytes(Values... values) {
    std::int64_t word = 0;
    ((word = word * 256 + static_cast<std::int64_t>(values)), ...);
    return word;
  }

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;
};

class ChoiceMemo {
 public:
  struct Entry {
    std::string kernel;
    Choice choice;
  };

  // The entry of `call`, from `choose` unless it is known for this revision of the tuning records.
  // It is shared, because planning the call may use the memo again and empty it.
  template <class Choose>
  std::shared_ptr<const Entry> get(const Fingerprint& call, std::uint64_t revision,
                                   const Choose& choose) {
    if (revision != revision_ || entries_.size() > kMostEntries) clear();
    revision_ = revision;
    const auto found = entries_.find(call);
    if (found != entries_.end()) return found->second;
    return entries_.emplace(call, std::make_shared<const Entry>(choose())).first->second;
  }

  void clear() { entries_.clear(); }

 private:
  static constexpr std::size_t kMostEntries = 1024;

  struct Hash {
    std::size_t operator()(const Fingerprint& call) const {
      std::size_t hash = 0;
      for (const std::int64_t word : call.words) hash = hash * 0x9E3779B97F4A7C15 + word;
      return hash;
    }
  };

  std::unordered_map<Fingerprint, std::shared_ptr<const Entry>, Hash> entries_;
  std::uint64_t revision_ = 0;
};

}  // namespace gbio::detail
