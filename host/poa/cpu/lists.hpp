// Append-only lists that share one pool, so that a graph allocates nothing once it is warm.
#pragma once

#include <cstdint>
#include <new>
#include <vector>

namespace gbio::detail::poa {

constexpr std::int32_t kNone = -1;

struct List {
  std::int32_t first = kNone;
  std::int32_t last = kNone;

  bool empty() const { return first == kNone; }
};

template <class T>
class ListPool {
  struct Entry {
    T value;
    std::int32_t next;
  };

  // Both a range and its iterator. It holds an index, so appending to the pool leaves it valid.
  template <class Entries>
  struct Cursor {
    Entries& entries;
    std::int32_t at;

    Cursor begin() const { return *this; }
    std::int32_t end() const { return kNone; }
    bool operator!=(std::int32_t index) const { return at != index; }
    void operator++() { at = entries[at].next; }
    auto& operator*() const { return entries[at].value; }
  };

 public:
  void clear() { entries_.clear(); }
  std::int32_t size() const { return static_cast<std::int32_t>(entries_.size()); }

  void append(List& list, T value) {
    if (entries_.size() == INT32_MAX) throw std::bad_alloc();
    const auto index = static_cast<std::int32_t>(entries_.size());
    entries_.push_back({value, kNone});
    (list.empty() ? list.first : entries_[list.last].next) = index;
    list.last = index;
  }

  // The values of all lists, in the order in which they were appended.
  std::vector<T> values() const {
    std::vector<T> values;
    values.reserve(entries_.size());
    for (const Entry& entry : entries_) values.push_back(entry.value);
    return values;
  }

  auto operator[](List list) { return Cursor<std::vector<Entry>>{entries_, list.first}; }
  auto operator[](List list) const {
    return Cursor<const std::vector<Entry>>{entries_, list.first};
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace gbio::detail::poa
