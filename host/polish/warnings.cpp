#include "host/polish/warnings.hpp"

#include <algorithm>
#include <bit>

#include "host/io/overlaps.hpp"

namespace gbio::detail::polish {
namespace {

// Options have the command's name, and then that of C++ and Python.
constexpr const char* kNoTrimming = "--no-trimming (trim = false) keeps them";

template <class... Parts>
void warn_if(bool applies, Job& job, const Parts&... parts) {
  if (applies) job.summary.warnings.push_back(concat(parts...));
}

std::string so_many(std::int64_t count, const char* noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

// As in "'a'", or "3 contigs, such as 'a'".
std::string name_contigs(const io::Tally& contigs) {
  return (contigs.count > 1 ? so_many(contigs.count, "contig") + ", such as " : "") +
         io::quote(contigs.first);
}

void warn_of_names(Job& job, const InputFindings& findings) {
  const InputNames& names = job.names;
  const auto repeats = [&](const io::Tally& tally, const std::string& input,
                           const std::string& remedy) {
    warn_if(tally.count > 0, job, input, " has repeated names (", tally.count,
            " in all, the first ", io::quote(tally.first), "); ", remedy);
  };
  const std::string last =
      findings.is_numbered ? "" : "a name means the last sequence that has it, so ";
  repeats(findings.repeated_targets, names.draft,
          last +
              (findings.is_numbered ? "the results cannot be told apart"
                                    : "the others stay unpolished") +
              "; rename them");
  repeats(findings.repeated_reads, names.reads, last + "a read may count twice; remove the copies");
  const auto unknown = [&](const io::Tally& tally, const std::string& input) {
    warn_if(tally.count > 0, job, "left out ", so_many(tally.count, "overlap"), " of ",
            job.summary.overlaps.total, " whose sequence is not in ", input, ", such as ",
            tally.first, "; unless that is meant, name the files that were mapped");
  };
  unknown(findings.unknown_reads, names.reads);
  unknown(findings.unknown_targets, names.draft);
  warn_if(findings.misfits.count > 0, job, "the reads do not resemble ",
          name_contigs(findings.misfits), " where ", names.overlaps,
          " puts them, so polishing will do damage there; if the draft has changed, map again");
}

void warn_of_letters(Job& job, const InputFindings& findings) {
  const std::int64_t used = findings.reads;
  const std::int64_t with_qualities = findings.reads_with_qualities;
  warn_if(with_qualities > 0 && with_qualities < used, job, "there are no qualities for ",
          so_many(used - with_qualities, "read"), " of ", used,
          ", whose bases then weigh 1 where the others weigh their quality; give qualities to all "
          "reads or to none");

  const std::int64_t clashes = findings.uracil_clashes;
  // A short read of RNA may have no U by chance.
  job.mixes_uracil = clashes > job.summary.overlaps.used / 100;
  warn_if(job.mixes_uracil, job, "the read or the contig has U (uracil) in ",
          so_many(clashes, "overlap"),
          ". U does not match T and has no complement, so the result is damaged; replace U by T in "
          "the reads and the draft");

  warn_if(job.masked_bases > 0, job, job.names.draft, " has ", so_many(job.masked_bases, "base"),
          " in lower case, and the result is in upper case; mask it again if you need that");
}

void warn_of_traits(Job& job, const InputFindings& findings) {
  const auto with = [&](unsigned trait) { return findings.with_trait[std::countr_zero(trait)]; };
  const auto tell = [&](std::int64_t count, const char* problem) {
    warn_if(count > 0, job, job.names.overlaps, " has ", so_many(count, "alignment"), problem);
  };
  tell(with(io::kTwoClips),
       " with a hard and a soft clip at the start. As in racon, the soft clip is ignored, which "
       "shifts the read and damages the result; convert the file to BAM, which is read right");
  tell(job.cigars_in_tags,
       " whose CIGAR is in a CG tag, as minimap2 -L writes long ones. As in racon, those reads are "
       "lost; convert the file to BAM, which is read right");
  tell(with(io::kSpliced),
       " that skip bases with N in the CIGAR, as spliced ones do. A skip counts as a deletion, and "
       "can cut an intron out of the draft; leave those alignments out");
  tell(with(io::kRejected),
       " in use that are marked as duplicates or as failed; samtools view -F 0x600 removes them");

  // Between reads, minimap2 calls every overlap secondary. A few that outgrow their primary
  // alignment are usual, but in a sorted file all of them count.
  if (job.options.fragment_correction || findings.overlaps_between_targets > 0) return;
  const std::int64_t secondary = with(io::kSecondary);
  const std::int64_t used = job.summary.overlaps.used;
  tell(secondary > used / (used > findings.reads ? 200 : 10) ? secondary : 0,
       " in use that are secondary, and bring reads from other copies of a repeat; map with "
       "--secondary=no, or filter with samtools view -F 0x100");
}

void warn_of_options(Job& job, const InputFindings& findings) {
  const PolishOptions& options = job.options;
  warn_if(options.scores.mismatch > 0 || options.scores.mismatch >= options.scores.match, job,
          "a mismatch scores ", options.scores.mismatch, " and a match ", options.scores.match,
          ", which rewards errors; a mismatch should score below 0 and below a match");
  const PolishSummary::Overlaps& counts = job.summary.overlaps;
  warn_if(!options.fragment_correction && counts.not_longest > 0 &&
              findings.overlaps_between_targets > counts.used / 2,
          job, "the reads are also the draft, but ", so_many(counts.not_longest, "overlap"),
          " went unused for not being a read's longest; to correct reads with each other, give -f "
          "(fragment_correction)");
  warn_if(options.fragment_correction && findings.lacks_mirrored_overlaps, job, job.names.overlaps,
          " has each of ", so_many(findings.overlaps_between_targets, "overlap"),
          " in one direction only, and an overlap corrects only its target; map with minimap2 "
          "--dual=yes");
}

}  // namespace

void InputFindings::count(const Overlap& overlap, const Sequence& read, bool is_new_read,
                          const Target& target) {
  reads += is_new_read ? 1 : 0;
  reads_with_qualities += is_new_read && read.has_qualities ? 1 : 0;
  const bool clashes =
      read.has_uracil != target.sequence.has_uracil || (read.has_uracil && overlap.reverse);
  uracil_clashes += clashes ? 1 : 0;
  for (unsigned rest = overlap.traits; rest != 0; rest &= rest - 1)
    ++with_trait[std::countr_zero(rest)];
}

void warn_of_input(Job& job, const InputFindings& findings) {
  warn_of_names(job, findings);
  warn_of_letters(job, findings);
  warn_of_traits(job, findings);
  warn_of_options(job, findings);
}

void ResultFindings::add(const Target& target, const Harm& harm, bool is_dropped) {
  // Most linear contigs lose some bases where their last reads end.
  const std::int64_t usual_cut = std::clamp(target.sequence.length / 20, 50, 1000);
  sum_ += harm;
  if (is_dropped) {
    dropped_.add(target.name);
    dropped_bases_ += target.sequence.length;
  }
  if (harm.cut_at_ends > usual_cut) {
    shortened_.add(target.name);
    shortened_bases_ += harm.cut_at_ends;
  }
  if (harm.cut_inside > 0) holed_.add(target.name);
  if (harm.new_letters > 0) lettered_.add(target.name);
}

void ResultFindings::warn(Job& job) const {
  PolishSummary& summary = job.summary;
  summary.trimmed_bases = sum_.cut_at_ends + sum_.cut_inside;
  const char* const remedy = job.trim ? kNoTrimming : "compare the result with the draft there";
  warn_if(holed_.count > 0, job, "about ", so_many(sum_.cut_inside, "base"),
          " that few reads cover were trimmed from within ", name_contigs(holed_),
          sum_.cut_gap_bases > 0 ? concat(", and ", sum_.cut_gap_bases,
                                          " of them were the N of a gap, which may be lost")
                                 : "",
          "; ", remedy);
  warn_if(shortened_.count > 0, job, "about ", so_many(shortened_bases_, "base"),
          " that few reads cover were trimmed from the ends of ", name_contigs(shortened_), "; ",
          remedy);
  warn_if(lettered_.count > 0 && !job.mixes_uracil, job, "the reads brought ",
          so_many(sum_.new_letters, "letter"), " other than A, C, G and T into ",
          name_contigs(lettered_), "; leave out the reads that have them");
  warn_if(dropped_.count > 0, job, dropped_.count, " of the draft's sequences (",
          so_many(dropped_bases_, "base"), ", the first ", io::quote(dropped_.first),
          ") had no polished window and are left out; -u (include_unpolished) keeps them");

  const PolishSummary::Layers& layers = summary.layers;
  warn_if(layers.low_quality > layers.total / 2, job, layers.low_quality, " of ",
          so_many(layers.total, "layer"), " are below the quality threshold of ",
          job.options.quality_threshold, " and go unused; lower -q (quality_threshold)");
  warn_if(layers.too_short > layers.total / 2, job, layers.too_short, " of ",
          so_many(layers.total, "layer"), " are too short for windows of ",
          job.options.window_length, " bases and go unused; lower -w (window_length)");
  const PolishSummary::Reads& reads = summary.reads;
  const std::int64_t mapped = reads.total - reads.without_overlap;
  warn_if(summary.overlaps.uneven > 0 && reads.overlaps_filtered > mapped / 4, job,
          reads.overlaps_filtered, " of ", so_many(mapped, "mapped read"),
          " go unused, since the two lengths of their overlap differ by more than ",
          job.options.error_threshold, "; raise -e (error_threshold)");
  warn_if(summary.windows.unpolished > summary.windows.total / 2, job, summary.windows.unpolished,
          " of ", so_many(summary.windows.total, "window"),
          " have fewer than 2 layers and stay unpolished; polishing needs more reads there");
}

}  // namespace gbio::detail::polish
