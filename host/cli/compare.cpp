// gbio compare: how far results are from the truth.

#include <edlib.h>

#include <limits>
#include <map>
#include <memory>

#include "host/cli/terminal.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"
#include "host/io/sequences.hpp"

namespace gbio::cli {
namespace {

struct Arguments {
  std::string truth;
  std::vector<std::string> results;
};

using Truth = std::map<std::string, std::string>;

bool read_record(io::SequenceReader& reader, io::Record& record) {
  if (!reader.next(record)) return false;
  if (record.bases.size() > std::numeric_limits<int>::max())
    reader.fail("it has over 2^31 - 1 bases");
  return true;
}

int edit_distance(const std::string& a, const std::string& b) {
  const EdlibAlignResult result = edlibAlign(a.data(), static_cast<int>(a.size()), b.data(),
                                             static_cast<int>(b.size()), edlibDefaultAlignConfig());
  const int distance = result.editDistance;
  edlibFreeAlignResult(result);
  return distance;
}

std::string compare(const Truth& truth, const std::string& path) {
  std::int64_t errors = 0;
  std::int64_t bases = 0;
  std::int64_t exact = 0;
  io::SequenceReader reader{path};
  for (io::Record record; read_record(reader, record);) {
    const auto found = truth.find(record.name);
    if (found == truth.end()) reader.fail("the truth has no sequence of this name");
    const int distance = edit_distance(record.bases, found->second);
    errors += distance;
    bases += std::ssize(found->second);
    exact += distance == 0 ? 1 : 0;
  }
  if (bases == 0) throw FileError(reader.name() + " has no bases to compare");
  const std::int64_t absent = std::ssize(truth) - reader.count();
  return detail::concat(reader.name(), ": ", counted(errors, "error"), " in ",
                        counted(bases, "base"), ", ", fixed(100 - 100.0 * errors / bases, 4),
                        "% accurate; ", grouped(exact), " of ", counted(reader.count(), "sequence"),
                        " exact", absent > 0 ? ", " + grouped(absent) + " absent\n" : "\n");
}

void run(const Arguments& arguments) {
  Truth truth;
  io::SequenceReader reader{arguments.truth};
  for (io::Record record; read_record(reader, record);) {
    if (!truth.emplace(record.name, record.bases).second) reader.fail("the name is repeated");
  }
  io::Output output;
  for (const std::string& path : arguments.results) output.write(compare(truth, path));
  output.finish();
}

}  // namespace

void add_compare(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command command = gbio.subcommand("compare", "Count the edits between results and the truth");
  command.option("TRUTH", &arguments->truth, "The true sequences").required();
  command.option("RESULTS", &arguments->results, "Files of sequences with the same names")
      .required();
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace gbio::cli
