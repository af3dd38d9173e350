#include "host/simulate/repeats.hpp"

#include <algorithm>

#include "host/io/bases.hpp"

namespace gbio::simulate {
namespace {

class RepeatWriter {
 public:
  RepeatWriter(Random& random, std::string& genome) : random_(random), genome_(genome) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + random_.below(most - least + 1);
  }

  // Writes copies of what `make` returns, with up to `divergence` errors a base, over a share of
  // the genome.
  template <class Make>
  void scatter(double share, double divergence, const Make& make) {
    const std::int64_t size = std::ssize(genome_);
    for (auto left = static_cast<std::int64_t>(share * static_cast<double>(size)); left > 0;) {
      const std::string original = make().substr(0, left);
      left -= std::ssize(original);
      const double errors = divergence * static_cast<double>(random_.below(101)) / 100;
      std::string copy = add_noise(random_, original, errors).bases.substr(0, size);
      if (random_.chance(0.5)) io::reverse_complement(copy);
      std::ranges::copy(copy, genome_.begin() + between(0, size - std::ssize(copy)));
    }
  }

 private:
  Random& random_;
  std::string& genome_;
};

std::string in_tandem(const std::string& unit, std::int64_t length) {
  std::string array;
  while (std::ssize(array) < length) array += unit;
  return array;
}

}  // namespace

void add_repeats(Random& random, std::string& genome) {
  RepeatWriter writer{random, genome};
  const std::string short_element = random_bases(random, 300);
  const std::string long_element = random_bases(random, 6000);
  const std::string monomer = random_bases(random, 171);
  writer.scatter(0.15, 0.15, [&] { return long_element.substr(writer.between(0, 5700)); });
  writer.scatter(0.10, 0.15, [&] { return std::string{short_element}; });
  writer.scatter(0.02, 0.04, [&] {
    const std::string unit = random_bases(random, writer.between(1, random.chance(0.9) ? 6 : 100));
    return in_tandem(unit, std::ssize(unit) * writer.between(10, 50));
  });
  writer.scatter(0.03, 0.015, [&] {
    std::string unit;
    for (auto left = writer.between(4, 16); left > 0; --left) {
      unit += add_noise(random, monomer, 0.2).bases;
    }
    return in_tandem(unit, writer.between(50'000, 500'000));
  });
  writer.scatter(0.05, 0.04, [&] {
    const std::int64_t begin = random.below(std::ssize(genome));
    return genome.substr(begin, writer.between(5000, 100'000));
  });
}

std::string reverse_complement_of(std::string_view bases) {
  std::string other{bases};
  io::reverse_complement(other);
  return other;
}

}  // namespace gbio::simulate
