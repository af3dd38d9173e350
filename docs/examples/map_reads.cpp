// Maps a read that lies on the reverse strand of a target.
#include <gbio/map.hpp>
#include <iostream>
#include <random>

int main() try {
  const gbio::Context ctx{gbio::Device::best()};
  std::string genome, read;
  std::mt19937 random{1};
  for (int position = 0; position < 5000; ++position) {
    const auto base = random() % 4;
    genome += "ACGT"[base];
    if (position >= 1000 && position < 3000) read.insert(read.begin(), "TGCA"[base]);
  }

  const std::vector<gbio::NamedSequence> targets{{"contig", genome}}, reads{{"read", read}};
  const gbio::Mapper mapper{ctx, targets, gbio::MapOptions::preset("map-ont")};
  const std::vector<gbio::MappedRead> results = mapper.map(reads);
  for (const gbio::Mapping& mapping : results[0].mappings) {
    std::cout << mapping.target_begin << " to " << mapping.target_end << '\n';
  }
  std::string paf;
  mapper.append_paf(reads[0], results[0], paf);
  std::cout << paf;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
