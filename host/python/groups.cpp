#include "gbio/groups.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "host/choice/group_cost.hpp"
#include "host/python/automatic.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/message.hpp"

namespace gbio::python {
namespace {

using Strands = std::optional<std::vector<std::vector<bool>>>;

std::vector<ReadGroup> groups_of(const std::vector<PoaWindow>& windows, const Strands& reversed) {
  if (reversed &&
      !std::ranges::equal(*reversed, windows, {}, std::ranges::size, std::ranges::size)) {
    throw nb::value_error("reversed must have an entry for each read of each group");
  }
  std::vector<ReadGroup> groups(windows.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    groups[group].reserve(windows[group].size());
    for (std::size_t index = 0; const PoaSequence& read : windows[group]) {
      if (read.span.end != 0 || read.weight != 1 || !read.weights.empty()) {
        throw nb::value_error(detail::concat("group ", group, ", sequence ", index,
                                             " has a span or a weight, which only POA takes")
                                  .c_str());
      }
      groups[group].push_back({read.bases, read.qualities, reversed && (*reversed)[group][index]});
      ++index;
    }
  }
  return groups;
}

// In the order of the fields of gbio.Allele.
nb::tuple allele_fields(const GroupAllele& allele) {
  nb::list rows;
  for (const std::string& row : allele.alignment) rows.append(text(row));
  return nb::make_tuple(text(allele.consensus), text(allele.qualities), allele.reads,
                        allele.reversed, rows, text(allele.aligned_consensus),
                        allele.matches_reference);
}

// With `gpu_context`, which gives the context of an ordinal, the work may move there from `ctx`.
nb::list solve_groups(HiddenContext& ctx, const nb::iterable& given, const Strands& reversed,
                      const Scores& scores, const std::optional<nb::bytes>& matrix,
                      std::optional<int> mode, bool spanning, std::int64_t min_reads, int alleles,
                      bool alignment, const StrandReference* reference, std::size_t memory_budget,
                      const nb::object& gpu_context) {
  GroupOptions options{.scores = scores_of(scores),
                       .spanning = spanning,
                       .min_reads = min_reads,
                       .alleles = alleles,
                       .alignment = alignment,
                       .reference = reference};
  if (matrix) options.matrix = ScoreMatrix::load({matrix->c_str(), matrix->size()});
  if (mode) options.mode = static_cast<PoaMode>(*mode);
  std::vector<GroupResult> results;
  with_windows(ctx, given, [&](const std::vector<PoaWindow>& windows) {
    const std::vector<ReadGroup> groups = groups_of(windows, reversed);
    Context chosen = ctx;
    if (!gpu_context.is_none()) {
      std::int64_t reads = 0, bases = 0;
      for (const ReadGroup& group : groups) {
        reads += std::ssize(group);
        for (const GroupRead& read : group) bases += std::ssize(read.bases);
      }
      const Device device = choose_device(detail::group_cost(reads, bases, scores_of(scores)),
                                          ctx.device().threads());
      if (device.backend() == Backend::gpu)
        chosen = nb::cast<const Context&>(gpu_context(device.ordinal()));
    }
    const nb::gil_scoped_release unlocked;
    results = group_consensus(chosen, groups, options, memory_budget);
  });
  nb::list all;
  for (const GroupResult& result : results) {
    nb::list found;
    for (const GroupAllele& allele : result.alleles) found.append(allele_fields(allele));
    all.append(nb::make_tuple(static_cast<int>(result.status), found, result.dropped,
                              !result.on_cpu, result.bytes_needed));
  }
  return all;
}

}  // namespace

void bind_groups(nb::module_& module) {
  nb::class_<StrandReference>(module, "StrandReference",
                              "Sequences that tell which strand of a consensus is the forward one.")
      .def(nb::init<const std::vector<std::string_view>&>(), nb::arg("sequences"))
      .def("is_reverse", &StrandReference::is_reverse, nb::arg("bases"));
  module.def("group_consensus", solve_groups, nb::arg("context"), nb::arg("groups"),
             nb::arg("reversed").none(), nb::arg("scores"), nb::arg("matrix").none(),
             nb::arg("mode").none(), nb::arg("spanning"), nb::arg("min_reads"), nb::arg("alleles"),
             nb::arg("alignment"), nb::arg("reference").none(), nb::arg("memory_budget"),
             nb::arg("gpu_context").none());
}

}  // namespace gbio::python
