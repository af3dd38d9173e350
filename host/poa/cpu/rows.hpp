// A graph, or a part of it, as the rows of an alignment matrix.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gbio/span.hpp"

namespace gbio::detail::poa {

struct Row {
  std::int32_t node = 0;
  std::int32_t first_predecessor = 0;
  std::int32_t predecessor_count = 0;
  std::int32_t last_successor = 0;  // 0 for a sink.
  std::int32_t depth = 0;           // The fewest nodes on a path from a source, itself included.
  std::uint8_t base = 0;
};

// Row 0 stands for no node, and is the only predecessor of each source. The nodes follow by rank.
struct Rows {
  std::vector<Row> rows;
  std::vector<std::int32_t> predecessor_rows;
  std::int32_t max_depth = 0;

  std::int32_t size() const { return static_cast<std::int32_t>(rows.size()); }
  const Row& operator[](std::int32_t row) const { return rows[row]; }

  // In the order of the node's in-edges.
  Span<const std::int32_t> predecessors(std::int32_t row) const {
    return {&predecessor_rows[rows[row].first_predecessor], rows[row].predecessor_count};
  }

  // Rows are built in order: each is begun, follows its predecessors, and is added.
  void clear() {
    rows.assign(1, {});
    predecessor_rows.clear();
    max_depth = 0;
  }
  Row begin_row(std::int32_t node, std::uint8_t base) const {
    return {.node = node,
            .first_predecessor = static_cast<std::int32_t>(predecessor_rows.size()),
            .depth = INT32_MAX,
            .base = base};
  }
  void follow(Row& row, std::int32_t predecessor) {
    predecessor_rows.push_back(predecessor);
    rows[predecessor].last_successor = size();
    row.depth = std::min(row.depth, rows[predecessor].depth + 1);
    ++row.predecessor_count;
  }
  std::int32_t add(const Row& row) {
    max_depth = std::max(max_depth, row.depth);
    rows.emplace_back() = row;  // push_back would take it through memory.
    return size() - 1;
  }
};

}  // namespace gbio::detail::poa
