// The parts of gbio._core. It is private: the package's Python files give it defaults and docs.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "gbio/poa.hpp"

namespace gbio::python {

namespace nb = nanobind;

// The arrays of one POA call.
struct PoaArrays {
  std::vector<PyObject*> items;     // The sequences of all groups.
  std::vector<std::size_t> starts;  // Of each group in `items`, and then the end.
  std::vector<PoaWindow> views;
};

// A context that the package keeps from call to call, and that its users never see.
class HiddenContext : public Context {
 public:
  // Without an ordinal it is a CPU context.
  HiddenContext(std::optional<int> ordinal, int threads, std::optional<std::uintptr_t> stream);
  ~HiddenContext();
  HiddenContext(const HiddenContext&) = delete;
  HiddenContext& operator=(const HiddenContext&) = delete;

  // Kept for the next call, since mapping their pages anew would take longer than filling them.
  // The GIL guards them.
  PoaArrays spare_arrays;
};

void bind_align(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_factor(nb::module_& module);
void bind_groups(nb::module_& module);
void bind_map(nb::module_& module);
void bind_poa(nb::module_& module);
void bind_poa_results(nb::module_& module);
void bind_polish(nb::module_& module);
void bind_ragged(nb::module_& module);

// Calls use(views) with views of Python's groups of sequences. It may release the GIL.
void with_windows(HiddenContext& ctx, const nb::iterable& groups,
                  const std::function<void(const std::vector<PoaWindow>&)>& use);

// In the order of the fields of PoaScores.
using Scores = std::array<std::optional<int>, 6>;

inline PoaScores scores_of(const Scores& scores) {
  if (!scores[0] || !scores[1] || !scores[2]) {
    throw nb::type_error("the match, mismatch and gap scores must not be None");
  }
  return {*scores[0], *scores[1], *scores[2], scores[3], scores[4], scores[5]};
}

// Bases, with a character for each byte.
inline nb::str text(std::string_view bytes) {
  PyObject* decoded = PyUnicode_DecodeLatin1(bytes.data(), std::ssize(bytes), nullptr);
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

// Text with users' names in it, which need not be valid UTF-8.
inline nb::str utf8(std::string_view bytes) {
  PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace gbio::python
