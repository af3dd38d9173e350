/// @file
/// The records of tuned launch parameters, which all contexts of a process share.
///
/// They are read when the first GPU context is made, so no call of a routine touches a file:
///
/// 1. the file or directory in `GBIO_TUNING_PATH`, which is never written;
/// 2. the user cache, and above it what this process has tuned or imported;
/// 3. the built-in tables.
///
/// Every function is thread-safe, and affects the next call on any context. Graph nodes keep their
/// parameters until they are updated.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/device.hpp"
#include "gbio/params.hpp"

namespace gbio {

/// The best parameters for one key on one model of GPU.
struct TuningRecord {
  std::string device;  ///< This and the next three are as in `DeviceInfo`.
  int compute_capability = 0;
  int multiprocessors = 0;
  int driver_version = 0;
  std::string key;     ///< The text of a `TuningKey`.
  Params params;       ///< Empty if no variant beat the routine's default.
  double seconds = 0;  ///< What the tuned call took.
  Origin origin = Origin::user_cache;

  /// Whether it was measured on this model.
  bool is_for(const DeviceInfo& info) const {
    return device == info.name && compute_capability == info.compute_capability &&
           multiprocessors == info.multiprocessors;
  }
  /// Whether it was measured on this model under another driver. It is still used.
  bool is_stale(const DeviceInfo& info) const {
    return is_for(info) && driver_version != info.driver_version;
  }
};

/// The records of every device, in the order in which they are tried.
std::vector<TuningRecord> tuning_records();

/// The records that are not built in, as text for `import_tuning` or `GBIO_TUNING_PATH`.
std::string export_tuning();

/// Makes this process use exported records, and returns their number. No file is written.
/// @throws InvalidArgument naming the line, if one is damaged; nothing is then imported.
std::size_t import_tuning(std::string_view text);

/// Writes what this process has tuned or imported to the user cache, unless it is there already.
/// Any number of processes may do so at once.
/// @throws Error with the path and the reason. The records stay in use.
void save_tuning();

/// Empties the user cache and forgets what this process has tuned or imported. Returns the number
/// of files removed.
/// @throws Error if one cannot be removed.
std::size_t clear_tuning();

/// Reads the environment and the files again, to see what other processes have saved since.
void reload_tuning();

/// Ignores the user cache's files, or stops doing so. `GBIO_TUNING_FROZEN=1` starts a process that
/// way. What the process itself tunes or imports still counts.
void freeze_tuning(bool frozen = true);

/// Whether the user cache's files are ignored.
bool is_tuning_frozen();

/// The file or directory in `GBIO_TUNING_PATH` when the records were last read, if there was one.
std::optional<std::string> tuning_path();

/// Equal in two processes exactly if, barring a hash collision, their records offer the same
/// parameters in the same order for every key on `device`.
std::string tuning_digest(const DeviceInfo& device);

/// The user cache: `GBIO_CACHE_DIR`, else `$XDG_CACHE_HOME/gbio`, else `$HOME/.cache/gbio`.
/// Nothing if none of them is set.
std::optional<std::string> tuning_directory();

/// One line on the records that could not be read, and so count as missing, if there are any.
std::optional<std::string> tuning_diagnostic();

}  // namespace gbio
