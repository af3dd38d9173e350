// A group for each region of a BED file, made of the parts of the reads that span it.
#include <algorithm>
#include <unordered_set>

#include "gbio/sequences.hpp"
#include "host/io/bed.hpp"
#include "host/io/sorted_groups.hpp"
#include "host/runtime/message.hpp"

namespace gbio::io {
namespace {

// Where the places of a contig lie in an aligned read.
class ReadPlaces {
 public:
  void assign(const bam1_t& record) {
    steps_.clear();
    Step next{record.core.pos, 0, BAM_CMATCH};
    for (const std::uint32_t element : std::span{bam_get_cigar(&record), record.core.n_cigar}) {
      next.operation = bam_cigar_op(element);
      const bool is_clip = next.operation == BAM_CSOFT_CLIP || next.operation == BAM_CHARD_CLIP;
      if (is_clip && !steps_.empty()) break;
      if (!is_clip) steps_.push_back(next);
      if (takes_read(next)) next.read += bam_cigar_oplen(element);
      if ((bam_cigar_type(next.operation) & 2) != 0) next.contig += bam_cigar_oplen(element);
    }
    steps_.push_back(next);
  }

  std::int64_t end() const { return steps_.back().contig; }

  // The bases for a region that the alignment spans, with the insertions at both its ends, where
  // aligners put those of a repeat. Nothing if an end lies in an intron.
  std::optional<TextRange> part(const BedRegion& region) const {
    const auto step_of = [&](std::int64_t place) {
      return std::ranges::upper_bound(steps_, place, {}, &Step::contig) - 1;
    };
    if (step_of(region.begin)->operation == BAM_CREF_SKIP ||
        step_of(region.end - 1)->operation == BAM_CREF_SKIP) {
      return std::nullopt;
    }
    const auto read_at = [](const Step& step, std::int64_t place) {
      return step.read + (takes_read(step) ? place - step.contig : 0);
    };
    const auto first = std::ranges::lower_bound(steps_, region.begin, {}, &Step::contig);
    const std::int64_t begin =
        read_at(first->contig == region.begin ? *first : first[-1], region.begin);
    return TextRange{begin, read_at(*step_of(region.end), region.end) - begin};
  }

 private:
  // Where an element of the CIGAR begins.
  struct Step {
    std::int64_t contig, read;
    std::uint32_t operation;
  };

  static bool takes_read(const Step& step) { return (bam_cigar_type(step.operation) & 1) != 0; }

  std::vector<Step> steps_;
};

std::string place_of(const BedRegion& region) {
  return detail::concat(region.contig, ":", region.begin + 1, "-", region.end);
}

class RegionGroups final : public SortedGroups {
 public:
  RegionGroups(const GroupInput& input, const std::string& bed)
      : bed_(display_name(bed)), regions_(read_bed(bed)) {
    std::unordered_set<std::string> names;
    Tally repeats;
    for (BedRegion& region : regions_) {
      region.name = as_record_name(region.name.empty() ? place_of(region) : region.name);
      if (!names.insert(region.name).second) repeats.add(region.name);
    }
    if (repeats.count > 0) {
      warnings.push_back("several regions of " + bed_ + " have one name, such as " +
                         quote(repeats.first));
    }
    sort(input);
    passed_over = {{partial_, "in a region without spanning it"},
                   {filtered_, "secondary, duplicate, failed or without bases"}};
  }

 private:
  struct Contig {
    std::vector<const BedRegion*> by_begin;
    std::vector<std::int64_t> ends;  // In order.
  };

  std::string key_of(const BedRegion& region) const {
    return std::to_string(&region - regions_.data());
  }
  std::string name_of(const std::string& key) const override {
    return regions_[std::stoll(key)].name;
  }

  int contig_of(const BedRegion& region, const AlignedReads& file) const {
    const auto fail = [&](const auto&... problem) {
      throw FileError(detail::concat(bed_, ": line ", region.line, ": ", problem...));
    };
    sam_hdr_t* const header = file.header();
    const int contig = sam_hdr_name2tid(header, region.contig.c_str());
    if (contig < 0) {
      fail("the contig ", quote(region.contig), " is not in the header of ", file.name(),
           sam_hdr_nref(header) == 0 ? ", which has none; are the reads aligned?"
                                     : ", whose first is " + quote(sam_hdr_tid2name(header, 0)));
    }
    if (region.end > sam_hdr_tid2len(header, contig)) {
      fail("the region ends at ", region.end, ", but ", quote(region.contig), " has ",
           sam_hdr_tid2len(header, contig), " bases in ", file.name());
    }
    return contig;
  }

  void begin_file(AlignedReads& file) override {
    contigs_.assign(sam_hdr_nref(file.header()), {});
    std::vector<std::string> places;
    for (const BedRegion& region : regions_) {
      Contig& contig = contigs_[contig_of(region, file)];
      contig.by_begin.push_back(&region);
      contig.ends.push_back(region.end);
      // The braces keep a colon in the name from being read as the start of the range.
      places.push_back(detail::concat("{", region.contig, "}:", region.begin + 1, "-", region.end));
      add_empty(key_of(region));
    }
    for (Contig& contig : contigs_) {
      std::ranges::sort(contig.by_begin, {}, &BedRegion::begin);
      std::ranges::sort(contig.ends);
    }
    file.prefer(std::move(places));
  }

  void take(const bam1_t& record, const AlignedReads& file) override {
    const auto& core = record.core;
    if ((core.flag & BAM_FUNMAP) != 0 || core.tid < 0 || core.tid >= std::ssize(contigs_)) return;
    const Contig& contig = contigs_[core.tid];
    const std::int64_t end = bam_endpos(&record);
    const auto first_from = [&](std::int64_t place) {
      return std::ranges::lower_bound(contig.by_begin, place, {}, &BedRegion::begin);
    };
    const std::span inside{first_from(core.pos), first_from(end)};
    std::int64_t touched = (first_from(end) - contig.by_begin.begin()) -
                           (std::ranges::upper_bound(contig.ends, core.pos) - contig.ends.begin());
    if (touched == 0) return;
    if ((core.flag & (BAM_FSECONDARY | BAM_FDUP | BAM_FQCFAIL)) != 0 || core.l_qseq == 0 ||
        core.n_cigar == 0) {
      ++filtered_;
      return;
    }
    places_.assign(record);
    for (const BedRegion* region : inside) {
      const auto part = region->end <= places_.end() ? places_.part(*region) : std::nullopt;
      if (!part) continue;
      if (part->offset + part->length > core.l_qseq)
        file.fail("its CIGAR is longer than its bases");
      add(key_of(*region), record, part->offset, part->offset + part->length);
      --touched;
    }
    partial_ += touched;
  }

  std::string bed_;
  std::vector<BedRegion> regions_;
  std::vector<Contig> contigs_;
  ReadPlaces places_;
  std::int64_t partial_ = 0, filtered_ = 0;
};

}  // namespace

std::unique_ptr<GroupSource> GroupSource::by_regions(const GroupInput& input,
                                                     const std::string& bed) {
  return std::make_unique<RegionGroups>(input, bed);
}

}  // namespace gbio::io
