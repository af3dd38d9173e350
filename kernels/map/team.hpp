// Steps on one read are written once for a team of lanes: a warp in kernels (team.cuh), and a
// single lane in the CPU back end. All lanes of a team call such a step together.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define GBIO_TEAM_STEP __device__ __forceinline__
#else
#define GBIO_TEAM_STEP inline
#endif

namespace gbio::detail::map {

struct OneLane {
  static constexpr int kLanes = 1;

  static int lane() { return 0; }
  static void sync() {}
  static void prefetch(const void*) {}
  static unsigned ballot(bool vote) { return vote ? 1 : 0; }
  static int count(unsigned mask) { return static_cast<int>(mask); }
  static int count_below(unsigned) { return 0; }
  static int first_lane(unsigned) { return 0; }
  static int last_lane(unsigned) { return 0; }
  static void add(int* word, int amount) { *word += amount; }
  template <class T>
  static T from(T value, int) {
    return value;
  }
  template <class T>
  static T sum(T value) {
    return value;
  }
  template <class T>
  static T inclusive_sum(T value) {
    return value;
  }
};

// How many elements ahead a team prefetches.
constexpr int kPrefetchAhead = 256;

// For a walk up an array that has come to `index`.
template <class Team, class T>
GBIO_TEAM_STEP void prefetch_ahead(const T* array, int index, int end) {
  if (end - index > kPrefetchAhead) Team::prefetch(array + index + kPrefetchAhead);
}

// Calls use(index, load(index)) for every `stride`th index from `first` on, with several loads in
// flight. `use` must not write what `load` reads at another index.
constexpr int kSweptAtOnce = 4;
template <class Load, class Use>
GBIO_TEAM_STEP void sweep(int stride, int first, int end, Load load, Use use) {
  for (int base = first; base < end; base += kSweptAtOnce * stride) {
    decltype(load(0)) loaded[kSweptAtOnce];
    for (int part = 0; part < kSweptAtOnce; ++part) {
      const int index = base + part * stride;
      loaded[part] = load(index < end ? index : base);
    }
    for (int part = 0; part < kSweptAtOnce; ++part) {
      if (base + part * stride < end) use(base + part * stride, loaded[part]);
    }
  }
}

// The first index from `begin` up to `end` that passes `test`, or `end`.
template <class Team, class Test>
GBIO_TEAM_STEP int find_first(int begin, int end, Test test) {
  for (std::int64_t base = begin; base < end; base += Team::kLanes) {
    const std::int64_t index = base + Team::lane();
    const unsigned found = Team::ballot(index < end && test(static_cast<int>(index)));
    if (found != 0) return static_cast<int>(base) + Team::first_lane(found);
  }
  return end;
}

// Writes to `out`, in order, the items for which keep(index, item) returns true, and returns their
// number. `keep` may read `out` from the index before its own on.
template <class Team, class Item, class Keep>
GBIO_TEAM_STEP int compact(int count, Item* out, Keep keep) {
  int kept = 0;
  for (std::int64_t base = 0; base < count; base += Team::kLanes) {
    const std::int64_t index = base + Team::lane();
    Item item{};
    const bool stays = index < count && keep(static_cast<int>(index), item);
    Team::sync();
    const unsigned staying = Team::ballot(stays);
    if (stays) out[kept + Team::count_below(staying)] = item;
    kept += Team::count(staying);
    Team::sync();
  }
  return kept;
}

// Each lane has a list of `size` items. This deals out the items of all lists evenly and in order:
// the team calls visit(has_item, owning_lane, index_in_its_list) until none is left.
template <class Team, class Count, class Visit>
GBIO_TEAM_STEP void spread_lists(Count size, Visit visit) {
  const Count end = Team::inclusive_sum(size);
  const Count total = Team::from(end, Team::kLanes - 1);
  for (Count base = 0; base < total; base += Team::kLanes) {
    const Count item = base + Team::lane();
    int owner = 0;
    for (int step = Team::kLanes / 2; step > 0; step /= 2) {
      if (Team::from(end, owner + step - 1) <= item) owner += step;
    }
    visit(item < total, owner, item - Team::from(end - size, owner));
  }
}

}  // namespace gbio::detail::map
