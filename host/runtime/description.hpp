// What a DescribedRoutine says of a call, as a tuning key or as a fingerprint.
//
//   void Scale::describe(Description& call) const {
//     call.kernel("scale", 1).add("type", name_of(type_)).add_bucket("n", n_).add_exact(stride_);
//   }
//
// Every field of the key is in the fingerprint too, with its exact value.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "gbio/detail/described_routine.hpp"
#include "host/runtime/choice_memo.hpp"

namespace gbio::detail {

class Description {
 public:
  explicit Description(std::optional<TuningKey>& key) : key_(&key) {}
  explicit Description(Fingerprint& print) : print_(&print) {}

  // These four are those of a TuningKey, and `kernel` comes first.
  Description& kernel(std::string_view name, int version) {
    if (key_ != nullptr) key_->emplace(name, version);
    return add_exact(hash_of(name));
  }
  Description& add(std::string_view field, std::string_view value) {
    if (key_ != nullptr) (*key_)->add(field, value);
    return add_exact(hash_of(value));
  }
  Description& add(std::string_view field, std::int64_t value) {
    if (key_ != nullptr) (*key_)->add(field, value);
    return add_exact(value);
  }
  Description& add_bucket(std::string_view field, std::int64_t size) {
    if (key_ != nullptr) (*key_)->add_bucket(field, size);
    return add_exact(size);
  }
  // A field that the key has only if `is_set`, so that keys from before it existed stay valid.
  Description& add_if(bool is_set, std::string_view field, std::string_view value) {
    return is_set ? add(field, value) : add_exact(0);
  }

  // Whatever else the default or the usable parameters depend on.
  template <class... Values>
  Description& add_exact(Values... values) {
    if (print_ != nullptr) ((print_->words.at(words_++) = static_cast<std::int64_t>(values)), ...);
    return *this;
  }

  // Promises that the plan is the same for every `Plan::Target`, which saves a call the query for a
  // stream capture.
  Description& ignore_target() {
    if (print_ != nullptr) print_->heeds_target = false;
    return *this;
  }

 private:
  static std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

  std::optional<TuningKey>* key_ = nullptr;
  Fingerprint* print_ = nullptr;
  std::size_t words_ = 0;
};

}  // namespace gbio::detail
