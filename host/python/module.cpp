#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "gbio/context.hpp"
#include "gbio/error.hpp"
#include "host/python/bindings.hpp"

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

// Without an ordinal it is a CPU context.
void make_context(Context* self, std::optional<int> ordinal, int threads,
                  std::optional<std::uintptr_t> stream) {
  ContextOptions options;
  if (stream) options.stream = reinterpret_cast<Stream>(*stream);
  new (self) Context{ordinal ? Device::gpu(*ordinal).with_threads(threads) : Device::cpu(threads),
                     options};
}

void bind(nb::module_& module) {
  // Later translators are asked first, and OutOfMemory is a DeviceError.
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  nb::register_exception_translator(translate);

  module.attr("__version__") = GBIO_VERSION;
  module.def("gpu_count", gpu_count, "The number of usable GPUs; 0 without a driver.");
  nb::class_<Context>(module, "Context")
      .def("__init__", make_context, nb::arg("ordinal").none(), nb::arg("threads"),
           nb::arg("stream").none());
  bind_arrays(module);
  bind_poa(module);
  bind_polish(module);
}

}  // namespace
}  // namespace gbio::python

NB_MODULE(_core, module) { gbio::python::bind(module); }
