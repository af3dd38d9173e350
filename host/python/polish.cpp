#include "gbio/polish.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "host/choice/polish_cost.hpp"
#include "host/polish/forms.hpp"
#include "host/python/automatic.hpp"
#include "host/python/bindings.hpp"

namespace gbio::python {
namespace {

using Record = std::tuple<nb::bytes, nb::bytes, nb::bytes>;
using Overlap = std::tuple<std::int64_t, int, int, std::int64_t, int, int, bool>;
using Alignment = std::tuple<std::int64_t, int, nb::bytes, nb::bytes, nb::bytes, bool>;
// Paths, or else items in memory.
template <class Fields>
using Given = std::pair<std::vector<nb::bytes>, std::vector<Fields>>;

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
template <class Number>
Number view_of(Number number) {
  return number;
}

// `items` keeps the views that the source spans.
template <class Item, class Fields>
detail::polish::Source<Item> source_of(const Given<Fields>& given, std::vector<Item>& items) {
  detail::polish::Source<Item> source;
  for (const nb::bytes& path : given.first) source.paths.emplace_back(view_of(path));
  for (const Fields& fields : given.second) {
    items.push_back(
        std::apply([](const auto&... field) { return Item{view_of(field)...}; }, fields));
  }
  source.data = items;
  return source;
}

nb::tuple fields_of(const PolishedSequence& result) {
  nb::list changes;
  for (const PolishChange& change : result.changes) {
    changes.append(
        nb::make_tuple(change.position, text(change.draft), text(change.polished), change.quality));
  }
  return nb::make_tuple(nb::make_tuple(utf8(result.name), text(result.bases), utf8(result.header()),
                                       result.overlaps, result.windows, result.polished_windows),
                        text(result.qualities), changes);
}

// Returns the fields of each result, the warnings, the changed bases and the preset. If
// `automatic`, the one context is the CPU's, and the job may move to a GPU.
nb::tuple polish_given(const std::vector<const Context*>& contexts, bool automatic, int form,
                       const Given<Record>& draft, const Given<Record>& reads,
                       const Given<Overlap>& overlaps, const Given<Alignment>& alignments,
                       const nb::bytes& reference, std::optional<int> method, int rounds,
                       const std::string& preset, bool qualities, bool changes,
                       const Scores& scores, int window_length, double quality_threshold,
                       double error_threshold, bool trim, bool fragment_correction,
                       bool include_unpolished, std::size_t memory_budget,
                       const nb::object& progress) {
  std::vector<Device> devices;
  devices.reserve(contexts.size());
  for (const Context* ctx : contexts) devices.push_back(ctx->device());
  std::vector<PolishSequence> draft_items, read_items;
  std::vector<PolishOverlap> overlap_items;
  std::vector<PolishAlignment> alignment_items;
  detail::polish::Inputs inputs{static_cast<detail::polish::Form>(form),
                                source_of(draft, draft_items),
                                source_of(reads, read_items),
                                source_of(overlaps, overlap_items),
                                source_of(alignments, alignment_items),
                                std::string{view_of(reference)}};
  inputs.prepare();
  const auto report = [&progress](std::int64_t done, std::int64_t total) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(done, total);
  };
  PolishOptions options{.window_length = window_length,
                        .quality_threshold = quality_threshold,
                        .error_threshold = error_threshold,
                        .scores = scores_of(scores),
                        .trim = trim,
                        .fragment_correction = fragment_correction,
                        .include_unpolished = include_unpolished,
                        .memory_budget = memory_budget,
                        .progress = report,
                        .qualities = qualities,
                        .changes = changes,
                        .rounds = rounds,
                        .preset = preset};
  if (method) options.method = static_cast<PolishMethod>(*method);
  nb::list results;
  const auto keep = [&results](const PolishedSequence& result) {
    const nb::gil_scoped_acquire locked;
    results.append(fields_of(result));
  };

  detail::polish::Reconsider reconsider;
  if (automatic) {
    const int threads = devices.at(0).threads();
    const detail::JobCost guess = detail::guess_polish_cost(inputs, options);
    prepare_device(guess, threads);
    reconsider = [threads, guess](const detail::polish::Job& job) {
      if (!detail::has_room_for_cuda(job)) return std::vector{Device::cpu(threads)};
      const detail::JobCost cost = detail::polish_cost(job, guess);
      const nb::gil_scoped_acquire locked;
      return std::vector{choose_device(cost, threads)};
    };
  }
  PolishSummary summary;
  {
    const nb::gil_scoped_release unlocked;
    summary = detail::polish::polish_inputs({devices, options, nullptr, reconsider}, inputs, keep);
  }
  nb::list warnings;
  for (const std::string& warning : summary.warnings) warnings.append(utf8(warning));
  return nb::make_tuple(results, warnings, summary.changed_bases, summary.preset);
}

}  // namespace

void bind_polish(nb::module_& module) {
  module.def("polish", polish_given, nb::arg("contexts"), nb::arg("automatic"), nb::arg("form"),
             nb::arg("draft"), nb::arg("reads"), nb::arg("overlaps"), nb::arg("alignments"),
             nb::arg("reference"), nb::arg("method").none(), nb::arg("rounds"), nb::arg("preset"),
             nb::arg("qualities"), nb::arg("changes"), nb::arg("scores"), nb::arg("window_length"),
             nb::arg("quality_threshold"), nb::arg("error_threshold"), nb::arg("trim"),
             nb::arg("fragment_correction"), nb::arg("include_unpolished"),
             nb::arg("memory_budget"), nb::arg("progress").none());
}

}  // namespace gbio::python
