#include "host/tuning/cache.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

namespace gbio::detail {

std::shared_ptr<DeviceCache> DeviceCache::of(const DeviceInfo& device) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, int, int>, std::shared_ptr<DeviceCache>> caches;
  const std::lock_guard lock{mutex};
  auto& cache = caches[{device.name, device.compute_capability, device.multiprocessors}];
  if (!cache) cache = std::make_shared<DeviceCache>();
  return cache;
}

DeviceCache::Candidates DeviceCache::candidates(const TuningKey& key) const {
  const std::shared_lock lock{mutex_};
  const auto found = known_.find(key.text());
  return found == known_.end() ? none_ : found->second;
}

void DeviceCache::put(const TuningKey& key, const Candidate& candidate) {
  const std::unique_lock lock{mutex_};
  Candidates& slot = known_.try_emplace(key.text(), none_).first->second;
  std::vector<Candidate> list = *slot;
  std::erase_if(list, [&](const Candidate& c) { return c.origin == candidate.origin; });
  list.insert(std::find_if(list.begin(), list.end(),
                           [&](const Candidate& c) { return c.origin > candidate.origin; }),
              candidate);
  slot = std::make_shared<std::vector<Candidate>>(std::move(list));
}

}  // namespace gbio::detail
