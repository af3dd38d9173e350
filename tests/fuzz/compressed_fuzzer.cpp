// gzip, bgzip, zstd, xz and bzip2: any bytes are refused or give a text, and the same one whatever
// the size of the reads and the number of threads.
#include <optional>

#include "host/io/input.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

// Nothing if the file is refused, or if its text is too long to be compared quickly.
std::optional<std::string> text_of(const io::File& file, int threads, std::size_t read_bytes) {
  constexpr std::size_t kMostBytes = 1 << 18;
  io::Input input{file.path(), threads};
  std::string text, piece(read_bytes, '\0');
  try {
    while (const std::size_t count = input.read(piece.data(), piece.size())) {
      require(count <= piece.size(), "a read fits its room");
      if (text.append(piece, 0, count).size() > kMostBytes) return std::nullopt;
    }
  } catch (const io::ReadError&) {
    return std::nullopt;
  }
  return text;
}

void check(std::string_view bytes) {
  const auto file = file_of(bytes);
  const auto in_pieces = text_of(*file, 1, 29), at_once = text_of(*file, 4, 1 << 16);
  // A bgzip block that fits a read is also held to its stated size, so one may refuse alone.
  require(!in_pieces || !at_once || in_pieces == at_once, "both ways give the same text");
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gbio::test::check({data, size});
  return 0;
}
