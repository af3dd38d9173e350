// Joining the draft, the overlaps and the reads into a job, by racon's rules.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "host/io/overlaps.hpp"
#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// What messages call the three inputs.
struct InputNames {
  std::string reads, overlaps, draft;
  std::string overlap_unit;  // As in "line".
  bool are_files = true;
};

// Takes all targets, then all overlaps, then all reads.
class JobBuilder {
 public:
  JobBuilder(Job& job, InputNames names) : job_(job), names_(std::move(names)) {}

  // These two return where the caller must put the places of the text, or null if it is not needed.
  Sequence* add_target(std::string_view name, std::int64_t length, bool has_qualities);
  Sequence* add_read(std::string_view name, std::int64_t length, bool has_qualities);

  // With `numbered`, the overlaps call each sequence by its place in its input, from 1.
  void begin_overlaps(Share share, bool numbered, std::string unit);
  void add_overlap(const io::OverlapRecord& record, std::int64_t position);
  void begin_reads();

  // Checks and filters the overlaps.
  void finish();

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
  };

  struct Repeats {
    std::int64_t count = 0;
    std::string example;
  };

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const;
  template <class... Parts>
  [[noreturn]] void fail_at(const Overlap& overlap, const Parts&... parts) const;
  [[noreturn]] void fail_without_overlaps() const;

  void check_length(const std::string& input, std::string_view name, std::int64_t length) const;
  std::int32_t target_named(std::string_view name) const;
  std::int32_t find_target(std::string_view key) const;
  std::string describe_read(std::int32_t read) const;
  void drop_unknown();
  void filter();
  void check_intervals(const Overlap& overlap) const;
  void warn(const Repeats& repeats, const std::string& input);

  Job& job_;
  InputNames names_;
  bool numbered_ = false;
  Index targets_;
  Index reads_;
  std::deque<NamedRead> named_;
  std::vector<Segment> segments_;
  std::int64_t read_bases_ = 0;
  Repeats repeated_targets_, repeated_reads_;
  std::string first_target_key_;
};

}  // namespace gbio::detail::polish
