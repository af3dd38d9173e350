#include "host/tuning/store.hpp"

#include <algorithm>

#include "host/runtime/message.hpp"
#include "host/tuning/files.hpp"

namespace gbio::detail {

Store::Store(StoreSources sources) : sources_(std::move(sources)) { read_sources(); }

void Store::read_sources() {
  sources_.frozen = frozen_by_call_.value_or(sources_.frozen);
  faults_.clear();
  const auto index = [this](ParsedRecords parsed, Origin origin) {
    faults_.insert(faults_.end(), parsed.faults.begin(), parsed.faults.end());
    Level level;
    for (TuningRecord& record : parsed.records) {
      record.origin = origin;
      level[identity_of(record)] = record;
    }
    return level;
  };
  tuning_path_.clear();
  user_files_.clear();
  if (!sources_.tuning_path.empty()) {
    tuning_path_ = index(read_tuning_path(sources_.tuning_path), Origin::tuning_path);
  }
  if (!sources_.user_cache.empty() && !sources_.frozen) {
    user_files_ = index(read_user_cache(sources_.user_cache), Origin::user_cache);
  }
  built_in_ = index(parse_records(sources_.built_in), Origin::built_in_device);
  refresh_caches();
}

Store::Level Store::user_level() const {
  Level level = own_;
  level.insert(user_files_.begin(), user_files_.end());
  return level;
}

DeviceCache::Table Store::table_of(const DeviceInfo& device) const {
  DeviceCache::Table table;
  const Level user = user_level();
  for (const Level* level : {&tuning_path_, &user, &built_in_}) {
    for (const auto& [identity, record] : *level) {
      if (record.is_for(device)) table[record.key].push_back({record.params, record.origin});
    }
  }
  for (const auto& [identity, record] : built_in_) {
    if (record.is_for(device) || record.compute_capability != device.compute_capability) continue;
    table[record.key].push_back({record.params, Origin::built_in_architecture});
  }
  return table;
}

void Store::refresh_caches() {
  for (const auto& [model, cache] : caches_) {
    const auto& [name, compute_capability, multiprocessors] = model;
    cache->assign(table_of({name, compute_capability, multiprocessors}));
  }
}

std::shared_ptr<DeviceCache> Store::cache_of(const DeviceInfo& device) {
  const std::lock_guard lock{mutex_};
  auto& cache = caches_[{device.name, device.compute_capability, device.multiprocessors}];
  if (!cache) {
    cache = std::make_shared<DeviceCache>();
    cache->assign(table_of(device));
  }
  return cache;
}

std::vector<TuningRecord> Store::records() const {
  const std::lock_guard lock{mutex_};
  std::vector<TuningRecord> records;
  const Level user = user_level();
  for (const Level* level : {&tuning_path_, &user, &built_in_}) {
    for (const auto& [identity, record] : *level) records.push_back(record);
  }
  return records;
}

std::string Store::export_text() const {
  const std::lock_guard lock{mutex_};
  Level level = tuning_path_;
  level.merge(user_level());
  std::string text;
  for (const auto& [identity, record] : level) text += format_record(record);
  return text;
}

std::string Store::digest(const DeviceInfo& device) const {
  const std::lock_guard lock{mutex_};
  std::string text;
  for (const auto& [key, candidates] : table_of(device)) {
    text += '\n' + key;
    // Where parameters came from makes no difference, and a repeat of them is never reached.
    std::set<std::string> seen;
    for (const Candidate& candidate : candidates) {
      if (seen.insert(candidate.params.text()).second) text += '\t' + candidate.params.text();
      if (candidate.keeps_default()) break;
    }
  }
  return hash_of(text);
}

std::optional<std::string> Store::diagnostic() const {
  const std::lock_guard lock{mutex_};
  if (faults_.empty()) return std::nullopt;
  return concat("ignoring ", faults_.front(),
                faults_.size() == 1 ? "" : concat("; and ", faults_.size() - 1, " more"));
}

StoreSources Store::sources() const {
  const std::lock_guard lock{mutex_};
  return sources_;
}

void Store::add(const std::vector<TuningRecord>& records) {
  for (const TuningRecord& record : records) format_record(record);  // Throws if it is unfit.
  const std::lock_guard lock{mutex_};
  for (const TuningRecord& record : records) {
    const std::string identity = identity_of(record);
    own_[identity] = record;
    own_[identity].origin = Origin::user_cache;
    unsaved_.insert(identity);
  }
  refresh_caches();
}

void Store::save(const std::optional<std::string>& identity) {
  const std::lock_guard lock{mutex_};
  for (const auto& [own_identity, record] : own_) {
    if (!unsaved_.contains(own_identity) || (identity && identity != own_identity)) continue;
    if (sources_.user_cache.empty()) {
      throw Error("cannot save tuning records: set GBIO_CACHE_DIR, XDG_CACHE_HOME or HOME");
    }
    write_to_user_cache(sources_.user_cache, record);
    unsaved_.erase(own_identity);
  }
}

std::size_t Store::clear() {
  const std::lock_guard lock{mutex_};
  const auto& directory = sources_.user_cache;
  const std::size_t removed = directory.empty() ? 0 : clear_user_cache(directory);
  own_.clear();
  unsaved_.clear();
  read_sources();
  return removed;
}

void Store::reload(StoreSources sources) {
  const std::lock_guard lock{mutex_};
  sources_ = std::move(sources);
  read_sources();
  // What this process has saved gives way to a later writer's record.
  std::erase_if(own_, [this](const auto& entry) {
    const auto file = user_files_.find(entry.first);
    return !unsaved_.contains(entry.first) && file != user_files_.end() &&
           format_record(file->second) != format_record(entry.second);
  });
  refresh_caches();
}

void Store::freeze(bool frozen) {
  const std::lock_guard lock{mutex_};
  frozen_by_call_ = frozen;
  read_sources();
}

}  // namespace gbio::detail
