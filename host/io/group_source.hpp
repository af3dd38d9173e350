// Groups of reads from files: one for each file, for each value of a tag, or for each region.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/groups.hpp"

namespace gbio::io {

struct NamedGroups {
  explicit NamedGroups(std::size_t count)
      : names(count), groups(count), read_names(count), texts(count) {}

  std::vector<std::string> names;
  std::vector<ReadGroup> groups;
  std::vector<std::vector<std::string_view>> read_names;
  std::vector<std::string> warnings;
  // What the views refer to.
  std::vector<std::vector<char>> texts;
  std::unique_ptr<char[]> records;
};

struct GroupInput {
  std::vector<std::string> paths;
  std::string reference;  // That a CRAM was made with.
  int threads = 1;
  // Is told now and then how many reads and bases have been found.
  std::function<void(std::int64_t, std::int64_t)> on_progress;
};

// Opening a source by tag or by regions reads all its input. Every failure is a FileError.
class GroupSource {
 public:
  static std::unique_ptr<GroupSource> by_file(const GroupInput& input);
  static std::unique_ptr<GroupSource> by_tag(const GroupInput& input, const std::string& tag);
  static std::unique_ptr<GroupSource> by_regions(const GroupInput& input, const std::string& bed);
  virtual ~GroupSource() = default;

  // Reads some groups on so many threads. Several may do so at once, while their source lives.
  using Loader = std::function<NamedGroups(int)>;
  // For the next groups, which have about so many bases. It is empty at the end.
  virtual Loader next(std::int64_t bases) = 0;

  // Of all groups. For files, they are estimates.
  std::int64_t reads = 0, bases = 0;
  // The records that are in no group: how many, and why, as in "without the tag MI".
  std::vector<std::pair<std::int64_t, std::string>> passed_over;
  std::vector<std::string> warnings;
};

// The text as the name of a record, with _ for each space or control character.
std::string as_record_name(std::string_view text);

}  // namespace gbio::io
