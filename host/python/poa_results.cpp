// PoaResult and PoaGraph as Python's classes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "gbio/error.hpp"
#include "gbio/poa.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/message.hpp"

namespace gbio::python {
namespace {

using detail::concat;

// What pickle stores, in the order of the structs' fields, so that results can leave a process.
using Nodes = std::vector<std::int32_t>;
using Edges = std::vector<std::tuple<std::int32_t, std::int32_t, std::int64_t>>;
using Paths = std::vector<std::tuple<std::int64_t, bool, Nodes>>;
using GraphState = std::tuple<nb::bytes, Nodes, Edges, Paths, Nodes>;
using ResultState = std::tuple<int, int, nb::bytes, std::vector<std::uint32_t>, std::int64_t,
                               std::int64_t, std::size_t, std::optional<GraphState>, bool>;

Edges edges_of(const PoaGraph& graph) {
  Edges edges;
  for (const auto& [tail, head, weight] : graph.edges) edges.emplace_back(tail, head, weight);
  return edges;
}

Paths paths_of(const PoaGraph& graph) {
  Paths paths;
  for (const auto& [index, reversed, nodes] : graph.paths)
    paths.emplace_back(index, reversed, nodes);
  return paths;
}

GraphState graph_state_of(const PoaGraph& graph) {
  return {nb::bytes(graph.bases.data(), graph.bases.size()), graph.columns, edges_of(graph),
          paths_of(graph), graph.consensus};
}

PoaGraph graph_from(const GraphState& state) {
  const auto& [bases, columns, edges, paths, consensus] = state;
  PoaGraph graph{{bases.c_str(), bases.size()}, columns, {}, {}, consensus};
  for (const auto& [tail, head, weight] : edges) graph.edges.push_back({tail, head, weight});
  for (const auto& [index, reversed, nodes] : paths)
    graph.paths.push_back({index, reversed, nodes});
  return graph;
}

ResultState state_of(const PoaResult& result) {
  return {static_cast<int>(result.status),
          static_cast<int>(result.route),
          nb::bytes(result.consensus.data(), result.consensus.size()),
          result.coverage,
          result.sequences_used,
          result.cells,
          result.bytes_needed,
          result.graph ? std::optional{graph_state_of(*result.graph)} : std::nullopt,
          result.touched_band_edge};
}

void restore(PoaResult& result, const ResultState& state) {
  const auto& [status, route, consensus, coverage, used, cells, bytes, graph, touched] = state;
  new (&result) PoaResult{static_cast<PoaStatus>(status),
                          static_cast<PoaRoute>(route),
                          {consensus.c_str(), consensus.size()},
                          coverage,
                          used,
                          cells,
                          bytes,
                          graph ? std::make_shared<PoaGraph>(graph_from(*graph)) : nullptr,
                          touched};
}

// A failed window must not pass for one with an empty consensus.
const PoaResult& checked(const PoaResult& result) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): Python owns the result.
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
      .def_prop_ro("edges", edges_of)
      .def_prop_ro("paths", paths_of)
      .def("__getstate__", graph_state_of)
      .def("__setstate__",
           [](PoaGraph& graph, const GraphState& state) {
             new (&graph) PoaGraph{graph_from(state)};
           })
      .def("msa", msa_of, nb::arg("with_consensus") = false)
      .def(
          "gfa",
          [](const PoaGraph& graph, const std::vector<std::string>& names, bool with_consensus) {
            std::ostringstream out;
            out.exceptions(std::ios::badbit);  // It would hide a lack of memory.
            write_gfa(out, graph, names, with_consensus);
            return utf8(out.view());
          },
          nb::arg("names"), nb::arg("with_consensus") = false)
      .def("dot", [](const PoaGraph& graph) {
        std::ostringstream out;
        out.exceptions(std::ios::badbit);
        write_dot(out, graph);
        return text(out.view());
      });
}

}  // namespace

void bind_poa_results(nb::module_& module) {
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
      .def_ro("bytes_needed", &PoaResult::bytes_needed)
      .def_ro("touched_band_edge", &PoaResult::touched_band_edge)
      .def("__getstate__", state_of)
      .def("__setstate__", restore);
}

}  // namespace gbio::python
