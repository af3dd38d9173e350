// Turning searches into a record.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gbio/tuner.hpp"

namespace gbio::detail {

// A variant replaces the default only if it takes less than this share of its time.
constexpr double kBeyondNoise = 0.985;

// Whether each of `searches` measured `params`, and found them no slower than its default.
bool loses_on_none(const std::vector<TuneResult>& searches, const Params& params);

// Records what is best for all of `searches`, which are of calls with one key: the variant that
// gains most on average and loses on none, else the default. If one of them settled nothing, the
// records stay as they are. Returns why saving failed, if it did.
std::optional<std::string> record_verdict(const DeviceInfo& device, const TuningKey& key,
                                          const std::vector<TuneResult>& searches, bool save);

}  // namespace gbio::detail
