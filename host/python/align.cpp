// Pairwise alignment. Results go to Python as the bytes of their arrays.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "gbio/pairwise.hpp"
#include "host/choice/align_cost.hpp"
#include "host/python/automatic.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/sequence_list.hpp"

namespace gbio::python {
namespace {

// A copy of Python's strings in one text, which stays valid without the GIL.
class JoinedSequences : public detail::SequenceList {
 public:
  JoinedSequences(std::string_view name, const nb::list& items) {
    for (const nb::handle item : items) {
      const auto problem = [&](const auto&... parts) {
        return detail::concat(name, "[", size(), "] ", parts...);
      };
      std::string_view bases;
      if (PyBytes_Check(item.ptr())) {
        bases = {PyBytes_AS_STRING(item.ptr()),
                 static_cast<std::size_t>(PyBytes_GET_SIZE(item.ptr()))};
      } else if (!PyUnicode_Check(item.ptr())) {
        throw nb::type_error(problem("is neither str nor bytes").c_str());
      } else if (!PyUnicode_IS_ASCII(item.ptr())) {
        throw nb::value_error(problem("is not ASCII").c_str());
      } else {
        bases = nb::cast<std::string_view>(item);
      }
      if (std::ssize(bases) > kAlignMaxLength) {
        throw nb::value_error(
            problem("has ", bases.size(), " bases, and the most is ", kAlignMaxLength).c_str());
      }
      add(bases);
    }
  }

  std::int64_t length(std::int64_t pair) const {
    return size() == 0 ? 0 : std::ssize((*this)[pair % size()]);
  }
};

template <class T>
nb::bytes bytes_of(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

Span<const std::uint32_t> cigar_in(const nb::bytes& bytes) {
  return {static_cast<const std::uint32_t*>(bytes.data()),
          static_cast<std::int64_t>(bytes.size() / 4)};
}

// `numbers` are match, mismatch, other, gap, extend and the end bonus, and `optional` are gap2,
// extend2, the band and the z-drop.
AlignOptions align_options(int mode, const std::array<bool, 4>& free_ends, int ties,
                           const std::optional<nb::bytes>& matrix,
                           const std::array<int, 6>& numbers,
                           const std::array<std::optional<int>, 4>& optional,
                           std::size_t memory_budget) {
  return {static_cast<AlignMode>(mode),
          {free_ends[0], free_ends[1], free_ends[2], free_ends[3]},
          static_cast<AlignTies>(ties),
          matrix ? ScoreMatrix::load({matrix->c_str(), matrix->size()})
                 : ScoreMatrix::dna(numbers[0], numbers[1], numbers[2]),
          numbers[3],
          numbers[4],
          optional[0],
          optional[1],
          optional[2],
          optional[3],
          numbers[5],
          memory_budget};
}

nb::tuple align_lists(Context ctx, const nb::list& query_list, const nb::list& target_list,
                      const AlignOptions& options, int output_index,
                      const nb::object& gpu_context) {
  const JoinedSequences queries{"queries", query_list}, targets{"targets", target_list};
  const auto output = static_cast<AlignOutput>(output_index);
  if (!gpu_context.is_none()) {
    detail::JobCost cost;
    for (std::int64_t pair = 0; pair < std::max(queries.size(), targets.size()); ++pair) {
      cost += detail::align_cost(queries.length(pair), targets.length(pair), options, output);
    }
    const Device device = choose_device(cost, ctx.device().threads());
    if (device.backend() == Backend::gpu)
      ctx = nb::cast<const Context&>(gpu_context(device.ordinal()));
  }
  const Alignments all = [&] {
    const nb::gil_scoped_release unlocked;
    return align_batch(ctx, queries.batch(), targets.batch(), options, output);
  }();
  return nb::make_tuple(bytes_of(all.scores), bytes_of(all.status), bytes_of(all.intervals),
                        bytes_of(all.cigar_offsets), bytes_of(all.cigars),
                        ctx.backend() == Backend::gpu);
}

}  // namespace

void bind_align(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<AlignOptions>(module, "AlignOptions");  // NOLINT(bugprone-unused-raii)
  module.def("align_options", align_options, "mode"_a, "free_ends"_a, "ties"_a, "matrix"_a.none(),
             "numbers"_a, "optional"_a, "memory_budget"_a);
  module.def("align", align_lists, "context"_a, "queries"_a, "targets"_a, "options"_a, "output"_a,
             "gpu_context"_a.none());
  module.def("cigar_text",
             [](const nb::bytes& cigar, bool merge) { return cigar_text(cigar_in(cigar), merge); });
}

}  // namespace gbio::python
