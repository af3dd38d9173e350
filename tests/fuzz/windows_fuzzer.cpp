// FASTA, FASTQ, GFA and window headers: any bytes are refused, or give valid windows. Those of
// FASTA and FASTQ survive being written and read again.
#include "host/io/windows.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

std::string rewritten(std::string_view text) {
  const auto file = file_of(text);
  io::WindowReader reader{file->path()};
  std::string written;
  while (const auto window = reader.next()) {
    const PoaWindow view = window->view();
    const auto length = std::ssize(view.at(0).bases);
    require(length > 0, "a backbone has bases");
    for (const PoaSequence& sequence : view) {
      const auto [begin, end] = sequence.span;
      require((begin == 0 && end == 0) || (0 <= begin && begin < end && end <= length),
              "a span lies on the backbone");
      for (const char byte : sequence.qualities) {
        require(byte >= '!' && byte <= '~', "qualities are Phred+33");
      }
    }
    append_text(written, *window);
  }
  return written;
}

void check(std::string_view text) {
  std::string once;
  try {
    once = rewritten(text);
  } catch (const FileError& error) {
    return require(std::string_view{error.what()}.find(": record ") != std::string_view::npos,
                   "an error names the file and the record");
  }
  if (!text.starts_with('>') && !text.starts_with('@')) return;
  require(rewritten(once) == once, "what was written reads back the same");
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gbio::test::check({data, size});
  return 0;
}
