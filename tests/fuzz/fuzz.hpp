// What the libFuzzer targets share.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <stdexcept>
#include <string_view>

#include "host/io/file.hpp"

namespace gbio::test {

// Nothing catches this exception, so the fuzzer keeps the input.
inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

inline std::unique_ptr<io::File> file_of(std::string_view bytes) {
  const int descriptor = memfd_create("input", 0);
  require(descriptor >= 0, "a file can be made in memory");
  auto file = std::make_unique<io::File>(descriptor, "input", 0);
  file->append(bytes);
  return file;
}

}  // namespace gbio::test
