// A group for each file.
#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "host/io/compress.hpp"
#include "host/io/group_source.hpp"
#include "host/io/sequences.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::io {
namespace {

namespace fs = std::filesystem;

// Without the extensions of its compression and its format.
std::string group_name_of(const std::string& path) {
  if (path == "-") return "stdin";
  const std::string file = fs::path{path}.filename();
  std::string lower = file;
  for (char& letter : lower) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return as_record_name(fs::path{file.substr(0, uncompressed_name(lower).size())}.stem().string());
}

// FASTA and compressed FASTQ have about a byte for each base.
std::int64_t expected_bases(const std::string& path) {
  constexpr std::int64_t kOfPipe = 1 << 16;
  std::error_code error;
  const auto bytes = static_cast<std::int64_t>(fs::file_size(path, error));
  return error ? kOfPipe : bytes;
}

// Returns what the user should know about how the file ended.
std::string load_file(const std::string& path, const std::string& reference, NamedGroups& into,
                      std::int64_t index) {
  struct Sizes {
    std::size_t name, bases, qualities;
  };
  SequenceReader reader{Input{path}, kPoaMaxLength, reference};
  std::vector<Sizes> all;
  std::vector<char>& text = into.texts[index];
  for (Record record; reader.next(record);) {
    for (const std::string* field : {&record.name, &record.bases, &record.qualities}) {
      text.insert(text.end(), field->begin(), field->end());
    }
    all.push_back({record.name.size(), record.bases.size(), record.qualities.size()});
  }
  const char* next = text.data();
  const auto take = [&](std::size_t size) {
    return std::string_view{std::exchange(next, next + size), size};
  };
  for (const Sizes& sizes : all) {
    into.read_names[index].push_back(take(sizes.name));
    into.groups[index].push_back({take(sizes.bases), take(sizes.qualities)});
  }
  into.names[index] = group_name_of(path);
  return reader.warning().value_or("");
}

class FileGroups final : public GroupSource {
 public:
  explicit FileGroups(GroupInput input) : input_(std::move(input)) {
    constexpr std::int64_t kUsualRead = 1000;
    std::unordered_map<std::string, const std::string*> first_paths;
    Tally repeats;
    for (const std::string& path : input_.paths) {
      bases += sizes_.emplace_back(expected_bases(path));
      const auto [first, is_new] = first_paths.emplace(group_name_of(path), &path);
      if (!is_new) repeats.add(display_name(*first->second) + " and " + display_name(path));
    }
    reads = bases / kUsualRead + 1;
    if (repeats.count > 0) {
      warnings.push_back("several groups have one name, such as those of " + repeats.first +
                         "; rename the files to tell them apart");
    }
  }

  Loader next(std::int64_t wanted) override {
    constexpr std::int64_t kBasesPerFile = 1000;  // So that empty files fill a batch too.
    const std::size_t first = next_;
    while (next_ < sizes_.size() && wanted > 0) wanted -= sizes_[next_++] + kBasesPerFile;
    if (first == next_) return {};
    return [this, first, count = next_ - first](int threads) {
      NamedGroups loaded{count};
      loaded.warnings.resize(count);
      detail::parallel_for(threads, std::ssize(loaded.groups), [&](int, std::int64_t index) {
        loaded.warnings[index] =
            load_file(input_.paths[first + index], input_.reference, loaded, index);
      });
      std::erase(loaded.warnings, "");
      return loaded;
    };
  }

 private:
  GroupInput input_;
  std::vector<std::int64_t> sizes_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<GroupSource> GroupSource::by_file(const GroupInput& input) {
  return std::make_unique<FileGroups>(input);
}

std::string as_record_name(std::string_view text) {
  std::string name{text.empty() ? "_" : text};
  std::ranges::replace_if(
      name, [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; }, '_');
  return name;
}

}  // namespace gbio::io
