#include "host/mapping/blocks.hpp"

#include <algorithm>

#include "host/io/sequence_files.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::mapping {

std::optional<std::string> scan_files(const InputFiles& files, int threads,
                                      const VisitRecord& visit) {
  // Blocks keep their files open, and the scan may run far ahead. Other files are copied.
  constexpr std::int64_t kLeastKeptFile = 8 << 20;
  constexpr std::size_t kMostKeptFiles = 32;
  std::vector<std::weak_ptr<const io::File>> kept;
  io::InputQueue inputs{files.paths, files.names, threads, io::kScanBytesPerThread};
  io::InputWarnings warnings;
  for (const std::string& path : files.paths) {
    io::Input input = *inputs.next();
    SharedFile file = input.compressed() ? nullptr : io::File::open_regular(path, input.name());
    std::erase_if(kept, [](const auto& earlier) { return earlier.expired(); });
    if (file && (file->size() < kLeastKeptFile || kept.size() == kMostKeptFiles)) file.reset();
    if (file) kept.push_back(file);
    warnings.add(io::scan_sequences(std::move(input), file.get(), files.reference,
                                    [&](const io::ScannedRecord& record) { visit(record, file); }));
  }
  return warnings.text();
}

char* TextBuffer::room_for(std::int64_t bytes) {
  if (bytes > size_) {
    bytes_.reset();
    bytes_ = std::make_unique_for_overwrite<char[]>(bytes + bytes / 16);
    size_ = bytes + bytes / 16;
  }
  return bytes_.get();
}

std::string_view SequenceBlock::hold(std::string_view text) {
  if (texts_.empty() || texts_.back().capacity() - texts_.back().size() < text.size()) {
    texts_.emplace_back().reserve(std::max<std::size_t>(text.size(), 1 << 20));
  }
  std::vector<char>& room = texts_.back();
  room.insert(room.end(), text.begin(), text.end());
  held_bytes_ += std::ssize(text);
  return {room.data() + room.size() - text.size(), text.size()};
}

void SequenceBlock::add(const io::ScannedRecord& record, const SharedFile& file) {
  const bool is_in_file = record.bases.offset.has_value();
  if (is_in_file && (files_.empty() || files_.back() != file)) files_.push_back(file);
  entries_.push_back({{hold(record.name), hold(record.bases.bytes)},
                      is_in_file ? file.get() : nullptr,
                      record.bases.offset.value_or(0),
                      record.length});
  bases_ += record.length;
  unfetched_ += is_in_file ? record.length : 0;
  held_bytes_ += kBytesPerRecord;
}

std::vector<NamedSequence> SequenceBlock::fetch(TextBuffer& buffer, int threads) const {
  struct Piece {
    const io::File* file;
    std::int64_t offset;
    std::span<char> to;
  };
  constexpr std::int64_t kPieceBytes = 4 << 20;
  std::vector<Piece> pieces;
  std::vector<NamedSequence> sequences;
  sequences.reserve(entries_.size());
  char* room = buffer.room_for(unfetched_);
  for (const Entry& entry : entries_) {
    sequences.push_back(entry.held);
    if (entry.file == nullptr) continue;
    sequences.back().bases = {room, room + entry.length};
    for (std::int64_t done = 0; done < entry.length; done += kPieceBytes) {
      pieces.push_back({entry.file,
                        entry.offset + done,
                        {room + done, room + std::min(done + kPieceBytes, entry.length)}});
    }
    room += entry.length;
  }
  // Each thread takes a long run, so that they do not fault on the same pages.
  parallel_for(threads, threads, [&](int, std::size_t run) {
    for (auto at = pieces.size() * run / threads; at < pieces.size() * (run + 1) / threads; ++at) {
      pieces[at].file->read(pieces[at].offset, pieces[at].to);
    }
  });
  return sequences;
}

}  // namespace gbio::detail::mapping
