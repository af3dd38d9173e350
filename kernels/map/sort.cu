// minimap2's radix sort, whose order of equal keys reaches the output.
//
// Work split: a launch is one level. A warp, or for a large range a block, deals one range into 256
//   buckets by the highest byte in which its keys differ, finishes the small buckets, and queues
//   the others for the next launch. The order of a deal is serial, so one thread replays it, but
//   only for the strays: the items that start outside their buckets. All threads move the items.
// Memory: items go to `spare` and back. The cursors of the buckets are in shared memory.
// Invariants: ranges are disjoint, and each uses the part of the other arrays that it covers.

#include "kernels/map/crew.cuh"

namespace gbio::detail::map {
namespace {

constexpr int kBuckets = 256;

struct Buckets {
  int bounds[kBuckets + 1];
  int first_strays[kBuckets + 1];  // In the list of strays, which is in order of position.
  int cursors[kBuckets];
  std::uint8_t upcoming[kBuckets];  // In a replay, the bucket of the stray at each cursor.
};

template <class Item, class Crew>
class RangeSorter {
 public:
  GBIO_DEVICE RangeSorter(const SortArgs<Item>& args, const Task& range, Buckets& buckets)
      : args_(args),
        range_(range),
        items_(args.items + range.begin),
        spare_(args.spare + range.begin),
        digits_(args.digits + 2 * std::int64_t{range.begin}),
        strays_(args.strays + 2 * std::int64_t{range.begin}),
        buckets_(buckets) {}

  GBIO_DEVICE void run() {
    if (range_.size <= kStableRange) return sort_stably();
    if (!find_shift()) return;
    lay_out();
    if (args_.has_ties) {
      const int strays = list_strays();
      if (Crew::own_warp() == 0 && strays > 0) replay(strays);
      Crew::sync();
      move_as_replayed(strays);
    } else {
      for_each(items_, [&](int, const Item& item) {
        spare_[atomicAdd(buckets_.cursors + digit(item), 1)] = item;
      });
    }
    bring_back();
  }

 private:
  GBIO_DEVICE std::uint64_t key(const Anchor& anchor) const { return anchor.target_word; }
  GBIO_DEVICE std::uint64_t key(std::uint64_t word) const { return word >> args_.key_shift; }
  GBIO_DEVICE int digit(const Item& item) const {
    return static_cast<int>(key(item) >> shift_ & 0xFF);
  }
  GBIO_DEVICE bool is_stray(int index, int home) const {
    return index < buckets_.bounds[home] || index >= buckets_.bounds[home + 1];
  }
  // For each stray: its bucket, and the stray that it displaces. `strays_` starts with their
  // places.
  GBIO_DEVICE std::uint8_t* homes() const { return digits_ + range_.size; }
  GBIO_DEVICE int* displaced() const { return strays_ + range_.size; }

  template <class Use>
  GBIO_DEVICE void for_each(const Item* array, Use use) const {
    sweep(
        Crew::size(), Crew::member(), range_.size, [array](int index) { return array[index]; },
        use);
    Crew::sync();
  }

  // Where a stable sort of the spare items from `begin` up to `end` puts the one at `index`.
  GBIO_DEVICE int stable_place(int index, std::uint64_t own, int begin, int end) const {
    int place = begin;
    for (int other = begin; other < end; ++other) {
      const std::uint64_t theirs = key(spare_[other]);
      place += theirs < own || (theirs == own && other < index) ? 1 : 0;
    }
    return place;
  }

  GBIO_DEVICE void sort_stably() const {
    for (int at = Crew::member(); at < range_.size; at += Crew::size()) spare_[at] = items_[at];
    Crew::sync();
    for (int at = Crew::member(); at < range_.size; at += Crew::size()) {
      items_[stable_place(at, key(spare_[at]), 0, range_.size)] = spare_[at];
    }
  }

  // Finds the highest byte in which keys differ, if there is one.
  GBIO_DEVICE bool find_shift() {
    const std::uint64_t first = key(items_[0]);
    std::uint64_t differing = 0;
    for_each(items_, [&](int, const Item& item) { differing |= key(item) ^ first; });
    const auto high = static_cast<int>(Crew::unite(static_cast<unsigned>(differing >> 32)));
    const auto low = static_cast<int>(Crew::unite(static_cast<unsigned>(differing)));
    shift_ = (high != 0 ? 63 - __clz(high) : 31 - __clz(low)) & ~7;
    return high != 0 || low != 0;
  }

  GBIO_DEVICE void clear_cursors() const {
    for (int at = Crew::member(); at < kBuckets; at += Crew::size()) buckets_.cursors[at] = 0;
    Crew::sync();
  }

  // Turns the counts in the cursors into starts, which it also writes to `starts`, with the end.
  GBIO_DEVICE void sum_cursors(int* starts) const {
    constexpr int kOwn = kBuckets / warp::kLanes;
    if (Crew::own_warp() == 0) {
      int* const own = buckets_.cursors + kOwn * warp::lane();
      int total = 0;
      for (int bucket = 0; bucket < kOwn; ++bucket) total += own[bucket];
      int begin = WarpTeam::inclusive_sum(total) - total;
      for (int bucket = 0; bucket < kOwn; ++bucket) {
        const int count = own[bucket];
        starts[kOwn * warp::lane() + bucket] = own[bucket] = begin;
        begin += count;
      }
      if (warp::lane() == warp::kLanes - 1) starts[kBuckets] = begin;
    }
    Crew::sync();
  }

  GBIO_DEVICE void lay_out() const {
    clear_cursors();
    for_each(items_, [&](int index, const Item& item) {
      digits_[index] = static_cast<std::uint8_t>(digit(item));
      atomicAdd(buckets_.cursors + digit(item), 1);
    });
    sum_cursors(buckets_.bounds);
  }

  // Each warp takes a slice. As many strays start in a bucket as belong in it.
  GBIO_DEVICE int list_strays() const {
    constexpr int kStep = kSweptAtOnce * warp::kLanes;
    const int slice = (range_.size / (kStep * Crew::warps()) + 1) * kStep;
    const int begin = Crew::own_warp() * slice;
    const int end = min(begin + slice, range_.size);
    const auto home_of = [&](int index) -> int { return digits_[min(index, range_.size - 1)]; };
    int listed = 0;
    if constexpr (Crew::kIsBlock) {
      sweep(warp::kLanes, begin + warp::lane(), end, home_of,
            [&](int index, int home) { listed += is_stray(index, home) ? 1 : 0; });
      listed = Crew::sum_warps(warp::sum(listed)).before;
    }
    clear_cursors();
    const int whole_end = begin + (end - begin + warp::kLanes - 1) / warp::kLanes * warp::kLanes;
    sweep(warp::kLanes, begin + warp::lane(), whole_end, home_of, [&](int index, int home) {
      const bool strays = index < end && is_stray(index, home);
      const unsigned straying = warp::ballot(strays);
      if (strays) {
        strays_[listed + warp::count_below(straying)] = index;
        homes()[listed + warp::count_below(straying)] = static_cast<std::uint8_t>(home);
        atomicAdd(buckets_.cursors + home, 1);
      }
      listed += __popc(straying);
    });
    Crew::sync();
    sum_cursors(buckets_.first_strays);
    return buckets_.first_strays[kBuckets];
  }

  // Buckets take turns to send off the strays that they still have. Each displaces the next stray
  // of its own bucket, which is sent off next, until one belongs where the first came from. A
  // bucket's cursor stays where it was when its turn came.
  GBIO_DEVICE void replay(int strays) const {
    for (int own = warp::lane(); own < kBuckets; own += warp::kLanes) {
      buckets_.upcoming[own] = homes()[min(buckets_.cursors[own], strays - 1)];
    }
    for (int base = 0; base < kBuckets; base += warp::kLanes) {
      const int own = base + warp::lane();
      warp::sync();
      unsigned open = warp::ballot(buckets_.cursors[own] < buckets_.first_strays[own + 1]);
      warp::sync();
      for (; warp::lane() == 0 && open != 0; open &= open - 1) {
        replay_turn(base + warp::first_lane(open), strays - 1);
      }
    }
  }

  // No two steps in a row go to the same bucket. So a bucket's upcoming stray is stored a step
  // late, and no step waits for global memory.
  GBIO_DEVICE void replay_turn(int bucket, int last_stray) const {
    const std::uint8_t* const home_of = homes();
    int* const displaces = displaced();
    const int end = buckets_.first_strays[bucket + 1];
    int first = buckets_.cursors[bucket];
    for (int first_home = home_of[min(first, last_stray)]; first < end; ++first) {
      int held = first;
      int home = first_home;
      first_home = home_of[min(first + 1, last_stray)];
      int late_bucket = bucket;
      std::uint8_t late_home = 0;
      do {
        const int next = buckets_.cursors[home];
        const int next_home = buckets_.upcoming[home];
        buckets_.upcoming[late_bucket] = late_home;
        buckets_.cursors[home] = next + 1;
        late_home = home_of[min(next + 1, last_stray)];
        late_bucket = home;
        displaces[held] = next;
        held = next;
        home = next_home;
      } while (home != bucket);
      displaces[held] = first;
      buckets_.upcoming[late_bucket] = late_home;
    }
  }

  // A stray that comes before its bucket's turn does not take the place of the one it displaces.
  // It pushes up by one the items that lie at home between that and the stray before.
  GBIO_DEVICE void move_as_replayed(int strays) const {
    struct Move {
      Item item;
      int displaces;
    };
    sweep(
        Crew::size(), Crew::member(), strays,
        [&](int stray) {
          return Move{items_[strays_[stray]], displaced()[stray]};
        },
        [&](int, const Move& move) {
          const int home = digit(move.item);
          const bool is_early = move.displaces < buckets_.cursors[home];
          const bool is_first = is_early && move.displaces == buckets_.first_strays[home];
          spare_[is_first   ? buckets_.bounds[home]
                 : is_early ? strays_[move.displaces - 1] + 1
                            : strays_[move.displaces]] = move.item;
        });
    Crew::sync();
    for (int bucket = Crew::member(); bucket < kBuckets; bucket += Crew::size()) {
      const int cursor = buckets_.cursors[bucket];
      buckets_.cursors[bucket] = cursor > buckets_.first_strays[bucket] ? strays_[cursor - 1] : 0;
    }
    Crew::sync();
    for_each(items_, [&](int index, const Item& item) {
      if (is_stray(index, digit(item))) return;
      spare_[index + (index < buckets_.cursors[digit(item)] ? 1 : 0)] = item;
    });
  }

  GBIO_DEVICE void bring_back() const {
    for_each(spare_, [&](int index, const Item& item) {
      const int begin = buckets_.bounds[digit(item)];
      const int end = buckets_.bounds[digit(item) + 1];
      const bool finishes = shift_ > 0 && end - begin > 1 && end - begin <= kStableRange;
      items_[finishes ? stable_place(index, key(item), begin, end) : index] = item;
    });
    for (int bucket = Crew::member(); bucket < kBuckets && shift_ > 0; bucket += Crew::size()) {
      const int begin = buckets_.bounds[bucket];
      const int size = buckets_.bounds[bucket + 1] - begin;
      if (size > kStableRange) push(args_.buckets, {range_.begin + begin, size, range_.read});
    }
  }

  const SortArgs<Item>& args_;
  Task range_;
  Item* items_;
  Item* spare_;
  std::uint8_t* digits_;
  int* strays_;
  Buckets& buckets_;
  int shift_ = 0;
};

template <class Item>
__global__ void __launch_bounds__(kSortWarps* warp::kLanes, 6) sort_level(SortArgs<Item> args) {
  __shared__ Buckets buckets[kSortWarps];
  for_each_task<BlockCrew>(
      args.ranges,
      [&](const Task& range) {
        RangeSorter<Item, BlockCrew>{args, range, buckets[0]}.run();
      },
      args.least_block_class);
  for_each_task(
      args.ranges,
      [&](const Task& range) {
        RangeSorter<Item, WarpCrew>{args, range, buckets[warp_in_block()]}.run();
      },
      0, args.least_block_class - 1);
}

}  // namespace

Kernel<SortArgs<Anchor>> sort_anchors_kernel() { return kernel_handle<sort_level<Anchor>>(); }
Kernel<SortArgs<std::uint64_t>> sort_words_kernel() {
  return kernel_handle<sort_level<std::uint64_t>>();
}

}  // namespace gbio::detail::map
