#include "gbio/error.hpp"
#include "host/graph/device_graph.hpp"

namespace gbio::detail {

std::unique_ptr<DeviceGraph> make_device_graph(CUgraph_st*) {
  throw DeviceError("this gbio was built without CUDA");
}

}  // namespace gbio::detail
