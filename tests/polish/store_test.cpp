// The text that a job keeps comes back as it went in.

#include "host/polish/store.hpp"

#include <gtest/gtest.h>

#include <cctype>

#include "host/simulate/noise.hpp"

namespace gbio::test {
namespace {

using detail::polish::Sequence;
using detail::polish::Store;

std::string read(const Sequence& sequence, std::size_t begin, std::size_t count) {
  std::string bases(count + 1, '#');
  sequence.read_bases(static_cast<std::int64_t>(begin), {bases.data(), count});
  EXPECT_EQ(bases.back(), '#');
  return bases.substr(0, count);
}

TEST(PolishStore, AnyStretchOfBasesComesBackFromMemoryAndFromTheSpool) {
  simulate::Random random{9, 0};
  for (const std::size_t memory : {0, 1 << 20}) {
    Store store{memory};
    std::vector<std::pair<std::string, Sequence>> kept;
    for (const int length : {0, 1, 2, 3, 4, 5, 63, 16384, 16385, 50003}) {
      auto& [bases, sequence] =
          kept.emplace_back(simulate::random_bases(random, length), Sequence{});
      store.keep_bases(bases, sequence);
    }
    store.flush();
    for (const auto& [bases, sequence] : kept) {
      for (std::size_t begin = 0; begin <= std::min<std::size_t>(bases.size(), 5); ++begin) {
        const std::size_t most = bases.size() - begin;
        for (const std::size_t count : {most, most / 2, most / 3}) {
          EXPECT_EQ(read(sequence, begin, count), bases.substr(begin, count));
        }
      }
    }
  }
}

TEST(PolishStore, EveryByteSurvivesButForItsCase) {
  Store store{1 << 20};
  for (int byte = 0; byte < 256; ++byte) {
    std::string bases = "acgtACGT" + std::string(60, 'G');
    std::string expected = "ACGTACGT" + std::string(60, 'G');
    bases[byte % bases.size()] = static_cast<char>(byte);
    expected[byte % bases.size()] = static_cast<char>(std::toupper(byte));
    Sequence sequence;
    store.keep_bases(bases, sequence);
    EXPECT_EQ(read(sequence, 0, bases.size()), expected);
  }
}

TEST(PolishStore, FourBasesTakeOneByte) {
  Store store{0};
  Sequence sequence;
  store.keep_bases("GATTACAgattaca", sequence);
  store.flush();
  EXPECT_EQ(store.spooled_bytes(), 4);
}

}  // namespace
}  // namespace gbio::test
