// A read's list: an interval heap keyed on the rows that each range has left. Shared by kernels and
// the host.
//
// Slots 2j and 2j+1 are node j. Even slots form a heap with the widest range in slot 0, odd slots
// one with the narrowest in slot 1. The layout decides ties and sampling weights, so every move
// here is part of the result, even where it only reorders equal sizes.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"
#include "kernels/select/rolled.hpp"

namespace gbio::detail::selection {

// A slot is one word: the rows left, above the place of the range's constant fields.
template <class Word>
struct Slot {
  static constexpr int kPlaceBits = sizeof(Word) == 4 ? 5 : 32;
  static constexpr Word kOneRow = Word{1} << kPlaceBits;

  GBIO_HOST_DEVICE static Word make(std::uint32_t size, std::uint32_t place) {
    return size * kOneRow + place;
  }
  GBIO_HOST_DEVICE static std::uint32_t size(Word slot) { return slot >> kPlaceBits; }
  GBIO_HOST_DEVICE static std::uint32_t place(Word slot) { return slot & (kOneRow - 1); }
  GBIO_HOST_DEVICE static bool wider(Word a, Word b) { return a > (b | (kOneRow - 1)); }
};

// Slot i is at words[i * kStride], so that the lanes of a warp can each keep to one memory bank.
template <class WordType, int kStride = 1>
struct IntervalHeap {
  using Word = WordType;
  using Slots = Slot<Word>;

  Word* words;
  unsigned length;

  GBIO_HOST_DEVICE Word& operator[](unsigned slot) const { return words[slot * kStride]; }
  GBIO_HOST_DEVICE unsigned narrowest() const { return length > 1 ? 1 : 0; }

  GBIO_HOST_DEVICE void insert(Word range) {
    ++length;
    settle(length - 1, range, kBelowRoot);
  }

  // Removes slot 0 or 1.
  GBIO_HOST_DEVICE void remove(unsigned slot) {
    const Word last = (*this)[--length];
    if (slot >= length) return;
    slot == 0 ? sink_even(0, last, kBelowRoot) : sink_odd(1, last, kBelowRoot);
  }

  // A rebuild visits the nodes that have two slots, each after its descendants. A visit touches
  // nothing outside the node's subtree, so nodes of one level may be visited at once.
  GBIO_HOST_DEVICE unsigned full_nodes() const { return length / 2; }
  GBIO_HOST_DEVICE unsigned parent_nodes() const { return (length + 1) / 4; }

  // All that a visit does to a node without children.
  GBIO_HOST_DEVICE void order_pair(unsigned node) const {
    const Word even = (*this)[2 * node];
    const Word odd = (*this)[2 * node + 1];
    if (!Slots::wider(odd, even)) return;
    (*this)[2 * node] = odd;
    (*this)[2 * node + 1] = even;
  }

  GBIO_HOST_DEVICE void rebuild_parent(unsigned node) const {
    const unsigned even = 2 * node;
    order_pair(node);
    sink_odd(even + 1, (*this)[even + 1], 2 * even + 2);
    sink_even(even, (*this)[even], 2 * even + 2);
  }

  // Lanes that pass the same `most_parents` reach the costly upper nodes together.
  GBIO_HOST_DEVICE void rebuild(unsigned most_parents) const {
    GBIO_ROLLED
    for (unsigned node = parent_nodes(); node < full_nodes(); ++node) order_pair(node);
    for (unsigned node = most_parents; node-- > 0;) {
      if (node < parent_nodes()) rebuild_parent(node);
    }
  }

 private:
  static constexpr unsigned kBelowRoot = 2;

  GBIO_HOST_DEVICE static unsigned odd_parent(unsigned slot) { return (slot / 2 - 1) | 1; }

  // In these moves `slot` is a hole that `range` is to fill, and no slot below `floor` rises.

  GBIO_HOST_DEVICE void rise(unsigned slot, Word range, unsigned floor) const {
    const unsigned odd = slot & 1;
    const Word flip = odd != 0 ? ~Word{0} : 0;  // Complements compare the other way round.
    while (slot >= floor) {
      const unsigned parent = odd_parent(slot) - 1 + odd;
      const Word above = (*this)[parent];
      if (!Slots::wider(range ^ flip, above ^ flip)) break;
      (*this)[slot] = above;
      slot = parent;
    }
    (*this)[slot] = range;
  }

  GBIO_HOST_DEVICE void settle(unsigned slot, Word range, unsigned floor) const {
    if (length > 1) {
      const bool odd = (slot & 1) != 0;
      const unsigned later = odd ? 2 * slot : slot + 1;
      const unsigned earlier = odd ? slot - 1 : odd_parent(slot);
      const unsigned partner = later < length ? later : earlier;
      const Word other = (*this)[partner];
      if (Slots::wider(odd ? range : other, odd ? other : range)) {
        (*this)[slot] = other;
        slot = partner;
      }
    }
    rise(slot, range, floor);
  }

  GBIO_HOST_DEVICE void sink_even(unsigned slot, Word range, unsigned floor) const {
    for (unsigned first = 2 * slot + 2; first < length; first = 2 * slot + 2) {
      const unsigned second = first + 2 < length ? first + 2 : first;
      const Word a = (*this)[first];
      const Word b = (*this)[second];
      (*this)[slot] = Slots::wider(b, a) ? b : a;
      slot = Slots::wider(b, a) ? second : first;
    }
    settle(slot, range, floor);
  }

  GBIO_HOST_DEVICE void sink_odd(unsigned slot, Word range, unsigned floor) const {
    for (unsigned first = 2 * slot + 1; first < length; first = 2 * slot + 1) {
      // The lone slot of a last node stands in for its missing odd slot.
      const unsigned second = first + 2 < length ? first + 2 : length - 1;
      const Word a = (*this)[first];
      const Word b = (*this)[second];
      (*this)[slot] = Slots::wider(a, b) ? b : a;
      slot = Slots::wider(a, b) ? second : first;
    }
    settle(slot, range, floor);
  }
};

}  // namespace gbio::detail::selection
