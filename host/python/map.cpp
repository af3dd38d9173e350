#include "gbio/map.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "host/mapping/blocks.hpp"
#include "host/python/bindings.hpp"

namespace gbio::python {
namespace {

using namespace detail::mapping;

std::string_view letters_of(nb::handle text) {
  if (nb::isinstance<nb::bytes>(text)) {
    const auto bytes = nb::borrow<nb::bytes>(text);
    return {bytes.c_str(), bytes.size()};
  }
  std::string_view letters;
  if (nb::try_cast(text, letters)) return letters;
  throw nb::type_error("a sequence must be str or bytes");
}

// The tuple of (name, bases) tuples keeps the views valid without the GIL.
std::vector<NamedSequence> views_of(const nb::tuple& sequences) {
  std::vector<NamedSequence> views;
  for (const nb::handle sequence : sequences) {
    const auto pair = nb::cast<nb::tuple>(sequence);
    views.push_back({letters_of(pair[0]), letters_of(pair[1])});
  }
  return views;
}

Mapper index_sequences(const Context& ctx, const nb::tuple& targets, const MapOptions& options) {
  const std::vector<NamedSequence> views = views_of(targets);
  const nb::gil_scoped_release unlocked;
  return {ctx, views, options};
}

nb::tuple index_file(const Context& ctx, const nb::bytes& path, const MapOptions& options) {
  const InputFiles files{{std::string{letters_of(path)}}};
  std::optional<std::string> warning;
  std::optional<Mapper> mapper;
  {
    const nb::gil_scoped_release unlocked;
    SequenceBlock targets;
    warning = scan_files(files, ctx.device().threads(),
                         [&](const auto& record, const auto& file) { targets.add(record, file); });
    TextBuffer buffer;
    mapper.emplace(ctx, targets.fetch(buffer, ctx.device().threads()), options);
  }
  return nb::make_tuple(std::move(*mapper), utf8(warning.value_or("")));
}

std::vector<MappedRead> map_unlocked(const Mapper& mapper,
                                     const std::vector<NamedSequence>& reads) {
  const nb::gil_scoped_release unlocked;
  return mapper.map(reads);
}

// For each read, the target's number and the later fields of each gbio.Mapping.
nb::list map_reads(const Mapper& mapper, const nb::tuple& reads) {
  nb::list all;
  for (const MappedRead& result : map_unlocked(mapper, views_of(reads))) {
    nb::list own;
    for (const Mapping& hit : result.mappings) {
      own.append(nb::make_tuple(hit.target, hit.target_begin, hit.target_end, hit.read_begin,
                                hit.read_end, hit.reverse ? -1 : 1, hit.quality, hit.matches,
                                hit.block_length, hit.primary, hit.score, hit.anchor_count,
                                hit.divergence));
    }
    all.append(own);
  }
  return all;
}

nb::str map_to_paf(const Mapper& mapper, const nb::tuple& reads, bool print_unmapped) {
  const std::vector<NamedSequence> views = views_of(reads);
  std::string text;
  for (std::size_t index = 0; const MappedRead& result : map_unlocked(mapper, views)) {
    mapper.append_paf(views[index++], result, text, print_unmapped);
  }
  return utf8(text);
}

nb::list names_of(const Mapper& mapper) {
  nb::list names;
  for (const std::string& name : mapper.target_names()) names.append(utf8(name));
  return names;
}

}  // namespace

void bind_map(nb::module_& module) {
  nb::class_<SketchOptions>(module, "SketchOptions")
      .def_rw("k", &SketchOptions::k)
      .def_rw("w", &SketchOptions::w);
  nb::class_<ChainOptions>(module, "ChainOptions")
      .def_rw("max_gap", &ChainOptions::max_gap)
      .def_rw("band", &ChainOptions::band)
      .def_rw("long_band", &ChainOptions::long_band)
      .def_rw("min_score", &ChainOptions::min_score)
      .def_rw("min_anchors", &ChainOptions::min_anchors);
  nb::class_<MapOptions>(module, "MapOptions")
      .def_static("preset", &MapOptions::preset)
      .def_rw("sketch", &MapOptions::sketch)
      .def_rw("chain", &MapOptions::chain)
      .def_rw("max_secondaries", &MapOptions::max_secondaries)
      .def_rw("secondaries", &MapOptions::secondaries);
  nb::class_<Mapper>(module, "Mapper")
      .def_static("of_sequences", index_sequences)
      .def_static("of_file", index_file)
      .def("map", map_reads)
      .def("paf", map_to_paf)
      .def("names", names_of)
      .def("lengths", &Mapper::target_lengths);
}

}  // namespace gbio::python
