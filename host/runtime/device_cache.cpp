#include "host/runtime/device_cache.hpp"

#include <algorithm>
#include <mutex>

namespace gbio::detail {

DeviceCache::Candidates DeviceCache::candidates(const TuningKey& key) const {
  const std::shared_lock lock{mutex_};
  const auto found = known_.find(key.text());
  return found == known_.end() ? none_ : found->second;
}

void DeviceCache::put(const TuningKey& key, const Candidate& candidate) {
  const std::unique_lock lock{mutex_};
  ++revision_;
  Candidates& slot = known_.try_emplace(key.text(), none_).first->second;
  std::vector<Candidate> list = *slot;
  std::erase_if(list, [&](const Candidate& c) { return c.origin == candidate.origin; });
  list.insert(std::find_if(list.begin(), list.end(),
                           [&](const Candidate& c) { return c.origin > candidate.origin; }),
              candidate);
  slot = std::make_shared<std::vector<Candidate>>(std::move(list));
}

void DeviceCache::assign(const Table& table) {
  const std::unique_lock lock{mutex_};
  ++revision_;
  known_.clear();
  for (const auto& [key, list] : table)
    known_[key] = std::make_shared<std::vector<Candidate>>(list);
}

}  // namespace gbio::detail
