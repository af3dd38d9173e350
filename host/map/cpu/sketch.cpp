#include "host/map/cpu/sketch.hpp"

#include <array>

#include "kernels/map/seeds.hpp"

namespace gbio::detail::map {

void append_minimizers(const char* bases, int sequence, const Stretch& stretch,
                       const SketchOptions& options, std::vector<Minimizer>& minimizers) {
  static constexpr auto kCodes = [] {
    std::array<std::uint8_t, 256> codes{};
    for (unsigned letter = 0; letter < codes.size(); ++letter) codes[letter] = base_code(letter);
    return codes;
  }();
  if (stretch.begin == stretch.end) return;
  std::array<std::uint64_t, kMaxW> values;
  std::array<std::uint32_t, kMaxW> places;
  std::array<std::uint16_t, kMaxW> tails;
  sketch_stretch(
      sequence, stretch,
      [bases](int position) -> int { return kCodes[static_cast<unsigned char>(bases[position])]; },
      options, {values.data(), places.data(), tails.data(), 1},
      [&](const Minimizer& minimizer) { minimizers.push_back(minimizer); });
}

ReadSeeds seed_read(const MinimizerIndex& index, Span<const Minimizer> minimizers, int length,
                    const SeedOptions& options, Seed* seeds) {
  // A search misses the cache twice, so both misses of later ones are started early.
  constexpr int kAhead = 12;
  const auto count = static_cast<int>(minimizers.size());
  const auto entry_of = [&](int number) {
    return &index.directory[index.bucket_of(index.key_of(minimizers[number].hash()))];
  };
  for (int number = 0; number < count; ++number) {
    if (count - number > 2 * kAhead) {
      __builtin_prefetch(entry_of(number + 2 * kAhead));
      __builtin_prefetch(index.keys.data() + *entry_of(number + kAhead));
    }
    seeds[number] = look_up(index, minimizers[number]);
    __builtin_prefetch(index.places.data() + seeds[number].rows.begin);
  }
  std::array<int, kSeedCounters> counters;
  return choose_seeds<OneLane>(minimizers.data(), seeds, count, length, options, counters.data());
}

}  // namespace gbio::detail::map
