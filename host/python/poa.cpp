#include "gbio/poa.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <span>
#include <utility>

#include "gbio/poa_warnings.hpp"
#include "host/python/automatic.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::python {
namespace {

using detail::concat;

// The groups that a thread takes at a time.
constexpr std::int64_t kPerTask = 256;

// The peek functions read immutable objects of the usual types, and give nothing for any other.
// They run no Python code and change no reference count, so they need no GIL.

std::optional<std::string_view> peek_text(PyObject* object) {
  if (PyBytes_Check(object)) {
    return std::string_view(PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object));
  }
  if (!PyUnicode_Check(object) || !PyUnicode_IS_ASCII(object)) return {};
  return std::string_view(static_cast<const char*>(PyUnicode_DATA(object)),
                          PyUnicode_GET_LENGTH(object));
}

template <class Integer>
bool peek_integer(PyObject* object, Integer& result) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  const long value = PyLong_AsLongAndOverflow(object, &overflow);
  result = static_cast<Integer>(value);
  return overflow == 0 && std::in_range<Integer>(value);
}

bool is_tuple_of(PyObject* object, Py_ssize_t size) {
  return PyTuple_Check(object) && PyTuple_GET_SIZE(object) == size;
}

// The fields of gbio.Read.
enum Field { kBases, kQualities, kSpan, kWeight, kFields };

void prefetch_fields(PyObject* item) {
  if (!is_tuple_of(item, kFields)) return;
  for (const Field field : {kBases, kQualities, kSpan}) {
    __builtin_prefetch(PyTuple_GET_ITEM(item, field));
  }
}

std::optional<PoaSequence> peek_sequence(PyObject* item) {
  const bool is_read = is_tuple_of(item, kFields);
  const auto bases = peek_text(is_read ? PyTuple_GET_ITEM(item, kBases) : item);
  if (!bases) return {};
  PoaSequence sequence{*bases};
  if (!is_read) return sequence;
  if (PyObject* field = PyTuple_GET_ITEM(item, kQualities); field != Py_None) {
    const auto qualities = peek_text(field);
    if (!qualities) return {};
    sequence.qualities = *qualities;
  }
  if (PyObject* span = PyTuple_GET_ITEM(item, kSpan); span != Py_None) {
    if (!is_tuple_of(span, 2) || !peek_integer(PyTuple_GET_ITEM(span, 0), sequence.span.begin) ||
        !peek_integer(PyTuple_GET_ITEM(span, 1), sequence.span.end)) {
      return {};
    }
  }
  if (!peek_integer(PyTuple_GET_ITEM(item, kWeight), sequence.weight)) return {};
  return sequence;
}

// A reference to each sequence, so that no other thread can free it while the GIL is released.
class Held : public PoaArrays {
 public:
  explicit Held(PoaArrays& spare) : spare_(spare) {
    std::swap<PoaArrays>(*this, spare_);
    items.clear();
    starts.assign(1, 0);
  }

  ~Held() {
    for_each_item(0, [](PyObject* item) { Py_DECREF(item); });
    std::swap<PoaArrays>(*this, spare_);
  }

  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  void add(nb::handle group) {
    if (PyUnicode_Check(group.ptr()) || PyBytes_Check(group.ptr())) {
      throw nb::type_error(
          concat("group ", starts.size() - 1, " is a string, not a list of them").c_str());
    }
    const nb::object listed =
        PyList_CheckExact(group.ptr()) ? nb::borrow(group) : nb::object{nb::tuple(group)};
    PyObject** const first = PySequence_Fast_ITEMS(listed.ptr());
    items.insert(items.end(), first, first + PySequence_Fast_GET_SIZE(listed.ptr()));
    for_each_item(starts.back(), [](PyObject* item) { Py_INCREF(item); });
    starts.push_back(items.size());
  }

 private:
  template <class Visit>
  void for_each_item(std::size_t begin, Visit visit) const {
    constexpr std::size_t kAhead = 32;
    for (std::size_t at = begin; at < items.size(); ++at) {
      if (at + kAhead < items.size()) __builtin_prefetch(items[at + kAhead], 1);
      visit(items[at]);
    }
  }

  PoaArrays& spare_;  // Guarded by the GIL.
};

// Views of Python's strings, without copies.
class Windows {
 public:
  // One thread would take as long to visit the objects as a GPU takes to align them.
  Windows(HiddenContext& ctx, const nb::iterable& groups) : held_(ctx.spare_arrays) {
    for (const nb::handle group : groups) held_.add(group);
    const std::int64_t count = std::ssize(held_.starts) - 1;
    held_.views.resize(count);
    {
      const nb::gil_scoped_release unlocked;
      const auto peek_groups = [&](int, std::int64_t task) {
        const std::int64_t begin = task * kPerTask;
        for (auto at = begin; at < std::min(begin + kPerTask, count); ++at) peek_group(at);
      };
      detail::parallel_for(ctx.device().threads(), detail::divide_up(count, kPerTask), peek_groups);
    }
    for (group_ = 0; group_ < held_.views.size(); ++group_) {
      PoaWindow& window = held_.views[group_];
      for (PyObject* item : items_of(group_).subspan(window.size())) {
        window.push_back(convert(item));
      }
    }
  }

  const std::vector<PoaWindow>& views() const { return held_.views; }

 private:
  std::span<PyObject* const> items_of(std::size_t group) const {
    return {held_.items.data() + held_.starts[group], held_.items.data() + held_.starts[group + 1]};
  }

  // Stops at the first sequence that needs `convert`.
  void peek_group(std::int64_t index) {
    const std::span items = items_of(index);
    for (PyObject* item : items) prefetch_fields(item);
    PoaWindow& window = held_.views[index];
    window.clear();
    window.reserve(items.size());
    for (PyObject* item : items) {
      const auto sequence = peek_sequence(item);
      if (!sequence) return;
      window.push_back(*sequence);
    }
  }

  // Takes any type of integer or list too, or says what is wrong.
  PoaSequence convert(nb::handle item) {
    if (!PyTuple_Check(item.ptr())) return {text_of(item)};
    const auto fields = nb::borrow<nb::tuple>(item);
    if (fields.size() != kFields)
      throw nb::type_error(about("is a tuple but no gbio.Read").c_str());
    const auto field = [&](Field which) { return PyTuple_GET_ITEM(item.ptr(), which); };
    PoaSequence sequence{text_of(field(kBases))};
    if (field(kQualities) != Py_None) sequence.qualities = text_of(field(kQualities));
    if (const nb::handle given = field(kSpan); !given.is_none()) {
      std::pair<std::int32_t, std::int32_t> span;
      if (!nb::try_cast(given, span)) {
        throw nb::value_error(about("has a span that is no pair of 32-bit integers").c_str());
      }
      sequence.span = {span.first, span.second};
    }
    const nb::handle weight = field(kWeight);
    if (PySequence_Check(weight.ptr()) && nb::try_cast(weight, weights_.emplace_back())) {
      sequence.weights = weights_.back();
    } else if (!nb::try_cast(weight, sequence.weight)) {
      throw nb::value_error(about("has a weight that is no unsigned 32-bit integer").c_str());
    }
    return sequence;
  }

  std::string_view text_of(nb::handle text) const {
    if (const auto view = peek_text(text.ptr())) return *view;
    if (PyUnicode_Check(text.ptr())) throw nb::value_error(about("is not ASCII").c_str());
    throw nb::type_error(
        about(concat("holds ", Py_TYPE(text.ptr())->tp_name, ", not str or bytes")).c_str());
  }

  // A message about the sequence that is being converted.
  std::string about(std::string_view problem) const {
    return concat("group ", group_, ", sequence ", held_.views[group_].size(), " ", problem);
  }

  Held held_;
  std::deque<std::vector<std::uint32_t>> weights_;
  std::size_t group_ = 0;
};

// One thread would take longer over the estimate than a GPU over the work.
detail::JobCost cost_of(Span<const PoaWindow> windows, const PoaOptions& options, int threads) {
  const nb::gil_scoped_release unlocked;
  std::vector<detail::JobCost> costs(detail::divide_up(windows.size(), kPerTask));
  detail::parallel_for(threads, std::ssize(costs), [&](int, std::int64_t task) {
    const std::int64_t begin = task * kPerTask;
    costs[task] = detail::poa_cost(
        windows.subspan(begin, std::min(kPerTask, windows.size() - begin)), options);
  });
  detail::JobCost sum;
  for (const detail::JobCost& cost : costs) sum += cost;
  return sum;
}

// With `gpu_context`, which gives the context of an ordinal, the work may move there from `ctx`.
std::vector<PoaResult> solve(HiddenContext& ctx, const nb::iterable& groups, const Scores& scores,
                             int mode, bool plain, bool trim, std::int64_t max_depth,
                             bool either_strand, std::int64_t min_coverage, bool graph, bool banded,
                             const std::optional<nb::bytes>& matrix, double min_coverage_share,
                             const std::vector<std::int64_t>& min_coverages,
                             std::size_t memory_budget, const nb::object& gpu_context) {
  PoaOptions options{.scores = scores_of(scores),
                     .trim = trim,
                     .max_depth = max_depth,
                     .mode = static_cast<PoaMode>(mode),
                     .plain = plain,
                     .either_strand = either_strand,
                     .min_coverage = min_coverage,
                     .graph = graph,
                     .banded = banded,
                     .min_coverage_share = min_coverage_share,
                     .min_coverages = min_coverages};
  if (matrix) options.matrix = ScoreMatrix::load({matrix->c_str(), matrix->size()});
  const Windows windows{ctx, groups};
  Context chosen = ctx;
  const int threads = ctx.device().threads();
  if (!gpu_context.is_none()) {
    const Device device = choose_device(cost_of(windows.views(), options, threads), threads);
    if (device.backend() == Backend::gpu) {
      chosen = nb::cast<const Context&>(gpu_context(device.ordinal()));
    }
  }
  std::vector<PoaResult> results;
  PoaWarnings warnings{options};
  {
    const nb::gil_scoped_release unlocked;
    // A GPU leaves cores free, which look for the warnings meanwhile.
    const bool overlaps = chosen.backend() == Backend::gpu && windows.views().size() > kPerTask;
    detail::parallel_for(overlaps ? 2 : 1, 2, [&](int, std::int64_t task) {
      if (task == 0) {
        results = poa_consensus(chosen, windows.views(), options, memory_budget);
      } else {
        warnings.add(windows.views(), overlaps ? threads / 2 : threads);
      }
    });
  }
  for (const std::string& text : warnings.texts()) {
    if (PyErr_WarnEx(PyExc_UserWarning, text.c_str(), 2) != 0) throw nb::python_error();
  }
  return results;
}

}  // namespace

void with_windows(HiddenContext& ctx, const nb::iterable& groups,
                  const std::function<void(const std::vector<PoaWindow>&)>& use) {
  use(Windows{ctx, groups}.views());
}

void bind_poa(nb::module_& module) {
  bind_poa_results(module);
  module.def("poa", solve, nb::arg("context"), nb::arg("groups"), nb::arg("scores"),
             nb::arg("mode"), nb::arg("plain"), nb::arg("trim"), nb::arg("max_depth"),
             nb::arg("either_strand"), nb::arg("min_coverage"), nb::arg("graph"), nb::arg("banded"),
             nb::arg("matrix").none(), nb::arg("min_coverage_share"), nb::arg("min_coverages"),
             nb::arg("memory_budget"), nb::arg("gpu_context").none());
}

}  // namespace gbio::python
