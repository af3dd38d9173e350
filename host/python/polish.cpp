#include "gbio/polish.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "host/choice/polish_cost.hpp"
#include "host/polish/peers.hpp"
#include "host/python/automatic.hpp"
#include "host/python/bindings.hpp"

namespace gbio::python {
namespace {

std::string path_of(const nb::bytes& path) { return {path.c_str(), path.size()}; }

// `paths` are the overlaps, the draft, the reference and then the reads. Returns the fields of each
// gbio.Polished, and the warnings. If `automatic`, the one context is the CPU's, and the loaded job
// may move to a GPU.
nb::tuple polish_files(const std::vector<const Context*>& contexts, bool automatic,
                       const std::vector<nb::bytes>& paths, const Scores& scores, int window_length,
                       double quality_threshold, double error_threshold, bool trim,
                       bool fragment_correction, bool include_unpolished, std::size_t memory_budget,
                       const nb::object& progress) {
  std::vector<Device> devices;
  devices.reserve(contexts.size());
  for (const Context* ctx : contexts) devices.push_back(ctx->device());
  PolishFiles files{.reads = path_of(paths.at(3)),
                    .overlaps = path_of(paths.at(0)),
                    .draft = path_of(paths.at(1)),
                    .reference = path_of(paths.at(2))};
  for (std::size_t at = 4; at < paths.size(); ++at) files.more_reads.push_back(path_of(paths[at]));
  const auto report = [&progress](std::int64_t done, std::int64_t total) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(done, total);
  };
  const PolishOptions options{.window_length = window_length,
                              .quality_threshold = quality_threshold,
                              .error_threshold = error_threshold,
                              .scores = scores_of(scores),
                              .trim = trim,
                              .fragment_correction = fragment_correction,
                              .include_unpolished = include_unpolished,
                              .memory_budget = memory_budget,
                              .progress = report};
  nb::list results;
  const auto keep = [&results](const PolishedSequence& result) {
    const nb::gil_scoped_acquire locked;
    results.append(nb::make_tuple(utf8(result.name), text(result.bases), utf8(result.header()),
                                  result.overlaps, result.windows, result.polished_windows));
  };

  detail::polish::Reconsider reconsider;
  if (automatic) {
    const int threads = devices.at(0).threads();
    prepare_device(detail::guess_polish_cost(files, options), threads);
    reconsider = [threads](const detail::polish::Job& job) {
      if (!detail::has_room_for_cuda(job)) return std::vector{Device::cpu(threads)};
      const detail::JobCost cost = detail::polish_cost(job);
      const nb::gil_scoped_acquire locked;
      return std::vector{choose_device(cost, threads)};
    };
  }
  PolishSummary summary;
  {
    const nb::gil_scoped_release unlocked;
    summary = detail::polish::polish_files(devices, files, {}, keep, options, nullptr, reconsider);
  }
  nb::list warnings;
  for (const std::string& warning : summary.warnings) warnings.append(utf8(warning));
  return nb::make_tuple(results, warnings);
}

}  // namespace

void bind_polish(nb::module_& module) {
  module.def("polish", polish_files, nb::arg("contexts"), nb::arg("automatic"), nb::arg("files"),
             nb::arg("scores"), nb::arg("window_length"), nb::arg("quality_threshold"),
             nb::arg("error_threshold"), nb::arg("trim"), nb::arg("fragment_correction"),
             nb::arg("include_unpolished"), nb::arg("memory_budget"), nb::arg("progress").none());
}

}  // namespace gbio::python
