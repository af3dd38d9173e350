// Typed launch parameters. A policy is a struct that names each of its members once:
//
//   struct MapPolicy {
//     int threads;
//     bool wide;
//
//     void fields(auto&& field) {
//       field("threads", threads);
//       field("wide", wide);
//     }
//   };
//
// Members are integers, bools or enumerations. `fields` may skip a member according to an earlier
// one. A third argument to `field` is the value that a member has where its name is absent, which
// lets records from before it existed open. The names and values are those of stored tuning
// records, so neither may change its meaning.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gbio/params.hpp"

namespace gbio::detail {

template <class Policy>
Params to_params(Policy policy) {
  Params params;
  policy.fields([&](std::string_view name, auto& member, auto... usual) {
    if (!((member == usual) || ...)) params.set(name, static_cast<std::int64_t>(member));
  });
  return params;
}

template <class Policy>
std::vector<Params> to_params(const std::vector<Policy>& policies) {
  std::vector<Params> all;
  all.reserve(policies.size());
  for (const Policy& policy : policies) all.push_back(to_params(policy));
  return all;
}

// For parameters that have passed `why_malformed`, or that came from `to_params`.
template <class Policy>
Policy from_params(const Params& params) {
  Policy policy{};
  policy.fields([&]<class Member>(std::string_view name, Member& member, auto... usual) {
    if (sizeof...(usual) > 0 && !params.find(name)) {
      ((member = usual), ...);
    } else {
      member = static_cast<Member>(params.at(name));
    }
  });
  return policy;
}

// Why `params` are not exactly the fields of a Policy, each with a value that its type holds.
template <class Policy>
std::optional<std::string> why_malformed(const Params& params) {
  std::optional<std::string> reason;
  std::size_t count = 0;
  Policy{}.fields([&]<class Member>(std::string_view name, Member& member, auto... usual) {
    const std::optional<std::int64_t> value = params.find(name);
    ((member = usual), ...);
    if (reason || (sizeof...(usual) > 0 && !value)) return;
    ++count;
    member = static_cast<Member>(value.value_or(0));
    if (!value) {
      reason = std::string{name} + " is missing";
    } else if (static_cast<std::int64_t>(member) != *value) {
      reason = std::string{name} + " is " + std::to_string(*value) + ", which is out of range";
    }
  });
  if (!reason && count != params.entries().size()) return "they hold an unknown or repeated name";
  return reason;
}

}  // namespace gbio::detail
