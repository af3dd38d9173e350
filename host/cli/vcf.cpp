#include "host/cli/vcf.hpp"

#include "host/io/error.hpp"
#include "host/runtime/message.hpp"

namespace gbio::cli {

using detail::concat;

void VcfWriter::add(const PolishedSequence& sequence) {
  const std::string& name = sequence.name;
  // These would end the header's field, or make a record a comment.
  if (name.empty() || name.front() == '#' || name.find_first_of(",<>\"") != name.npos) {
    throw FileError(concat("VCF cannot hold the contig name ", io::quote(name), "; rename it"));
  }
  contigs_ += concat("##contig=<ID=", name, ",length=", sequence.draft_length, ">\n");
  for (const PolishChange& change : sequence.changes) {
    records_ += name + '\t' + std::to_string(change.position + 1) + "\t.\t" + change.draft + '\t' +
                change.polished + '\t' + std::to_string(change.quality) + "\tPASS\t.\n";
  }
}

void VcfWriter::finish() {
  output_.write("##fileformat=VCFv4.2\n##source=gbio polish\n");
  output_.write(contigs_);
  output_.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n");
  output_.write(records_);
  output_.finish();
}

}  // namespace gbio::cli
