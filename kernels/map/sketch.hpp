// Picking minimizers from one stretch of a sequence, by one thread of either back end.
//
// A sequence is a series of slots: one for each base, or run of equal bases, and one for each other
// letter. A slot whose k-mer is its own reverse complement is left out. A slot's age is the number
// of slots since the last letter that is no base. The picks are minimap2's, which differ from the
// textbook's near such letters and at the ends.
#pragma once

#include <cstdint>

#include "gbio/minimizers.hpp"

namespace gbio::detail::map {

constexpr int kNoBase = 4;
constexpr int kMaxK = 28;
constexpr int kMaxW = 255;
constexpr int kMaxSpan = 255;
constexpr std::uint64_t kNoValue = ~std::uint64_t{0};

// A, C, G and T or U, in either case, are 0 to 3.
GBIO_HOST_DEVICE constexpr int base_code(unsigned letter) {
  constexpr unsigned kBases = 1U << 1 | 1U << 3 | 1U << 7 | 1U << 20 | 1U << 21;
  const bool is_base = (letter >> 6 == 1) & (kBases >> (letter & 31) & 1);
  return is_base ? static_cast<int>((letter >> 1 ^ letter >> 2) & 3) : kNoBase;
}

// Thomas Wang's invertible mix, within the bits of `mask`.
GBIO_HOST_DEVICE constexpr std::uint64_t mix(std::uint64_t bits, std::uint64_t mask = kNoValue) {
  bits = (bits * ((1 << 21) - 1) - 1) & mask;
  bits = (bits ^ bits >> 24) * 265 & mask;
  bits = (bits ^ bits >> 14) * 21 & mask;
  return (bits ^ bits >> 28) * 0x80000001 & mask;
}

struct Slot {
  std::uint64_t value = kNoValue;
  std::uint32_t place = 0;  // Twice the position, plus the strand.
};

// Room for the last w slots. A GPU interleaves the arrays of its threads.
struct WindowMemory {
  static constexpr int kBytesPerSlot = 14;

  std::uint64_t* values;
  std::uint32_t* places;
  std::uint16_t* tails;
  int stride;
};

// The last of the least among the latest w slots, without a search when that one leaves. Slots fill
// a ring, and each time that it is full, the best of each of its tails is noted. A window is then a
// tail of the previous turn and a head of this one.
class SlidingWindow {
 public:
  GBIO_HOST_DEVICE SlidingWindow(const WindowMemory& memory, int size)
      : memory_(memory), size_(size), newest_(size - 1) {
    for (int index = 0; index < size; ++index) store(index, {});
  }

  GBIO_HOST_DEVICE void push(const Slot& slot) {
    if (++newest_ == size_) turn();
    store(newest_, slot);
    head_tied_ = slot.value == head_.value || (head_tied_ && slot.value > head_.value);
    if (slot.value <= head_.value) head_ = slot;
    best_ = head_;
    tied_ = head_tied_;
    if (newest_ + 1 == size_) return;
    const int tail = memory_.tails[(newest_ + 1) * memory_.stride];
    const Slot older = at(tail & ~kTied);
    tied_ = older.value < head_.value ? (tail & kTied) != 0 : tied_ || older.value == head_.value;
    if (older.value < head_.value) best_ = older;
  }

  GBIO_HOST_DEVICE const Slot& best() const { return best_; }
  // Whether another slot has the best one's value.
  GBIO_HOST_DEVICE bool tied() const { return tied_; }

  // Visits the other slots with the value of `slot`, but for the newest, in order.
  template <class Visit>
  GBIO_HOST_DEVICE void visit_equals(const Slot& slot, Visit& visit) const {
    for (int step = 1; step < size_; ++step) {
      const Slot other = at(newest_ + step - (newest_ + step < size_ ? 0 : size_));
      if (other.value == slot.value && other.place != slot.place) visit(other);
    }
  }

 private:
  static constexpr int kTied = 256;

  GBIO_HOST_DEVICE Slot at(int index) const {
    return {memory_.values[index * memory_.stride], memory_.places[index * memory_.stride]};
  }
  GBIO_HOST_DEVICE void store(int index, const Slot& slot) const {
    memory_.values[index * memory_.stride] = slot.value;
    memory_.places[index * memory_.stride] = slot.place;
  }

  GBIO_HOST_DEVICE void turn() {
    std::uint64_t least = kNoValue;
    int tail = size_ - 1;
    for (int index = size_ - 1; index > 0; --index) {
      const std::uint64_t value = memory_.values[index * memory_.stride];
      tail = value < least ? index : tail | (value == least ? kTied : 0);
      least = value < least ? value : least;
      memory_.tails[index * memory_.stride] = static_cast<std::uint16_t>(tail);
    }
    newest_ = 0;
    head_ = {};
  }

  WindowMemory memory_;
  int size_;
  int newest_;
  Slot head_, best_;
  bool head_tied_ = false;
  bool tied_ = false;
};

// The part of a sequence that one thread answers for. It makes the picks that are due at the slots
// that end there, so the picks of all stretches, in order, are those of the sequence.
struct Stretch {
  int begin, end;
  int length;  // Of the whole sequence.
};

// Starts at `start`, at or before the stretch. Returns false, having picked nothing, if that proves
// too late to know the window. `codes(position)` is the `base_code` of a letter.
template <class Codes, class Pick>
GBIO_HOST_DEVICE bool sketch_from(int start, const Stretch& stretch, Codes codes,
                                  const SketchOptions& options, const WindowMemory& memory,
                                  Pick& pick) {
  const int k = options.k;
  const int full_age = options.w + k;
  const std::uint64_t mask = (std::uint64_t{1} << 2 * k) - 1;
  // Only a k-mer of even length can be left out, and only a whole one tells whether it is.
  int bases_to_trust = start > 0 && k % 2 == 0 ? k : 0;
  int slots_to_trust = start > 0 ? full_age + 1 : 0;

  SlidingWindow window{memory, options.w};
  Codes trailing = codes;
  std::uint64_t forward = 0;
  std::uint64_t backward = 0;
  int age = 0;
  int blanks = 0;
  int runs = 0;  // Under the k-mer, which starts at `first`.
  int first = start;
  for (int position = start; position < stretch.end; ++position) {
    const int code = codes(position);
    Slot slot;
    if (code == kNoBase) {
      age = runs = 0;
      first = position + 1;
      if (bases_to_trust == 0 && slots_to_trust > 0) --slots_to_trust;
      if (blanks >= options.w) continue;
      ++blanks;
    } else {
      int span = k;
      if (options.compress_homopolymers) {
        while (position < stretch.end && position + 1 < stretch.length &&
               codes(position + 1) == code) {
          ++position;
        }
        if (position == stretch.end) break;
        if (runs < k) {
          ++runs;
        } else {
          for (const int oldest = trailing(first++); trailing(first) == oldest;) ++first;
        }
        span = position + 1 - first;
      }
      forward = (forward << 2 | code) & mask;
      backward = backward >> 2 | static_cast<std::uint64_t>(3 - code) << 2 * (k - 1);
      if (forward == backward) continue;
      if (slots_to_trust > 0) {
        if (position >= stretch.begin) return false;
        --(bases_to_trust > 0 ? bases_to_trust : slots_to_trust);
      }
      blanks = 0;
      age += age < full_age ? 1 : 0;
      const bool reverse = backward < forward;
      slot.place = static_cast<std::uint32_t>(position) << 1 | (reverse ? 1 : 0);
      if (age >= k && span <= kMaxSpan)
        slot.value = mix(reverse ? backward : forward, mask) << 8 | span;
    }

    const Slot before = window.best();
    window.push(slot);
    if (position < stretch.begin || before.value == kNoValue) continue;
    const Slot& now = window.best();
    if (age == full_age - 1) window.visit_equals(before, pick);
    if (age == full_age && now.place != before.place) {
      pick(before);
      if (window.tied() && now.value > before.value && now.value != kNoValue) {
        window.visit_equals(now, pick);
      }
    }
  }
  if (stretch.end < stretch.length) return true;
  if (slots_to_trust > 0) return false;
  if (window.best().value != kNoValue) pick(window.best());
  return true;
}

// Calls `emit` with each minimizer of the stretch, which is not empty.
template <class Codes, class Emit>
GBIO_HOST_DEVICE void sketch_stretch(int sequence, const Stretch& stretch, const Codes& codes,
                                     const SketchOptions& options, const WindowMemory& memory,
                                     Emit emit) {
  auto pick = [&](const Slot& slot) {
    emit(Minimizer{slot.value, {slot.place & 1, slot.place >> 1, sequence}});
  };
  const int slots = options.w + options.k + 1 + (options.k % 2 == 0 ? options.k + 2 : 0);
  for (std::int64_t lead = options.compress_homopolymers ? 2 * slots : slots;; lead *= 4) {
    const int start = lead < stretch.begin ? stretch.begin - static_cast<int>(lead) : 0;
    if (sketch_from(start, stretch, codes, options, memory, pick)) return;
  }
}

}  // namespace gbio::detail::map
