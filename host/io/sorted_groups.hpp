// Groups whose reads may lie anywhere in files of SAM, BAM or CRAM.
#pragma once

#include <optional>

#include "host/io/aligned_reads.hpp"
#include "host/io/group_source.hpp"
#include "host/io/key_sorter.hpp"

namespace gbio::io {

// A subclass says which groups a record goes to, each under a key.
class SortedGroups : public GroupSource {
 public:
  // Reads all files. It must come before `next`.
  void sort(const GroupInput& input);
  Loader next(std::int64_t wanted) final;

 protected:
  // Adds the bases of a record from `begin` to `end` to a group.
  void add(std::string_view key, const bam1_t& record, std::int64_t begin, std::int64_t end);
  // Makes sure that there is such a group.
  void add_empty(std::string_view key) { pile_->add(key, {}); }

 private:
  virtual void begin_file(AlignedReads& /*file*/) {}
  virtual void take(const bam1_t& record, const AlignedReads& file) = 0;
  virtual std::string name_of(const std::string& key) const = 0;

  std::optional<KeySorter> sorter_;
  std::optional<AlignedReads> file_;  // While sorting, as is the pile.
  KeySorter::Pile* pile_ = nullptr;
  std::function<void(std::int64_t, std::int64_t)> on_progress_;
};

}  // namespace gbio::io
