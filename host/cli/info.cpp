// gbio info: the build, the devices and the state of tuning, as a bug report needs them.

#include <map>

#include "gbio/tuning.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/output.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::cli {
namespace {

using detail::concat;

std::string tuning_summary(const DeviceInfo& gpu) {
  std::map<Origin, std::int64_t> counts;
  for (const TuningRecord& record : tuning_records()) {
    if (record.is_for(gpu)) {
      ++counts[record.origin];
    } else if (record.origin == Origin::built_in_device &&
               record.compute_capability == gpu.compute_capability) {
      ++counts[Origin::built_in_architecture];
    }
  }
  std::string text;
  for (const auto& [origin, count] : counts) text += concat(count, ' ', to_string(origin), ", ");
  return concat(text.empty() ? "none, " : text, "digest ", tuning_digest(gpu));
}

std::string gpu_summary(int ordinal) {
  const DeviceInfo gpu = detail::driver().describe(ordinal);
  std::string state;
  try {
    detail::driver().check_supported(ordinal);
    state = "tuning records: " + tuning_summary(gpu);
  } catch (const DeviceError& error) {
    state = error.what();
  }
  return concat("GPU ", ordinal, ": ", gpu.name, "\n  compute capability ",
                gpu.compute_capability / 10, '.', gpu.compute_capability % 10, ", ",
                gpu.multiprocessors, " multiprocessors, ", gpu.memory_bytes >> 20,
                " MiB of memory, ", gpu.l2_bytes >> 20, " MiB of L2\n  driver for CUDA ",
                gpu.driver_version / 1000, '.', gpu.driver_version % 1000 / 10, "\n  ", state,
                '\n');
}

void show_info() {
  io::Output out;
  out.write("gbio " GBIO_VERSION "\nBuild: " GBIO_BUILD "\n");
  out.write("CPU: " + counted(Device::cpu().threads(), "thread") + '\n');
  if (const auto reason = why_no_gpu()) out.write("No GPU: " + *reason + '\n');
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal) out.write(gpu_summary(ordinal));
  out.write("Tuning cache: " + tuning_directory().value_or("none, since HOME is not set") + '\n');
  if (is_tuning_frozen()) out.write("  ignored, since GBIO_TUNING_FROZEN is set\n");
  if (const auto path = tuning_path()) out.write("Tuning path: " + *path + '\n');
  out.finish();
  if (const auto diagnostic = tuning_diagnostic()) warn(*diagnostic);
}

}  // namespace

void add_info(Command gbio) {
  gbio.subcommand("info", "Show the build, the devices and their tuning").on_run(show_info);
}

}  // namespace gbio::cli
