// One gzip stream on several threads. The program gzip makes the data.

#include "host/io/inflate.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "host/io/error.hpp"
#include "host/io/file.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::test {
namespace {

std::string gzip_of(const std::string& text) {
  const auto plain = io::File::temporary(), packed = io::File::temporary();
  plain->append(text);
  const auto path_of = [](const io::File& file) {
    return "/proc/" + std::to_string(getpid()) + file.path().substr(sizeof "/proc/self" - 1);
  };
  const std::string command = "gzip -1 < " + path_of(*plain) + " > " + path_of(*packed);
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(*-env33-c,*-command-processor)
  const auto written = io::File::open_regular(packed->path(), "");
  std::string bytes(written->size(), 0);
  written->read(0, bytes);
  return bytes;
}

struct Inflated {
  std::string text;
  std::int64_t guessed = 0;
};

Inflated inflate_member(std::string bytes) {
  io::Inflater inflater{4};
  inflater.begin_member();
  std::span<char> from{bytes};
  std::string text, piece(300'001, 0);
  for (io::DecodeStep step; !step.member_ended; from = from.subspan(step.taken)) {
    step = inflater.inflate(from, piece);
    if (step.taken + step.written == 0 && !step.member_ended) io::fail_damaged();
    text.append(piece, 0, step.written);
  }
  return {text, inflater.bytes_from_guesses()};
}

// Every byte occurs, and the same header runs through all windows.
std::string records_of(simulate::Random& random, std::size_t bytes) {
  std::string text;
  while (text.size() < bytes) {
    text += "@a header that is always copied\n" + simulate::random_bases(random, 300);
    text += static_cast<char>(random.below(256));
  }
  return text;
}

TEST(Inflate, MostOfALongStreamComesFromGuessesAndDamageIsFound) {
  simulate::Random random{1, 0};
  const std::string text = records_of(random, 12 << 20);
  const std::string bytes = gzip_of(text);
  const Inflated inflated = inflate_member(bytes);
  EXPECT_TRUE(inflated.text == text);
  EXPECT_GT(inflated.guessed, std::ssize(text) / 3);
  for (std::size_t at = bytes.size() / 5; at < bytes.size(); at += bytes.size() / 4) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    EXPECT_THROW(inflate_member(damaged), io::ReadError);
  }
  EXPECT_THROW(inflate_member(bytes.substr(0, bytes.size() / 4 * 3)), io::ReadError);
}

// gzip stores compressed data as it is, so its headers lie inside the stored blocks.
TEST(Inflate, FalseHeadersAndLongRunsOnlyCostTime) {
  simulate::Random random{2, 0};
  const std::string records = records_of(random, 4 << 20);
  const std::string text =
      records + gzip_of(records) + records + std::string(6 << 20, 'N') + records;
  EXPECT_TRUE(inflate_member(gzip_of(text)).text == text);
}

}  // namespace
}  // namespace gbio::test
