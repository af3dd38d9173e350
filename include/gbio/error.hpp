/// @file
/// The exceptions that gbio throws. The library never prints, aborts or exits.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace gbio {

/// Base of every exception that gbio throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call was refused before it changed anything. The message names routine, argument and value.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or is malformed. The message names it, and the record if any.
class FileError : public Error {
 public:
  using Error::Error;
};

/// The GPU is missing, or the CUDA runtime reported a failure.
class DeviceError : public Error {
 public:
  explicit DeviceError(const std::string& message, int code = 0) : Error(message), code_(code) {}

  /// The `cudaError_t` behind the failure, or 0 if there is none.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

/// An allocation failed for lack of memory. The context stays usable.
class OutOfMemory : public DeviceError {
 public:
  OutOfMemory(const std::string& message, std::size_t bytes, int code = 0)
      : DeviceError(message, code), bytes_(bytes) {}

  /// The size of the request that failed.
  std::size_t bytes() const noexcept { return bytes_; }

 private:
  std::size_t bytes_;
};

}  // namespace gbio
