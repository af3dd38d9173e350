#include "gbio/tuning.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "host/runtime/message.hpp"
#include "host/tuning/record.hpp"
#include "host/tuning/store.hpp"

namespace gbio {

using detail::Store;

namespace {

constexpr char kBuiltInTables[] =
#include "built_in_tables.inc"
    ;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_switched_on(const char* name) {
  const std::string value = environment(name);
  return std::ranges::none_of(std::array{"", "0", "false", "no", "off"},
                              [&](const char* off) { return strcasecmp(value.c_str(), off) == 0; });
}

std::filesystem::path user_cache_directory() {
  using Path = std::filesystem::path;
  if (const Path own = environment("GBIO_CACHE_DIR"); !own.empty()) {
    // So that it stays the same when the program changes its directory.
    std::error_code error;
    return std::filesystem::absolute(own, error);
  }
  // The XDG base directory specification has relative paths ignored.
  if (const Path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "gbio";
  const Path home = environment("HOME");
  return home.empty() ? home : home / ".cache" / "gbio";
}

}  // namespace

detail::StoreSources detail::StoreSources::from_environment() {
  return {.tuning_path = environment("GBIO_TUNING_PATH"),
          .user_cache = user_cache_directory(),
          .built_in = {kBuiltInTables, sizeof kBuiltInTables - 1},
          .frozen = is_switched_on("GBIO_TUNING_FROZEN")};
}

Store& Store::instance() {
  // Never destroyed, so that contexts in static storage can be made and used at any time.
  static auto* const store = new Store{StoreSources::from_environment()};
  return *store;
}

std::shared_ptr<detail::DeviceCache> detail::DeviceCache::of(const DeviceInfo& device) {
  // The host has no parameters, so its contexts read no files.
  if (device.compute_capability == 0) return std::make_shared<DeviceCache>();
  return Store::instance().cache_of(device);
}

std::vector<TuningRecord> tuning_records() { return Store::instance().records(); }

std::string export_tuning() { return Store::instance().export_text(); }

std::size_t import_tuning(std::string_view text) {
  const detail::ParsedRecords parsed = detail::parse_records(text);
  if (!parsed.faults.empty()) detail::refuse("import_tuning", parsed.faults.front());
  Store::instance().add(parsed.records);
  return parsed.records.size();
}

void save_tuning() { Store::instance().save(); }

std::size_t clear_tuning() { return Store::instance().clear(); }

void reload_tuning() { Store::instance().reload(detail::StoreSources::from_environment()); }

void freeze_tuning(bool frozen) { Store::instance().freeze(frozen); }

bool is_tuning_frozen() { return Store::instance().sources().frozen; }

std::optional<std::string> tuning_path() {
  const std::filesystem::path path = Store::instance().sources().tuning_path;
  if (path.empty()) return std::nullopt;
  return path.string();
}

std::string tuning_digest(const DeviceInfo& device) { return Store::instance().digest(device); }

std::optional<std::string> tuning_directory() {
  const std::filesystem::path directory = Store::instance().sources().user_cache;
  if (directory.empty()) return std::nullopt;
  return directory.string();
}

std::optional<std::string> tuning_diagnostic() { return Store::instance().diagnostic(); }

}  // namespace gbio
