#include "host/python/automatic.hpp"

#include <memory>

#include "host/python/bindings.hpp"

namespace gbio::python {
namespace {

// Guarded by the GIL.
std::shared_ptr<detail::DeviceChooser>& current_chooser() {
  static auto chooser = std::make_shared<detail::DeviceChooser>();
  return chooser;
}

}  // namespace

void prepare_device(const detail::JobCost& cost, int threads) {
  current_chooser()->prepare(cost, threads);
}

Device choose_device(const detail::JobCost& cost, int threads) {
  const detail::Chosen chosen = [&, chooser = current_chooser()] {
    const nb::gil_scoped_release unlocked;
    return chooser->choose(cost, threads);
  }();
  if (chosen.is_gpu_unusable) {
    current_chooser() = std::make_shared<detail::DeviceChooser>();  // It may be free again later.
    constexpr int kCallersFrame = 2;
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, kCallersFrame,
                         "gbio is using the CPU, which is slower, since %s",
                         chosen.no_gpu.c_str()) != 0) {
      throw nb::python_error();
    }
  }
  return chosen.device;
}

}  // namespace gbio::python
