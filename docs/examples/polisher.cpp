// Polishes a draft: polisher READS OVERLAPS DRAFT > polished.fa
#include <gbio/error.hpp>
#include <gbio/polish.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) throw gbio::InvalidArgument("usage: polisher READS OVERLAPS DRAFT");
  const gbio::PolishFiles files{argv[1], argv[2], argv[3]};
  gbio::polish({gbio::Device::best()}, files, [](const gbio::PolishedSequence& sequence) {
    std::cout << '>' << sequence.header() << '\n' << sequence.bases << '\n';
  });
} catch (const gbio::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
