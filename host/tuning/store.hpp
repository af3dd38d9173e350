// All tuning records of a process, and the per-device caches that are made from them.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gbio/tuning.hpp"
#include "host/runtime/device_cache.hpp"

namespace gbio::detail {

// Where records come from. An empty path stands for none.
struct StoreSources {
  static StoreSources from_environment();

  std::filesystem::path tuning_path;
  std::filesystem::path user_cache;
  std::string_view built_in;
  bool frozen = false;
};

// Thread-safe. The members are those of gbio/tuning.hpp.
class Store {
 public:
  // The store of the process, which is read from the environment on first use.
  static Store& instance();

  explicit Store(StoreSources sources);

  // It follows every later change of the store.
  std::shared_ptr<DeviceCache> cache_of(const DeviceInfo& device);

  std::vector<TuningRecord> records() const;
  std::string export_text() const;
  std::string digest(const DeviceInfo& device) const;
  std::optional<std::string> diagnostic() const;
  StoreSources sources() const;

  // They outrank the user cache's files, and are not saved yet.
  void add(const std::vector<TuningRecord>& records);
  // Only the record of this identity, if one is given.
  void save(const std::optional<std::string>& identity = {});
  std::size_t clear();
  void reload(StoreSources sources);
  void freeze(bool frozen);

 private:
  using Level = std::map<std::string, TuningRecord>;  // By identity.

  void read_sources();
  void refresh_caches();
  Level user_level() const;
  DeviceCache::Table table_of(const DeviceInfo& device) const;

  mutable std::mutex mutex_;
  StoreSources sources_;
  std::optional<bool> frozen_by_call_;  // Outranks the environment.
  Level tuning_path_, own_, user_files_, built_in_;
  std::set<std::string> unsaved_;
  std::vector<std::string> faults_;
  std::map<std::tuple<std::string, int, int>, std::shared_ptr<DeviceCache>> caches_;
};

}  // namespace gbio::detail
