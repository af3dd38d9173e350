// The changes of a polishing job as VCF 4.2.
#pragma once

#include <string>

#include "gbio/polish.hpp"
#include "host/io/output.hpp"

namespace gbio::cli {

class VcfWriter {
 public:
  explicit VcfWriter(const std::string& path) : output_(path) {}

  void add(const PolishedSequence& sequence);
  // The header names every contig, so nothing is written before this.
  void finish();

 private:
  io::Output output_;
  std::string contigs_, records_;
};

}  // namespace gbio::cli
