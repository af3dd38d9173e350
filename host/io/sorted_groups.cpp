#include "host/io/sorted_groups.hpp"

#include <array>
#include <cstring>

#include "host/runtime/parallel.hpp"

namespace gbio::io {
namespace {

// The name, the bases and the qualities follow, as BAM has them.
struct StoredRead {
  std::uint32_t length;
  std::uint8_t name_bytes;
  std::uint8_t starts_at_half_byte, is_reversed, has_qualities;

  std::size_t packed_bytes() const { return (starts_at_half_byte + length + 1) / 2; }
  std::size_t bytes() const {
    return sizeof *this + name_bytes + 2 + packed_bytes() + (has_qualities != 0 ? length : 0);
  }
};

void for_each_stored(const std::vector<std::span<char>>& pieces, const auto& visit) {
  for (std::span<char> piece : pieces) {
    while (!piece.empty()) {
      StoredRead read{};
      std::memcpy(&read, piece.data(), sizeof read);
      visit(read, piece.data() + sizeof read);
      piece = piece.subspan(read.bytes());
    }
  }
}

void unpack_group(const std::vector<std::span<char>>& pieces, NamedGroups& into,
                  std::int64_t index) {
  std::size_t reads = 0, packed_bytes = 0;
  for_each_stored(pieces, [&](const StoredRead& read, char*) {
    ++reads;
    packed_bytes += read.packed_bytes();
  });
  into.groups[index].reserve(reads);
  into.read_names[index].reserve(reads);
  into.texts[index].resize(2 * packed_bytes);
  char* bases = into.texts[index].data();
  for_each_stored(pieces, [&](const StoredRead& read, char* name) {
    // Two bytes follow the name: the suffix of a mate, or zeros.
    into.read_names[index].emplace_back(name,
                                        read.name_bytes + (name[read.name_bytes] != 0 ? 2 : 0));
    char* const packed = name + read.name_bytes + 2;
    unpack_pairs({packed, read.packed_bytes()}, bases);
    const std::span qualities{packed + read.packed_bytes(),
                              read.has_qualities != 0 ? read.length : 0};
    for (char& quality : qualities) quality = quality_letter(quality);
    into.groups[index].push_back({{bases + read.starts_at_half_byte, read.length},
                                  {qualities.data(), qualities.size()},
                                  read.is_reversed != 0});
    bases += 2 * read.packed_bytes();
  });
}

}  // namespace

void SortedGroups::add(std::string_view key, const bam1_t& record, std::int64_t begin,
                       std::int64_t end) {
  if (end - begin > kPoaMaxLength) {
    file_->fail("the sequence is too long: the limit is " + std::to_string(kPoaMaxLength) +
                " bases");
  }
  const auto as_text = [](const void* bytes, std::size_t size) {
    return std::string_view{static_cast<const char*>(bytes), size};
  };
  const std::string_view name = std::string_view{bam_get_qname(&record)}.substr(0, UINT8_MAX);
  const std::string_view mate = mate_suffix(record.core.flag);
  const StoredRead read{static_cast<std::uint32_t>(end - begin),
                        static_cast<std::uint8_t>(name.size()),
                        static_cast<std::uint8_t>(begin % 2), bam_is_rev(&record),
                        *bam_get_qual(&record) != kNoQuality};
  static constexpr std::array<char, 2> kNoMate{};
  pile_->add(key,
             {as_text(&read, sizeof read), name,
              mate.empty() ? as_text(kNoMate.data(), kNoMate.size()) : mate,
              as_text(bam_get_seq(&record) + begin / 2, read.packed_bytes()),
              as_text(bam_get_qual(&record) + begin, read.has_qualities != 0 ? read.length : 0)});
  bases += end - begin;
  constexpr std::int64_t kReadsBetweenNews = 1 << 10;
  if (++reads % kReadsBetweenNews == 0) on_progress_(reads, bases);
}

void SortedGroups::sort(const GroupInput& input) {
  on_progress_ = input.on_progress;
  InputWarnings endings;
  auto path = input.paths.begin();
  sorter_.emplace(input.threads, [&](KeySorter::Pile& pile) {
    pile_ = &pile;
    if (!file_) begin_file(file_.emplace(*path++, input.threads, input.reference));
    if (const bam1_t* record = file_->next()) {
      take(*record, *file_);
      return true;
    }
    endings.add(file_->warning());
    file_.reset();
    return path != input.paths.end();
  });
  if (const auto text = endings.text()) warnings.push_back(*text);
}

GroupSource::Loader SortedGroups::next(std::int64_t wanted) {
  KeySorter::Slice slice = sorter_->next(wanted + wanted / 2);  // NOLINT(*-optional-access)
  if (slice.keys().empty()) return {};
  return [this, slice = std::move(slice)](int threads) {
    NamedGroups loaded{slice.keys().size()};
    const auto pieces = slice.fetch(loaded.records, threads);
    detail::parallel_for(threads, std::ssize(pieces), [&](int, std::int64_t index) {
      loaded.names[index] = name_of(slice.keys()[index]);
      unpack_group(pieces[index], loaded, index);
    });
    return loaded;
  };
}

}  // namespace gbio::io
