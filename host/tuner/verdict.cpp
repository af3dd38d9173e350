#include "host/tuner/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "gbio/error.hpp"
#include "host/tuning/record.hpp"
#include "host/tuning/store.hpp"

namespace gbio::detail {
namespace {

bool has_winner(const TuneResult& search) {
  return search.best.params != search.trials.front().params;
}

// Whether the search shows that nothing beats the default: it tried every variant, and could time
// the default and one other, unless there is no other.
bool confirms_default(const TuneResult& search) {
  const auto is_timed = [](const TuneTrial& trial) { return trial.discarded.empty(); };
  return search.complete && is_timed(search.trials.front()) &&
         (search.trials.size() == 1 ||
          std::any_of(search.trials.begin() + 1, search.trials.end(), is_timed));
}

// The time that `params` took as a share of the default's; infinite if they were not measured.
double share_of_default(const TuneResult& search, const Params& params) {
  for (const TuneTrial& trial : search.trials) {
    if (trial.params == params && trial.discarded.empty()) {
      return trial.seconds / search.trials.front().seconds;
    }
  }
  return INFINITY;
}

// Empty parameters stand for the default.
TuneTrial best_for_all(const std::vector<TuneResult>& searches) {
  const TuneResult& last = searches.back();
  TuneTrial best{{}, last.trials.front().seconds};
  if (std::none_of(searches.begin(), searches.end(), has_winner)) return best;
  if (searches.size() == 1) return last.best;
  double best_mean = kBeyondNoise;
  for (const TuneTrial& trial : last.trials) {
    double mean = 0;
    for (const TuneResult& search : searches) {
      mean += share_of_default(search, trial.params) / static_cast<double>(searches.size());
    }
    if (mean < best_mean && loses_on_none(searches, trial.params)) {
      best_mean = mean;
      best = trial;
    }
  }
  return best;
}

}  // namespace

bool loses_on_none(const std::vector<TuneResult>& searches, const Params& params) {
  return std::all_of(searches.begin(), searches.end(), [&](const TuneResult& search) {
    return share_of_default(search, params) * kBeyondNoise <= 1;
  });
}

std::optional<std::string> record_verdict(const DeviceInfo& device, const TuningKey& key,
                                          const std::vector<TuneResult>& searches, bool save) {
  const auto is_decided = [](const TuneResult& search) {
    return has_winner(search) || confirms_default(search);
  };
  if (!std::all_of(searches.begin(), searches.end(), is_decided)) return std::nullopt;
  const TuneTrial best = best_for_all(searches);
  const TuningRecord record{device.name,
                            device.compute_capability,
                            device.multiprocessors,
                            device.driver_version,
                            key.text(),
                            best.params,
                            best.seconds};
  Store& store = Store::instance();
  store.add({record});
  try {
    if (save && !store.sources().frozen) store.save(identity_of(record));
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace gbio::detail
