#include "host/python/lists.hpp"

#include <climits>
#include <map>

#include "gbio/buffer.hpp"

namespace gbio::python {

using detail::concat;
using detail::refuse;

Lists::Lists(const char* routine, std::initializer_list<ListOperand> operands, bool in_place)
    : routine_(routine) {
  for (const ListOperand& operand : operands) {
    operands_.emplace_back();
    if (!nb::isinstance<nb::list>(operand.arrays)) {
      add(operand, operand.name, operand.arrays, false);
      continue;
    }
    for (const nb::handle item : operand.arrays)
      add(operand, concat(operand.name, '[', operands_.back().size(), ']'), item, true);
  }
  for (const Entries& entries : operands_) {
    if (entries.size() != 1) count_ = std::ssize(entries);
  }
  check(operands, in_place);
}

void Lists::add(const ListOperand& operand, const std::string& name, nb::handle object,
                bool is_item) {
  Input array;
  if (Output written; operand.is_written && nb::try_cast(object, written, false)) {
    array = Input{written};
  } else if (operand.is_written || !nb::try_cast(object, array, false)) {
    refuse(routine_, name, operand.is_written ? " cannot be written" : " cannot be read");
  }
  if (arrays_.empty()) dtype_ = array.dtype();
  if (array.dtype() != dtype_) {
    throw nb::type_error(concat("gbio::", routine_, ": the element type of ", name,
                                " does not go with that of the other arrays")
                             .c_str());
  }
  const std::size_t axes = operand.axes.size();
  const bool is_batch = !is_item && array.ndim() == axes + 1;
  if (array.ndim() != axes && !is_batch)
    refuse(routine_, name, " has ", array.ndim(), " axes, not ", axes);

  const std::size_t first = is_batch ? 1 : 0;
  const auto rows = static_cast<std::int64_t>(array.shape(first));
  const auto cols = static_cast<std::int64_t>(axes == 2 ? array.shape(first + 1) : 1);
  // The stride of an axis without a second element means nothing.
  const bool is_empty = rows == 0 || cols == 0;
  const std::int64_t down = rows > 1 && !is_empty ? array.stride(first) : cols;
  const std::int64_t across = cols > 1 && !is_empty ? array.stride(first + 1) : 1;
  const bool by_rows = axes == 1 || (across == 1 && down >= cols);
  if (!by_rows && !((rows == 1 || down == 1) && across >= rows))
    refuse(routine_, name, " must have its rows or its columns in order, and without gaps");
  const std::int64_t step = by_rows ? down : across;
  if (std::max({rows, cols, std::abs(step)}) > INT_MAX)
    refuse(routine_, name, " has a size or a stride above ", INT_MAX);
  if (operand.is_written && step == 0 && !is_empty)
    refuse(routine_, "the elements of ", name, " overlap");
  const auto size = static_cast<std::int64_t>(array.itemsize());
  const bool is_complex = dtype_.code == dtype_of<std::complex<float>>().code;
  if (reinterpret_cast<std::uintptr_t>(array.data()) % (is_complex ? size / 2 : size) != 0)
    refuse(routine_, name, " is not aligned for its type");

  for (std::int64_t b = 0; b < batch_count_of(array, axes); ++b) {
    // DLPack points at the first element, and a view at the lowest address.
    const std::int64_t offset = b * array.stride(0) + (step < 0 ? (rows - 1) * step : 0);
    char* start = static_cast<char*>(const_cast<void*>(array.data()));
    operands_.back().push_back({is_empty ? nullptr : start + offset * size,
                                static_cast<std::int32_t>(rows), static_cast<std::int32_t>(cols),
                                static_cast<std::int32_t>(step),
                                by_rows ? Order::row_major : Order::column_major});
  }
  arrays_.push_back(std::move(array));
}

void Lists::check(std::initializer_list<ListOperand> list, bool in_place) const {
  const ListOperand* operands = list.begin();
  const std::size_t last = list.size() - 1;
  for (std::size_t o = 0; o <= last; ++o) {
    const std::int64_t own = std::ssize(operands_[o]);
    if (own != count_ && (own != 1 || operands[o].is_written))
      refuse(routine_, operands[o].name, " has ", own, " entries, but another has ", count_);
    if (!operands[o].is_written) continue;
    std::vector<void*> starts;
    for (const Entry& written : operands_[o]) {
      if (written.lowest != nullptr) starts.push_back(written.lowest);
    }
    std::ranges::sort(starts);
    if (std::ranges::adjacent_find(starts) != starts.end())
      refuse(routine_, operands[o].name, " is written, but has one array twice");
  }
  for (std::int64_t b = 0; b < count_; ++b) {
    std::array<std::pair<const char*, std::int32_t>, 26> sizes{};  // With who gave it, by letter.
    for (std::size_t o = 0; o <= last; ++o) {
      const Entry& own = entry(o, b);
      for (std::size_t axis = 0; axis < operands[o].axes.size(); ++axis) {
        auto& [giver, expected] = sizes.at(operands[o].axes[axis] - 'a');
        const std::int32_t size = axis == 0 ? own.rows : own.cols;
        if (giver != nullptr && size != expected) {
          refuse(routine_, "in entry ", b, ", axis ", axis, " of ", operands[o].name, " has ", size,
                 " elements, but ", giver, " calls for ", expected);
        }
        giver = operands[o].name;
        expected = size;
      }
      if (!in_place && o < last && own.lowest != nullptr && own.lowest == entry(last, b).lowest)
        refuse(routine_, "in entry ", b, ", ", operands[last].name, " overlaps ", operands[o].name);
    }
  }
}

void Lists::run(const Context& ctx, const std::function<void(const RaggedTables*)>& body) const {
  std::map<unsigned, std::vector<std::int64_t>> by_orders;
  for (std::int64_t b = 0; b < count_; ++b) {
    unsigned orders = 0;
    for (std::size_t o = 0; o < operands_.size(); ++o)
      orders = 2 * orders + (entry(o, b).order == Order::row_major ? 1 : 0);
    by_orders[orders].push_back(b);
  }
  for (const auto& [orders, numbers] : by_orders) {
    const std::int64_t count = std::ssize(numbers);
    std::vector<void*> pointers;
    std::vector<std::int32_t> sizes;
    for (std::size_t o = 0; o < operands_.size(); ++o) {
      for (const std::int64_t b : numbers) pointers.push_back(entry(o, b).lowest);
      for (const auto size : {&Entry::rows, &Entry::cols, &Entry::step}) {
        for (const std::int64_t b : numbers) sizes.push_back(entry(o, b).*size);
      }
    }
    const Buffer<void*> all_pointers{ctx, pointers};
    const Buffer<std::int32_t> all_sizes{ctx, sizes};
    std::vector<RaggedTables> tables;
    for (std::size_t o = 0; o < operands_.size(); ++o) {
      const std::int32_t* rows = all_sizes.data() + 3 * o * count;
      tables.push_back({{all_pointers.data() + o * count, count},
                        {rows, count},
                        {rows + count, count},
                        {rows + 2 * count, count},
                        entry(o, numbers[0]).order});
    }
    body(tables.data());
  }
}

}  // namespace gbio::python
