// Alignments that scalar spoa 4.1.5 has printed. For convex gaps and semi-global mode, the libspoa
// of most systems is no reference.

#include <htslib/hts.h>

#include <fstream>
#include <iterator>
#include <map>

#include "host/io/windows.hpp"
#include "tests/poa/compare.hpp"

namespace gbio::test {
namespace {

std::string md5_of(const std::string& text) {
  const std::unique_ptr<hts_md5_context, void (*)(hts_md5_context*)> context{hts_md5_init(),
                                                                             hts_md5_destroy};
  hts_md5_update(context.get(), text.data(), text.size());
  unsigned char digest[16];
  hts_md5_final(digest, context.get());
  char hex[33];
  hts_md5_hex(hex, digest);
  return hex;
}

// `words` are spoa's arguments without the file.
PoaOptions options_of(Span<const std::string> words) {
  std::map<std::string, int> given = {{"-l", 0}, {"-e", -6}, {"-q", -10}, {"-c", -4}, {"-s", 0}};
  for (std::int64_t at = 0; at < words.size(); ++at) {
    int& value = given[words[at]];
    value = words[at] == "-s" ? 1 : std::stoi(words[++at]);
  }
  constexpr std::array kByNumber = {PoaMode::local, PoaMode::global, PoaMode::semi_global};
  return {.scores = {5, -4, -8, given["-e"], given["-q"], given["-c"]},
          .mode = kByNumber.at(given["-l"]),
          .plain = true,
          .either_strand = given["-s"] != 0,
          .graph = true};
}

class PoaRecorded : public BackendTest {
 protected:
  // What `spoa -r 2` prints.
  std::string printed_msa(const std::filesystem::path& file, const PoaOptions& options) {
    io::Window group;
    std::vector<std::string> names;
    io::SequenceReader reader{file.string()};
    for (io::Record record; reader.next(record); names.push_back(record.name)) {
      group.add(record.bases, record.qualities);
    }
    names.emplace_back("Consensus");
    const PoaResult result =
        poa_consensus(ctx(), std::vector<PoaWindow>{group.view()}, options).at(0);
    EXPECT_EQ(result.route != PoaRoute::cpu, on_gpu());
    std::string text;
    for (std::size_t at = 0; const std::string& row : poa_msa(*result.graph, true)) {
      text += ">" + names.at(at++) + "\n" + row + "\n";
    }
    return text;
  }
};
GBIO_TEST_ON_ALL_BACKENDS(PoaRecorded);

TEST_P(PoaRecorded, ConvexAndSemiGlobalAlignmentsAreThoseOfSpoa) {
  const auto table = find_data("poa-modes/expected.tsv");
  if (!table) return;
  std::ifstream lines{*table};
  int cases = 0;
  for (std::string line; std::getline(lines, line);) {
    // The case's name, the arguments, which end with the file, and the MD5 sum of the output.
    std::istringstream fields{line};
    const std::vector<std::string> words{std::istream_iterator<std::string>{fields}, {}};
    const std::string& name = words.at(0);
    const bool is_semi_global = name.find("-semi-") != std::string::npos;
    if (!name.ends_with("convex-msa") && !is_semi_global) continue;
    const bool is_small = name.starts_with("protein") || name == "repeat-semi-convex-msa";
    if (is_emulated() && !is_small) continue;
    const PoaOptions options = options_of({&words[1], std::ssize(words) - 3});
    EXPECT_EQ(md5_of(printed_msa(table->parent_path() / words.end()[-2], options)), words.back())
        << name;
    ++cases;
  }
  EXPECT_EQ(cases, is_emulated() ? 6 : 30);
}

}  // namespace
}  // namespace gbio::test
