#include "host/runtime/gpus.hpp"

#include <sstream>
#include <string>

#include "gbio/error.hpp"

namespace gbio::detail {
namespace {

template <class Check>
int first_that_passes(Gpus& gpus, int first, const Check& check) {
  const int count = gpus.device_count();
  std::string reasons;
  for (int tried = 0; tried < count; ++tried) {
    const int ordinal = (first + tried) % count;
    try {
      check(ordinal);
      return ordinal;
    } catch (const DeviceError& error) {
      reasons += (reasons.empty() ? "" : "; ") + std::string{error.what()};
    }
  }
  throw DeviceError(reasons);
}

}  // namespace

bool may_have_code(std::string_view architectures, int compute_capability) {
  std::istringstream words{std::string{architectures}};
  for (std::string word; words >> word;) {
    int built_for = 0;
    if (!(std::istringstream{word} >> built_for)) return true;
    // Machine code runs on later minor versions, and PTX on every later GPU.
    const bool fits = !word.ends_with("-real") || built_for / 10 == compute_capability / 10;
    if (fits && built_for <= compute_capability) return true;
  }
  return false;
}

int first_supported_gpu(Gpus& gpus, int first) {
  return first_that_passes(gpus, first, [&](int ordinal) { gpus.check_supported(ordinal); });
}

int start_usable_gpu(Gpus& gpus, int first, std::size_t least_free_bytes) {
  return first_that_passes(gpus, first, [&](int ordinal) {
    gpus.check_supported(ordinal);
    gpus.start(ordinal, least_free_bytes);
  });
}

}  // namespace gbio::detail
