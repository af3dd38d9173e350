#include "host/io/key_sorter.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "host/runtime/in_order.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::io {
namespace {

constexpr std::size_t kRunBytes = 16 << 20;
constexpr std::size_t kBytesPerWrite = 1 << 20;
constexpr std::size_t kKeyBytesPerRead = 4 << 10;
// Each has a file, since writes to one file wait for each other.
constexpr int kMostWriters = 4;

struct KeyHeader {
  std::int64_t record_bytes, key_bytes;
};

}  // namespace

void KeySorter::Pile::add(std::string_view key, std::initializer_list<std::string_view> parts) {
  Entry entry{bytes_.size(), bytes_.size() + key.size() + 1, 0};
  bytes_.append(key).push_back('\0');
  for (const std::string_view part : parts) bytes_.append(part);
  entry.end = bytes_.size();
  entries_.push_back(entry);
}

KeySorter::Run KeySorter::sort(Pile& pile, File* file) {
  const auto key_of = [&](const Pile::Entry& entry) { return &pile.bytes_[entry.key]; };
  const auto is_before = [](const char* a, const char* b) { return strverscmp(a, b) < 0; };
  std::ranges::stable_sort(pile.entries_, is_before, key_of);

  Run run{.file = file, .next_record = file != nullptr ? file->size() : 0};
  std::string text, keys;
  std::int64_t record_bytes = 0;
  run.next_key = run.next_record;
  for (auto entry = pile.entries_.begin(); entry != pile.entries_.end(); ++entry) {
    text.append(pile.bytes_, entry->record, entry->end - entry->record);
    record_bytes += static_cast<std::int64_t>(entry->end - entry->record);
    if (file != nullptr && text.size() >= kBytesPerWrite) {
      file->append(text);
      text.clear();
    }
    const std::string_view key = key_of(*entry);
    if (entry + 1 != pile.entries_.end() && key == key_of(entry[1])) continue;
    const KeyHeader header{std::exchange(record_bytes, 0), std::ssize(key)};
    keys.append(reinterpret_cast<const char*>(&header), sizeof header).append(key);
    run.next_key += header.record_bytes;
  }
  run.end = run.next_key + std::ssize(keys);
  text += keys;
  if (file != nullptr) {
    file->append(text);
  } else {
    run.held = std::move(text);
  }
  pile.bytes_.clear();
  pile.entries_.clear();
  return run;
}

KeySorter::KeySorter(int threads, const std::function<bool(Pile&)>& add_some)
    : files_(std::clamp(threads, 1, kMostWriters)) {
  std::mutex mutex;  // Guards `spare`, whose pages are already mapped.
  std::vector<Pile> spare;
  std::int64_t piles = 0;
  bool has_more = true;
  const auto fill = [&]() -> std::optional<std::pair<Pile, bool>> {
    if (!has_more) return std::nullopt;
    Pile pile;
    if (const std::lock_guard lock{mutex}; !spare.empty()) {
      pile = std::move(spare.back());
      spare.pop_back();
    }
    pile.bytes_.reserve(kRunBytes + kRunBytes / 8);
    while (has_more &&
           pile.bytes_.size() + pile.entries_.size() * sizeof(Pile::Entry) < kRunBytes) {
      has_more = add_some(pile);
    }
    return std::pair{std::move(pile), piles++ == 0 && !has_more};
  };
  const auto write = [&](int writer, std::pair<Pile, bool> filled) {
    auto& [pile, is_only] = filled;
    if (!is_only && !files_[writer]) files_[writer] = File::temporary();
    Run run = sort(pile, files_[writer].get());
    const std::lock_guard lock{mutex};
    spare.push_back(std::move(pile));
    return run;
  };
  detail::run_in_order(static_cast<int>(files_.size()), fill, write, [&](Run run) {
    if (!run.advance()) return;
    heap_.push_back(static_cast<std::int32_t>(runs_.size()));
    runs_.push_back(std::move(run));
  });
  std::ranges::make_heap(heap_, [this](std::int32_t a, std::int32_t b) { return is_later(a, b); });
}

void KeySorter::Run::read(std::int64_t offset, std::span<char> to) const {
  if (file != nullptr) return file->read(offset, to);
  held.copy(to.data(), to.size(), offset);
}

bool KeySorter::Run::advance() {
  const auto take = [&](std::size_t bytes) {
    if (keys_ahead.size() - keys_taken < bytes) {
      keys_ahead.resize(std::min<std::size_t>(std::max(bytes, kKeyBytesPerRead), end - next_key));
      read(next_key, keys_ahead);
      keys_taken = 0;
    }
    next_key += static_cast<std::int64_t>(bytes);
    return std::string_view{keys_ahead}.substr(std::exchange(keys_taken, keys_taken + bytes),
                                               bytes);
  };
  if (next_key == end) return false;
  KeyHeader header{};
  std::memcpy(&header, take(sizeof header).data(), sizeof header);
  key = take(header.key_bytes);
  next_record += std::exchange(size, header.record_bytes);
  return true;
}

bool KeySorter::is_later(std::int32_t run, std::int32_t other) const {
  const int order = strverscmp(runs_[run].key.c_str(), runs_[other].key.c_str());
  return order != 0 ? order > 0 : run > other;
}

KeySorter::Slice KeySorter::next(std::int64_t bytes) {
  // So that a slice of tiny groups is no larger in memory than others.
  constexpr std::int64_t kBytesPerKey = 1000;
  const auto later = [this](std::int32_t a, std::int32_t b) { return is_later(a, b); };
  Slice slice;
  slice.sorter_ = this;
  while (!heap_.empty()) {
    Run& run = runs_[heap_.front()];
    if (slice.keys_.empty() || run.key != slice.keys_.back()) {
      if (bytes <= 0) break;
      slice.keys_.push_back(run.key);
      bytes -= kBytesPerKey;
    }
    slice.pieces_.push_back({static_cast<std::int32_t>(slice.keys_.size()) - 1, heap_.front(),
                             run.next_record, run.size});
    bytes -= run.size;
    std::ranges::pop_heap(heap_, later);
    if (run.advance()) {
      std::ranges::push_heap(heap_, later);
    } else {
      heap_.pop_back();
    }
  }
  return slice;
}

std::vector<std::vector<std::span<char>>> KeySorter::Slice::fetch(std::unique_ptr<char[]>& bytes,
                                                                  int threads) const {
  // The pieces of one run adjoin, and are read at once.
  struct Stretch {
    std::int64_t offset = 0, size = 0, place = 0;
  };
  std::vector<Stretch> stretches(sorter_->runs_.size());
  for (const Piece& piece : pieces_) {
    Stretch& stretch = stretches[piece.run];
    if (stretch.size == 0) stretch.offset = piece.offset;
    stretch.size += piece.size;
  }
  std::int64_t total = 0;
  for (Stretch& stretch : stretches) stretch.place = std::exchange(total, total + stretch.size);
  bytes = std::make_unique_for_overwrite<char[]>(total);
  const auto part = [&](std::int64_t place, std::int64_t size) {
    return std::span{bytes.get() + place, static_cast<std::size_t>(size)};
  };
  detail::parallel_for(threads, std::ssize(stretches), [&](int, std::int64_t run) {
    const auto [offset, size, place] = stretches[run];
    sorter_->runs_[run].read(offset, part(place, size));
  });
  std::vector<std::vector<std::span<char>>> records(keys_.size());
  for (const Piece& piece : pieces_) {
    const Stretch& stretch = stretches[piece.run];
    records[piece.key].push_back(part(stretch.place + piece.offset - stretch.offset, piece.size));
  }
  return records;
}

}  // namespace gbio::io
