// BED: any bytes are refused, or give regions that are not empty, in the order of their lines.
#include "host/io/bed.hpp"
#include "host/io/error.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

void check(std::string_view text) {
  const auto file = file_of(text);
  try {
    std::int64_t line = 0;
    for (const io::BedRegion& region : io::read_bed(file->path())) {
      require(!region.contig.empty(), "a region has a contig");
      require(0 <= region.begin && region.begin < region.end, "a region has bases");
      require(region.line > line, "lines ascend");
      line = region.line;
    }
    require(line > 0, "there is a region");
  } catch (const FileError& error) {
    require(std::string_view{error.what()}.starts_with(file->path()), "an error names the file");
  }
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gbio::test::check({data, size});
  return 0;
}
