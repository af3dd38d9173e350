// Joining the draft, the overlaps and the reads into a job, by racon's rules.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "host/io/overlaps.hpp"
#include "host/polish/forecast.hpp"
#include "host/polish/job.hpp"
#include "host/polish/warnings.hpp"

namespace gbio::detail::polish {

// Takes all targets, then all overlaps, then all reads. Once the budget is overdrawn, it only
// counts.
class JobBuilder {
 public:
  explicit JobBuilder(Job& job) : job_(job), names_(job.names) {}

  // `text` need last only for the call. These two return where the caller must put a copy that
  // lasts, or null if none is needed.
  Sequence* add_target(std::string_view name, const Sequence& text);
  Sequence* add_read(std::string_view name, const Sequence& text);

  // With `numbered`, the overlaps call each sequence by its place in its input, from 1. `unit` is
  // what their positions count, as in "line".
  void begin_overlaps(Share share, bool numbered, std::string unit);
  // Returns it, unless it was only counted.
  const Overlap* add_overlap(const io::OverlapRecord& record, std::int64_t position);
  void begin_reads();

  // Checks and filters the overlaps.
  void finish();

  // -1 if there is none.
  std::int32_t target_named(std::string_view name) const;
  // Of those that overlaps name.
  std::int64_t longest_read() const { return longest_read_; }

  // For the warnings of a form that adds no overlaps here.
  const InputFindings& findings() const { return findings_; }

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Index = std::unordered_map<std::string, std::int32_t, NameHash, std::equal_to<>>;

  struct NamedRead {
    std::string_view key;
    std::int32_t copies = 0;      // Records with this name.
    std::int32_t as_target = -1;  // The target that this read is.
    bool needed = false;
    bool is_ambiguous = false;  // Sequences with this name differ.
    std::uint8_t traits = 0;    // Of all its overlaps.
  };

  template <class... Parts>
  [[noreturn]] void fail_at(const Overlap& overlap, const Parts&... parts) const;
  [[noreturn]] void fail_without_overlaps() const;

  void count_overlap(const io::OverlapRecord& record);
  std::int32_t find_target(std::string_view key) const;
  std::string describe_read(std::int32_t read) const;
  void drop_unknown();
  void filter();
  void check_intervals(const Overlap& overlap) const;
  void refuse_ambiguous_reads() const;
  void refuse_ambiguous_targets() const;
  void look_at_overlaps_between_targets();

  Job& job_;
  const InputNames& names_;
  std::string overlap_unit_;
  bool numbered_ = false;
  Index targets_;
  Index reads_;
  std::deque<NamedRead> named_;
  std::vector<Segment> segments_;
  std::int64_t read_bases_ = 0;
  std::int64_t longest_read_ = 0;
  InputFindings findings_;
  UnstoredOverlaps unstored_;
  std::string last_unstored_read_;
  std::string first_target_key_, first_unknown_target_;
};

}  // namespace gbio::detail::polish
