// Simulated windows that are hard in other ways than by their error rate.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "host/io/windows.hpp"

namespace gbio::bench {

class HardSets {
 public:
  explicit HardSets(std::uint64_t seed) : engine_(seed) {}

  // 30 layers of about 500 bases, a third of them in tandem repeats. One base in 100 is wrong, and
  // 70% of those errors add or drop a copy of a repeat's unit.
  io::Window tandem_repeats() {
    std::vector<Stretch> truth;
    for (int length = 0; length < 500;) {
      const int period = between(1, 6);
      truth.push_back({bases(between(40, 160)), 1});
      truth.push_back({bases(period), between(15, 80) / period + 1});
      for (const Stretch& added : {truth.end()[-2], truth.back()}) {
        length += static_cast<int>(added.unit.size()) * added.copies;
      }
    }
    io::Window window;
    for (int sequence = 0; sequence <= 30; ++sequence) {
      std::string read;
      for (const auto& [unit, copies] : truth) {
        for (int copy = 0; copy < copies; ++copy) {
          const bool slips = copies > 1 && between(1, 1000) <= 21 * std::ssize(unit);
          for (int times = slips ? 2 * between(0, 1) : 1; times > 0; --times) read += unit;
        }
      }
      for (std::size_t at = read.size(); at-- > 0;) {
        if (between(1, 1000) <= 3) mutate(read, at, 1);
      }
      window.add(read, "");
    }
    return window;
  }

  // A block as smoothxg sends them: 50 to 500 haplotypes of about 1,000 bases. Each is a copy of an
  // earlier one, and one in five has a new variant.
  io::Window pangenome_block() {
    std::vector<std::string> haplotypes{bases(between(900, 1100))};
    for (const int count = between(50, 500); std::ssize(haplotypes) < count;) {
      std::string copy = haplotypes[engine_() % haplotypes.size()];
      if (between(1, 5) == 1) mutate(copy, engine_() % copy.size(), 20);
      haplotypes.push_back(std::move(copy));
    }
    io::Window window;
    for (const std::string& haplotype : haplotypes) window.add(haplotype, "");
    return window;
  }

 private:
  struct Stretch {
    std::string unit;
    int copies;
  };

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

  std::string bases(int count) {
    std::string text(count, ' ');
    for (char& base : text) base = "ACGT"[between(0, 3)];
    return text;
  }

  // Four changes in five are substitutions. Half of the others are gaps of one base.
  void mutate(std::string& text, std::size_t at, int longest_gap) {
    const int kind = between(1, 10);
    const int length = between(0, 1) == 0 ? 1 : between(1, longest_gap);
    if (kind == 1) text.erase(at, length);
    if (kind == 2) text.insert(at, bases(length));
    if (kind > 2) text[at] = "ACGTACG"[std::string_view{"ACGT"}.find(text[at]) + between(1, 3)];
  }

  std::mt19937_64 engine_;
};

}  // namespace gbio::bench
