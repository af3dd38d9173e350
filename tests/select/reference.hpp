// One read's selection, written out rule by rule as docs/select.md states them. It shares no code
// with the library: ranges are swapped whole, and the tree has every node.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

namespace gbio::test {

// A hit of any type of row.
struct Taken {
  std::int64_t read;
  std::uint64_t row;
  std::uint32_t position = 0;
  bool reverse_complement = false;
  bool reverse_index = false;
  bool top = false;

  auto operator<=>(const Taken&) const = default;  // NOLINT(modernize-use-nullptr)
  friend std::ostream& operator<<(std::ostream& out, const Taken& hit) {
    return out << hit.read << ':' << hit.row << '@' << hit.position << (hit.top ? "t" : "");
  }
};

class ReferenceRead {
 public:
  struct Range {
    Taken next;
    std::uint64_t size;
  };

  std::vector<Range> slots;
  bool top = false;

  void insert(const Range& range, std::int64_t max_hits) {
    if (range.size == 0) return;
    if (max_hits > 0 && n() == max_hits) remove(0);
    slots.push_back(range);
    settle(n() - 1, 2);
  }

  void start(const std::string& name, bool top_seed) {
    top = top_seed;
    x_ = 5381;
    for (const char* c = name.c_str(); *c != 0; ++c) x_ = (33 * x_) ^ static_cast<signed char>(*c);
    leaves_ = std::bit_ceil(slots.size());
    tree_.assign(2 * leaves_, 0.0F);
    for (int i = top_seed ? 1 : 0; i < n(); ++i) {
      const auto size = static_cast<float>(slots[i].size);
      set_leaf(i, 1.0F / (size * size));
    }
  }

  std::vector<Taken> round(bool randomized, int k) {
    std::vector<Taken> hits;
    if (slots.empty()) return hits;
    for (int i = (n() - 1) & ~1; i >= 0; i -= 2) {
      if (i + 1 >= n()) continue;
      if (size(i + 1) > size(i)) std::swap(slots[i], slots[i + 1]);
      sink(i + 1, 2 * i + 2);
      sink(i, 2 * i + 2);
    }
    for (int step = 0; step < k; ++step) {
      if (!(randomized ? step_randomized(hits) : step_best_first(hits))) break;
    }
    return hits;
  }

 private:
  int n() const { return static_cast<int>(slots.size()); }
  std::uint64_t size(int i) const { return slots[i].size; }
  static int q(int i) { return (i / 2 - 1) | 1; }
  bool beats(int a, int b, int parity) const {
    return parity == 0 ? size(a) > size(b) : size(a) < size(b);
  }

  void rise(int i, int f) {
    while (i >= f) {
      const int parent = i % 2 == 1 ? q(i) : q(i) - 1;
      if (!beats(i, parent, i % 2)) return;
      std::swap(slots[i], slots[parent]);
      i = parent;
    }
  }

  void settle(int i, int f) {
    if (n() == 1) return;
    const int partner = i % 2 == 1 ? (2 * i < n() ? 2 * i : i - 1) : (i + 1 < n() ? i + 1 : q(i));
    const int odd = i % 2 == 1 ? i : partner;
    if (size(odd) <= size(i + partner - odd)) return rise(i, f);
    std::swap(slots[i], slots[partner]);
    rise(partner, f);
  }

  void sink(int i, int f) {
    while (true) {
      int child = i % 2 == 0 ? 2 * i + 2 : 2 * i + 1;
      const int second = i % 2 == 0 ? 2 * i + 4 : (2 * i + 3 < n() ? 2 * i + 3 : 2 * i + 2);
      if (child >= n()) return settle(i, f);
      if (second < n() && beats(second, child, i % 2)) child = second;
      std::swap(slots[i], slots[child]);
      i = child;
    }
  }

  void remove(int i) {
    slots[i] = slots.back();
    slots.pop_back();
    if (i < n()) sink(i, 2);
  }

  void take(int i, std::vector<Taken>& hits) {
    hits.push_back(slots[i].next);
    hits.back().top = top;
    ++slots[i].next.row;
    --slots[i].size;
  }

  bool step_best_first(std::vector<Taken>& hits) {
    if (size(std::min(1, n() - 1)) == 0) {
      remove(std::min(1, n() - 1));
      top = false;
    }
    if (slots.empty()) return false;
    take(std::min(1, n() - 1), hits);
    return true;
  }

  void set_leaf(int i, float weight) {
    tree_[leaves_ + i] = weight;
    for (std::size_t node = (leaves_ + i) / 2; node > 0; node /= 2) {
      tree_[node] = tree_[2 * node] + tree_[2 * node + 1];
    }
  }

  int draw() {
    x_ = 1664525 * x_ + 1013904223;
    float v = static_cast<float>(x_) / 4294967296.0F;
    std::size_t node = 1;
    while (node < leaves_) {
      const float l = tree_[2 * node];
      const float r = tree_[2 * node + 1];
      const float p = v * (l + r);
      const bool left = p < l || r == 0;
      v = std::min(left ? p / l : (p - l) / r, 1.0F);
      node = 2 * node + (left ? 0 : 1);
    }
    return static_cast<int>(node - leaves_);
  }

  bool step_randomized(std::vector<Taken>& hits) {
    if (tree_[1] == 0 && !(top && size(0) > 0)) return false;
    if (size(0) == 0) top = false;
    int slot = 0;
    for (int draws = 0; !top && draws < 10; ++draws) {
      slot = draw();
      if (size(slot) > 0) break;
      slot = 0;
    }
    if (size(slot) == 0) return true;
    take(slot, hits);
    if (size(slot) == 0) set_leaf(slot, 0);
    return true;
  }

  std::uint32_t x_ = 0;
  std::size_t leaves_ = 0;
  std::vector<float> tree_;
};

}  // namespace gbio::test
