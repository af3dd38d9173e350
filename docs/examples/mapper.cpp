// Maps short reads with mapper.hpp, on a GPU if there is one.
//
//   g++ -std=c++17 -O2 mapper.cpp -lgbio -lz -o mapper
//   ./mapper reference.fa.gz reads.fa.gz > mappings.tsv
//
// Each line has the read, the strand, the reference sequence, the zero-based and half-open
// interval, and the edits; or the read and a * if it does not map.
#include "mapper.hpp"

#include <zlib.h>

#include <cctype>
#include <iostream>
#include <memory>
#include <sstream>

namespace {

// zlib reads plain files too.
std::string read_file(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file{gzopen(path.c_str(), "rb"), gzclose};
  if (!file) throw std::runtime_error("cannot open " + path);
  std::string text;
  std::array<char, 1 << 16> block{};
  for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), size);
  }
  int code = Z_OK;
  const char* problem = gzerror(file.get(), &code);
  if (code != Z_OK) throw std::runtime_error(problem);
  return text;
}

std::vector<mapper::Sequence> read_fasta(const std::string& path) {
  std::vector<mapper::Sequence> sequences;
  std::istringstream lines{read_file(path)};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.rfind("\xEF\xBB\xBF", 0) == 0) line.erase(0, 3);  // A byte order mark.
    if (line[0] == '>') {
      sequences.push_back({line.substr(1, line.find_first_of(" \t\r") - 1), ""});
      continue;
    }
    if (sequences.empty()) throw std::runtime_error(path + " is not FASTA");
    for (const unsigned char base : line) {
      if (std::isspace(base) == 0) sequences.back().bases += static_cast<char>(std::toupper(base));
    }
  }
  return sequences;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " REFERENCE.fa[.gz] READS.fa[.gz]\n";
    return 2;
  }
  const auto reference = read_fasta(argv[1]);
  const auto reads = read_fasta(argv[2]);
  const gbio::Context ctx{gbio::Device::best()};
  std::cerr << "selecting and extending on " << ctx.info().name << '\n';
  const auto mappings = mapper::map_reads(ctx, mapper::Index{reference}, reads);
  for (std::size_t i = 0; i < reads.size(); ++i) {
    const mapper::Mapping& mapping = mappings[i];
    std::cout << reads[i].name << '\t';
    if (mapping.found()) {
      std::cout << (mapping.reverse ? '-' : '+') << '\t' << reference[mapping.sequence].name << '\t'
                << mapping.begin << '\t' << mapping.end << '\t' << mapping.edits << '\n';
    } else {
      std::cout << "*\n";
    }
  }
  return std::cout.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
