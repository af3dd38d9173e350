// Lists of arrays from DLPack as ragged batches.
#pragma once

#include <string_view>
#include <vector>

#include "gbio/ragged_batch.hpp"
#include "host/python/operands.hpp"

namespace gbio::python {

// An operand of a call: a list of arrays, or one array that may have a batch axis.
struct ListOperand {
  const char* name;
  nb::handle arrays;
  std::string_view axes;  // A letter for each axis of an entry. Equal letters must have one size.
  bool is_written = false;
};

// The tables of one operand in the back end's memory.
struct RaggedTables {
  Span<void* const> pointers;
  Span<const std::int32_t> rows, cols, steps;
  Order order;

  template <class T>
  RaggedVectorBatch<T> vectors() const {
    return {typed<T>(), rows, steps};
  }
  template <class T>
  RaggedMatrixBatch<T> matrices() const {
    return {typed<T>(), rows, cols, order, steps};
  }

 private:
  template <class T>
  Span<T* const> typed() const {
    return {reinterpret_cast<T* const*>(pointers.data()), pointers.size()};
  }
};

// Checks on the host all that a ragged routine would report as a bad entry.
class Lists {
 public:
  // Unless `in_place`, the last operand must not start where another does.
  Lists(const char* routine, std::initializer_list<ListOperand> operands, bool in_place);

  std::int64_t count() const { return count_; }
  // That of all arrays, if there are any.
  nb::dlpack::dtype dtype() const { return dtype_; }

  // A view has one order, so this calls body(tables) for each mix of orders that the entries have.
  // Vectors make one call. It needs no GIL.
  void run(const Context& ctx, const std::function<void(const RaggedTables*)>& body) const;

 private:
  struct Entry {
    void* lowest;
    std::int32_t rows, cols, step;
    Order order;
  };
  using Entries = std::vector<Entry>;

  void add(const ListOperand& operand, const std::string& name, nb::handle object, bool is_item);
  void check(std::initializer_list<ListOperand> list, bool in_place) const;
  const Entry& entry(std::size_t operand, std::int64_t b) const {
    return operands_[operand][operands_[operand].size() == 1 ? 0 : b];
  }

  const char* routine_;
  std::vector<Input> arrays_;  // Keeps their memory alive.
  std::vector<Entries> operands_;
  nb::dlpack::dtype dtype_ = dtype_of<float>();
  std::int64_t count_ = 1;
};

}  // namespace gbio::python
