// Groups from SAM, by tag and by regions: any bytes are refused, or give named groups that hold
// just the reads that were counted.
#include <algorithm>

#include "host/io/group_source.hpp"
#include "host/io/input.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

void check_groups(io::GroupSource& source) {
  std::int64_t reads = 0, bases = 0;
  while (const io::GroupSource::Loader load = source.next(16)) {
    const io::NamedGroups batch = load(1);
    for (const std::string& name : batch.names) {
      require(!name.empty() && name.find_first_of(" \t\n") == name.npos, "a name fits a header");
    }
    for (const ReadGroup& group : batch.groups) {
      for (const auto& read : group) {
        require(read.qualities.empty() || read.qualities.size() == read.bases.size(),
                "each base has a quality, or none has");
        require(std::ranges::all_of(read.qualities, [](char q) { return q >= '!' && q <= '~'; }),
                "qualities are Phred+33");
        ++reads;
        bases += std::ssize(read.bases);
      }
    }
  }
  require(reads == source.reads && bases == source.bases, "no read is lost or made up");
}

void check(std::string_view text) {
  static const auto bed = file_of("c\t2\t9\nc\t4\t5\nc\t0\t13\n");
  const auto file = file_of(text);
  if (io::Input{file->path()}.is_bam_or_cram()) return;  // htslib parses those.
  const io::GroupInput input{{file->path()}, "", 1, [](std::int64_t, std::int64_t) {}};
  for (const bool by_tag : {true, false}) {
    try {
      check_groups(*(by_tag ? io::GroupSource::by_tag(input, "MI")
                            : io::GroupSource::by_regions(input, bed->path())));
    } catch (const FileError& error) {
      require(std::string_view{error.what()}.find(file->path()) != std::string_view::npos,
              "an error names the file");
    }
  }
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  gbio::test::check({data, size});
  return 0;
}
