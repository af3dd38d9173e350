// A row's insertions depend on each other, so the lanes of a vector take different pairs.
#include "host/hmm/cpu_forward.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace gbio::detail::hmm {
namespace {

// Every x86-64 and aarch64 processor has vectors of this size.
constexpr int kLanes = 4;
using Reals [[gnu::vector_size(kLanes * sizeof(float))]] = float;
using Ints [[gnu::vector_size(kLanes * sizeof(int))]] = int;

// Pairs side by side. A lane that has passed its last row repeats it.
struct Lanes {
  std::array<Pair, kLanes> pairs;

  template <class Vector>
  Vector gather(auto member) const {
    Vector values{};
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = (pairs[lane].*member)();
    return values;
  }
  Ints excess() const { return gather<Ints>(&Pair::excess); }
  Ints lowest() const { return gather<Ints>(&Pair::lowest); }
  Reals deletion_extension() const { return gather<Reals>(&Pair::deletion_extension); }
  Reals insertion_extension() const { return gather<Reals>(&Pair::insertion_extension); }

  Row<Reals, Ints> row(int index) const {
    Row<Reals, Ints> all{};
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto own = pairs[lane].row(std::min(index, pairs[lane].rows() - 1));
      all.base[lane] = own.base;
      all.mismatch[lane] = own.mismatch;
      all.deletion[lane] = own.deletion;
      all.repetition[lane] = own.repetition;
      all.insertion[lane] = own.insertion;
    }
    return all;
  }

  Column<Reals, Ints> column(int place) const {
    Column<Reals, Ints> all{};
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto own = pairs[lane].column(place);
      all.base[lane] = own.base;
      all.error_weight[lane] = own.error_weight;
      all.deletion_weight[lane] = own.deletion_weight;
    }
    return all;
  }
};

// The lanes are in order of their rows.
std::array<float, kLanes> log_likelihoods_of(const Lanes& lanes) {
  std::array<float, kLanes> results{};
  Band<Reals, Ints, Lanes> band{lanes};
  for (int lane = 0, row = 0; lane < kLanes; ++lane) {
    while (row < lanes.pairs[lane].rows()) band.advance(row++);
    results[lane] = logarithm(band.corner()[lane], band.exponent()[lane]);
  }
  return results;
}

}  // namespace

void score_on_cpu(const Args& args, std::int64_t begin, std::int64_t end) {
  struct Entry {
    std::int64_t index;
    Pair pair;
  };
  std::vector<Entry> entries;
  for (std::int64_t index = begin; index < end; ++index) {
    if (Pair pair{}; admit(args, index, pair)) entries.push_back({index, pair});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.pair.rows(); });
  for (std::size_t first = 0; first < entries.size(); first += kLanes) {
    const auto entry_of = [&](int lane) -> const Entry& {
      return entries[std::min(first + lane, entries.size() - 1)];
    };
    Lanes lanes{};
    for (int lane = 0; lane < kLanes; ++lane) lanes.pairs[lane] = entry_of(lane).pair;
    const auto results = log_likelihoods_of(lanes);
    for (int lane = 0; lane < kLanes; ++lane) {
      args.log_likelihoods[entry_of(lane).index] = results[lane];
    }
  }
}

}  // namespace gbio::detail::hmm
