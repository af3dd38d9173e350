#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "gbio/context.hpp"
#include "gbio/error.hpp"
#include "host/python/automatic.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/context_state.hpp"

namespace gbio::python {
namespace {

// Failures that Python has a type for take that type. A message may quote bytes that are no UTF-8.
void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const InvalidArgument& error) {
    PyErr_Format(PyExc_ValueError, "%s", error.what());
  } catch (const OutOfMemory& error) {
    PyErr_Format(PyExc_MemoryError, "%s", error.what());
  } catch (const FileError& error) {
    PyErr_Format(PyExc_OSError, "%s", error.what());
  }
}

ContextOptions options_for(std::optional<std::uintptr_t> stream) {
  if (!stream) return {};
  return {.stream = reinterpret_cast<Stream>(*stream)};
}

void bind(nb::module_& module) {
  // Later translators are asked first, and OutOfMemory is a DeviceError.
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  nb::register_exception_translator(translate);

  module.attr("__version__") = GBIO_VERSION;
  module.def("gpu_count", gpu_count, "The number of GPUs; 0 if this build can use none.");
  nb::class_<Context>(module, "ContextBase")
      .def("reserve_scratch", &Context::reserve_scratch, nb::call_guard<nb::gil_scoped_release>())
      .def("release_memory", &Context::release_memory, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<HiddenContext, Context>(module, "Context")
      .def(nb::init<std::optional<int>, int, std::optional<std::uintptr_t>>(),
           nb::arg("ordinal").none(), nb::arg("threads"), nb::arg("stream").none());
  // For work of unknown size, which is taken to be worth a GPU.
  module.def("best_gpu", [] { return choose_device({.cpu_seconds = 1e9}, 1).ordinal(); });
  bind_align(module);
  bind_arrays(module);
  bind_factor(module);
  bind_groups(module);
  bind_map(module);
  bind_poa(module);
  bind_polish(module);
  bind_ragged(module);
}

}  // namespace

HiddenContext::HiddenContext(std::optional<int> ordinal, int threads,
                             std::optional<std::uintptr_t> stream)
    : Context(ordinal ? Device::gpu(*ordinal).with_threads(threads) : Device::cpu(threads),
              options_for(stream)) {}

// Nothing tells when users' graphs end. So scratch memory that a captured call uses outlives the
// context, and stays to the end of the process.
static std::vector<std::shared_ptr<void>>& kept_scratch() {
  static auto* const kept = new std::vector<std::shared_ptr<void>>;  // Guarded by the GIL.
  return *kept;
}

HiddenContext::~HiddenContext() {
  const auto& captured = detail::ContextState::of(*this).scratch.captured;
  kept_scratch().insert(kept_scratch().end(), captured.begin(), captured.end());
}

}  // namespace gbio::python

NB_MODULE(_core, module) { gbio::python::bind(module); }
