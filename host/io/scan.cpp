// The file is cut at lines that look like headers, and the chunks are parsed at once. A chunk that
// begins at a record and parses to its end proves that the next one begins at a record too. After
// any failure one thread reads the whole file, and so reports it with the right record and line.

#include "host/io/scan.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "host/io/sequences.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::io {
namespace {

using Visit = std::function<void(const ScannedRecord&)>;

constexpr std::int64_t kChunkBytes = kScanBytesPerThread / 4;

// `in_place` says whether the record's offsets are those of a file that can be read again.
ScannedRecord describe(const Record& record, bool in_place) {
  const auto text = [&](const std::string& bytes, std::optional<std::int64_t> offset) {
    return in_place && offset ? ScannedText{offset, {}} : ScannedText{{}, bytes};
  };
  return {record.name,
          std::ssize(record.bases),
          record.qualities.find_first_not_of('!') != std::string::npos,
          starts_with_uracil(record.bases),
          text(record.bases, record.bases_offset),
          text(record.qualities, record.qualities_offset)};
}

// The offset of a line in [begin, end) that seems to start a record of the same kind as the file's.
std::optional<std::int64_t> find_header(const File& file, char kind, std::int64_t begin,
                                        std::int64_t end) {
  LineReader lines{Input{file, begin, end}};
  lines.next();  // It may be the end of a line.
  std::optional<std::int64_t> last;
  std::optional<std::int64_t> second_last;
  while (const auto line = lines.next()) {
    if (kind == '>' && line->front() == '>') return lines.offset();
    if (second_last && line->front() == '+') return second_last;
    second_last = last;
    last = line->front() == kind ? std::optional{lines.offset()} : std::nullopt;
  }
  return std::nullopt;
}

// Where the chunks begin, and then the end of the file.
std::vector<std::int64_t> find_cuts(const File& file, int threads) {
  const char kind = LineReader{Input{file, 0, file.size()}}.peek(1).front();
  std::vector<std::int64_t> cuts(file.size() / kChunkBytes + 1, 0);
  detail::parallel_for(threads, std::ssize(cuts) - 2, [&](int, std::int64_t index) {
    const std::int64_t begin = (index + 1) * kChunkBytes;
    cuts[index + 1] = find_header(file, kind, begin, begin + kChunkBytes).value_or(-1);
  });
  cuts.back() = file.size();
  std::erase(cuts, -1);
  return cuts;
}

class Chunk {
 public:
  void parse(const File& file, std::int64_t begin, std::int64_t end) {
    records_.clear();
    text_.clear();
    SequenceReader reader{Input{file, begin, end}};
    while (reader.next(record_)) {
      for (const std::string_view* view :
           views_of(records_.emplace_back(describe(record_, true)))) {
        text_ += *view;
      }
    }
    // Only now has the text stopped moving.
    const char* next = text_.data();
    for (ScannedRecord& kept : records_) {
      for (std::string_view* view : views_of(kept)) {
        *view = {next, view->size()};
        next += view->size();
      }
    }
  }

  const std::vector<ScannedRecord>& records() const { return records_; }

 private:
  static std::array<std::string_view*, 3> views_of(ScannedRecord& record) {
    return {&record.name, &record.bases.bytes, &record.qualities.bytes};
  }

  Record record_;
  std::string text_;
  std::vector<ScannedRecord> records_;
};

// Returns false if the rest must be read by one thread. `visited` counts the records.
bool scan_chunks(const File& file, int threads, const Visit& visit, std::int64_t& visited) {
  const auto parses = [](const auto& step) {
    try {
      step();
      return true;
    } catch (const FileError&) {
      return false;
    }
  };
  std::vector<std::int64_t> cuts;
  if (!parses([&] { cuts = find_cuts(file, threads); })) return false;
  const auto too_far = [](std::int64_t a, std::int64_t b) { return b - a > kScanBytesPerThread; };
  if (std::adjacent_find(cuts.begin(), cuts.end(), too_far) != cuts.end()) return false;

  std::vector<Chunk> chunks(threads);
  for (std::int64_t first = 0; first + 1 < std::ssize(cuts); first += threads) {
    const std::int64_t count = std::min<std::int64_t>(threads, std::ssize(cuts) - 1 - first);
    const auto parse = [&](int, std::int64_t index) {
      chunks[index].parse(file, cuts[first + index], cuts[first + index + 1]);
    };
    if (!parses([&] { detail::parallel_for(threads, count, parse); })) return false;
    for (const Chunk& chunk : std::span{chunks}.first(count)) {
      for (const ScannedRecord& record : chunk.records()) visit(record);
      visited += std::ssize(chunk.records());
    }
  }
  return true;
}

}  // namespace

bool starts_with_uracil(std::string_view bases) {
  const std::string_view start = bases.substr(0, 128);
  return start.find('U') != start.npos || start.find('u') != start.npos;
}

std::optional<std::string> scan_sequences(Input input, const File* file,
                                          const std::string& reference, const Visit& visit) {
  std::int64_t visited = 0;
  if (file != nullptr && input.threads() > 1 && file->size() >= 2 * kChunkBytes &&
      scan_chunks(*file, input.threads(), visit, visited)) {
    return std::nullopt;
  }
  SequenceReader reader{std::move(input), INT32_MAX, reference};
  for (Record record; reader.next(record);) {
    if (reader.count() > visited) visit(describe(record, file != nullptr));
  }
  return reader.warning();
}

}  // namespace gbio::io
