// racon's window step, or spoa's plain one, over libspoa. It shares no code with the product.
//
// libspoa's vector engines differ from its scalar one, which gbio follows, in semi-global mode and
// where scores leave 16 bits unforeseen. Before 4.1.5 its convex traceback differs too.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gbio/poa.hpp"

namespace spoa {
class AlignmentEngine;
}

namespace gbio::test {

struct SpoaResult {
  std::string consensus;
  std::vector<std::uint32_t> coverage;
  std::int64_t sequences_used = 0;
  std::int64_t cells = 0;
  std::vector<std::string> msa;  // With the consensus, if the options ask for the graph.
};

// For one thread. It ignores `either_strand` and `min_coverage`, which libspoa 4.0 lacks.
class SpoaReference {
 public:
  explicit SpoaReference(const PoaOptions& options);
  ~SpoaReference();

  // A window may hold up to 126 different bytes. Throws what libspoa throws.
  SpoaResult solve(const PoaWindow& window);

 private:
  PoaOptions options_;
  std::unique_ptr<spoa::AlignmentEngine> engine_;
};

}  // namespace gbio::test
