// Seeded inputs that the tests of mapping share.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "gbio/map.hpp"
#include "host/simulate/repeats.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {

class MapTest : public BackendTest {
 protected:
  // A size for the emulator, the CPU or a real GPU.
  int scaled(int emulated, int cpu, int gpu) const {
    return !on_gpu() ? cpu : is_emulated() ? emulated : gpu;
  }
};

class Sequences {
 public:
  void add(std::string name, std::string bases) {
    const std::string& kept_name = texts_.emplace_back(std::move(name));
    views_.push_back({kept_name, texts_.emplace_back(std::move(bases))});
  }
  const std::vector<NamedSequence>& views() const { return views_; }

 private:
  std::deque<std::string> texts_;
  std::vector<NamedSequence> views_;
};

// Random bases among runs of N, of one base and of short units, some in lower case or with U.
inline std::string awkward_bases(simulate::Random& random, std::int64_t length) {
  std::string bases;
  while (std::ssize(bases) < length) {
    const std::int64_t size = 1 + random.below(random.chance(0.1) ? 700 : 40);
    const std::string units[] = {"N",
                                 "AT",
                                 "gc",
                                 "u",
                                 simulate::random_bases(random, 1),
                                 simulate::random_bases(random, 1 + random.below(12))};
    const std::string& unit = units[random.below(6)];
    if (random.chance(0.5)) {
      bases += simulate::random_bases(random, 3 * size);
    } else {
      for (std::int64_t done = 0; done < size; done += std::ssize(unit)) bases += unit;
    }
  }
  return bases.substr(0, length);
}

struct MappingInput {
  Sequences targets, reads;
};

// Three repeat-rich targets, and noisy reads of which some join two places.
inline MappingInput repeat_rich(std::uint64_t seed, int size, int reads, int read_length) {
  simulate::Random random{seed, 0};
  std::string genome = simulate::random_bases(random, size);
  simulate::add_repeats(random, genome);
  MappingInput input;
  for (int target = 0; target < 3; ++target) {
    input.targets.add("chr" + std::to_string(target), genome.substr(target * (size / 3), size / 3));
  }
  for (int read = 0; read < reads; ++read) {
    const std::int64_t begin = random.below(size);
    std::string bases = genome.substr(begin, read_length / 4 + random.below(read_length));
    if (random.chance(0.3)) {
      bases +=
          genome.substr((begin + std::ssize(bases) + random.below(3000)) % size, read_length / 2);
    }
    bases = simulate::add_noise(random, bases, random.chance(0.5) ? 0.005 : 0.06).bases;
    input.reads.add("read" + std::to_string(read),
                    random.chance(0.5) ? simulate::reverse_complement_of(bases) : bases);
  }
  return input;
}

}  // namespace gbio::test
