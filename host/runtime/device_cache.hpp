// The per-device memory cache of launch parameters.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "gbio/device.hpp"
#include "gbio/params.hpp"

namespace gbio::detail {

struct Candidate {
  Params params;
  Origin origin;

  // The tuner found nothing better than the default, which may vary among the calls of one key.
  bool keeps_default() const { return params.entries().empty(); }
};

// What is known for each key on one model of device. Thread-safe.
class DeviceCache {
 public:
  using Candidates = std::shared_ptr<const std::vector<Candidate>>;
  using Table = std::map<std::string, std::vector<Candidate>>;  // By key.

  // The cache that all devices of this name, compute capability and size share. The store of
  // tuning records defines this, and keeps the cache up to date.
  static std::shared_ptr<DeviceCache> of(const DeviceInfo& device);

  // In lookup order. They are not checked: usability depends on the call at hand.
  Candidates candidates(const TuningKey& key) const;

  // Changes whenever the candidates of any key do.
  std::uint64_t revision() const { return revision_; }

  // Replaces the key's candidate of the same origin.
  void put(const TuningKey& key, const Candidate& candidate);
  // Replaces everything.
  void assign(const Table& table);

 private:
  mutable std::shared_mutex mutex_;
  std::atomic<std::uint64_t> revision_ = 0;
  std::unordered_map<std::string, Candidates> known_;
  const Candidates none_ = std::make_shared<std::vector<Candidate>>();
};

}  // namespace gbio::detail
