// PAF, MHAP and SAM: any bytes are refused, or give records whose runs lie within their intervals.
#include "host/io/overlaps.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

void check_record(const io::OverlapRecord& record) {
  const auto& [read, target, reverse, runs, traits, is_supplementary] = record;
  for (const io::OverlapSide& side : {read, target}) {
    require(side.length >= 0 && side.begin >= 0 && side.end >= 0, "no position is negative");
  }
  for (const io::PairedRun& run : runs) {
    require(run.read >= 0 && run.target >= 0 && run.length >= 0, "no run is negative");
    require(run.read + run.length <= read.end - read.begin && read.end <= read.length,
            "a run lies on the read");
    require(run.target + run.length <= target.end - target.begin, "a run lies on the target");
  }
}

void check(std::string_view text) {
  const auto file = file_of(text);
  try {
    io::OverlapReader reader{io::Input{*file, 0, file->size()}};
    for (io::OverlapRecord record; reader.next(record);) check_record(record);
  } catch (const FileError& error) {
    require(std::string_view{error.what()}.starts_with("input: "), "an error names the file");
  }
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gbio::test::check({data, size});
  return 0;
}
