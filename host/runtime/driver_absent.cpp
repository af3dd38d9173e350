#include "gbio/error.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::detail {

Driver& driver() { throw DeviceError("this gbio was built without CUDA"); }

}  // namespace gbio::detail
