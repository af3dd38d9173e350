#include "gbio/poa.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <sstream>

#include "gbio/error.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/message.hpp"

namespace gbio::python {
namespace {

using detail::concat;

// Views of Python's strings, without copies. It holds each group as a tuple, so that no other
// thread can free a string while the GIL is released.
class Windows {
 public:
  explicit Windows(const nb::iterable& groups) {
    for (const nb::handle group : groups) add(group);
  }

  const std::vector<PoaWindow>& views() const { return views_; }

 private:
  void add(nb::handle group) {
    if (PyUnicode_Check(group.ptr()) || PyBytes_Check(group.ptr())) {
      throw nb::type_error(
          concat("group ", views_.size(), " is a string, not a list of them").c_str());
    }
    const nb::tuple& items = held_.emplace_back(group);
    PoaWindow& window = views_.emplace_back();
    window.reserve(items.size());
    for (const nb::handle item : items) window.push_back(sequence_of(item));
  }

  // A string, or a tuple with the fields of gbio.Read.
  PoaSequence sequence_of(nb::handle item) {
    if (!PyTuple_Check(item.ptr())) return {text_of(item)};
    const auto fields = nb::borrow<nb::tuple>(item);
    if (fields.size() != 4) throw nb::type_error(about("is a tuple but no gbio.Read").c_str());
    PoaSequence sequence{text_of(fields[0])};
    if (!fields[1].is_none()) sequence.qualities = text_of(fields[1]);
    if (!fields[2].is_none()) {
      std::pair<std::int32_t, std::int32_t> span;
      if (!nb::try_cast(fields[2], span)) {
        throw nb::value_error(about("has a span that is no pair of 32-bit integers").c_str());
      }
      sequence.span = {span.first, span.second};
    }
    if (!PyLong_CheckExact(fields[3].ptr()) && nb::try_cast(fields[3], weights_.emplace_back())) {
      sequence.weights = weights_.back();
    } else if (!nb::try_cast(fields[3], sequence.weight)) {
      throw nb::value_error(about("has a weight that is no unsigned 32-bit integer").c_str());
    }
    return sequence;
  }

  std::string_view text_of(nb::handle text) const {
    PyObject* object = text.ptr();
    if (PyBytes_Check(object)) {
      return {PyBytes_AS_STRING(object), static_cast<std::size_t>(PyBytes_GET_SIZE(object))};
    }
    if (!PyUnicode_Check(object)) {
      throw nb::type_error(
          about(concat("holds ", Py_TYPE(object)->tp_name, ", not str or bytes")).c_str());
    }
    if (!PyUnicode_IS_ASCII(object)) throw nb::value_error(about("is not ASCII").c_str());
    return {static_cast<const char*>(PyUnicode_DATA(object)),
            static_cast<std::size_t>(PyUnicode_GET_LENGTH(object))};
  }

  // A message about the sequence that is being read.
  std::string about(std::string_view problem) const {
    return concat("group ", views_.size() - 1, ", sequence ", views_.back().size(), " ", problem);
  }

  std::vector<nb::tuple> held_;
  std::deque<std::vector<std::uint32_t>> weights_;
  std::vector<PoaWindow> views_;
};

std::vector<PoaResult> solve(const Context& ctx, const nb::iterable& groups, const Scores& scores,
                             int mode, bool plain, bool trim, std::int64_t max_depth,
                             bool either_strand, std::int64_t min_coverage, bool graph,
                             std::size_t memory_budget) {
  const PoaOptions options{.scores = scores_of(scores),
                           .trim = trim,
                           .max_depth = max_depth,
                           .mode = static_cast<PoaMode>(mode),
                           .plain = plain,
                           .either_strand = either_strand,
                           .min_coverage = min_coverage,
                           .graph = graph};
  const Windows windows{groups};
  const nb::gil_scoped_release unlocked;
  return poa_consensus(ctx, windows.views(), options, memory_budget);
}

// A failed window must not pass for one with an empty consensus.
const PoaResult& checked(const PoaResult& result) {
  if (result.status == PoaStatus::ok) return result;
  if (result.status != PoaStatus::out_of_memory) throw Error(to_string(result.status));
  throw OutOfMemory(concat("the group needs at least ", result.bytes_needed, " bytes"),
                    result.bytes_needed);
}

nb::list msa_of(const PoaGraph& graph, bool with_consensus) {
  nb::list rows;
  for (const std::string& row : poa_msa(graph, with_consensus)) rows.append(text(row));
  return rows;
}

void bind_graph(nb::module_& module) {
  nb::class_<PoaGraph>(module, "PoaGraph", "The graph of one group. Nodes are numbered from 0.")
      .def_prop_ro("bases", [](const PoaGraph& graph) { return text(graph.bases); })
      .def_ro("columns", &PoaGraph::columns)
      .def_ro("consensus", &PoaGraph::consensus)
      .def_prop_ro("edges",
                   [](const PoaGraph& graph) {
                     nb::list edges;
                     for (const auto& [tail, head, weight] : graph.edges) {
                       edges.append(nb::make_tuple(tail, head, weight));
                     }
                     return edges;
                   })
      .def_prop_ro("paths",
                   [](const PoaGraph& graph) {
                     nb::list paths;
                     for (const auto& [sequence, reversed, nodes] : graph.paths) {
                       paths.append(nb::make_tuple(sequence, reversed, nodes));
                     }
                     return paths;
                   })
      .def("msa", msa_of, nb::arg("with_consensus") = false)
      .def(
          "gfa",
          [](const PoaGraph& graph, const std::vector<std::string>& names, bool with_consensus) {
            std::ostringstream out;
            write_gfa(out, graph, names, with_consensus);
            return utf8(out.view());
          },
          nb::arg("names"), nb::arg("with_consensus") = false)
      .def("dot", [](const PoaGraph& graph) {
        std::ostringstream out;
        write_dot(out, graph);
        return text(out.view());
      });
}

}  // namespace

void bind_poa(nb::module_& module) {
  bind_graph(module);
  nb::class_<PoaResult>(module, "PoaResult", "The result of one group or window.")
      .def_prop_ro("ok", [](const PoaResult& result) { return result.status == PoaStatus::ok; })
      .def_prop_ro("on_gpu", [](const PoaResult& result) { return result.route != PoaRoute::cpu; })
      .def_prop_ro("consensus",
                   [](const PoaResult& result) { return text(checked(result).consensus); })
      .def_prop_ro("coverage", [](const PoaResult& result) { return checked(result).coverage; })
      .def_prop_ro("msa",
                   [](const PoaResult& result) {
                     return checked(result).graph ? msa_of(*result.graph, false) : nb::list();
                   })
      .def_prop_ro("graph", [](const PoaResult& result) { return checked(result).graph.get(); })
      .def_ro("sequences_used", &PoaResult::sequences_used)
      .def_ro("cells", &PoaResult::cells)
      .def_ro("bytes_needed", &PoaResult::bytes_needed);
  module.def("poa", solve, nb::arg("context"), nb::arg("groups"), nb::arg("scores"),
             nb::arg("mode"), nb::arg("plain"), nb::arg("trim"), nb::arg("max_depth"),
             nb::arg("either_strand"), nb::arg("min_coverage"), nb::arg("graph"),
             nb::arg("memory_budget"));
}

}  // namespace gbio::python
