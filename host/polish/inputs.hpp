// What a job is given, in any of its forms, and from files or from the caller's memory.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "host/io/scan.hpp"
#include "host/polish/job.hpp"

namespace gbio::detail::polish {

struct InputFiles {
  std::vector<std::string> paths = {};  // None for an input in memory.
  std::vector<std::string> names = {};  // What messages call each path, or the data.

  bool is_in_memory() const { return paths.empty(); }
  std::string name() const;
};

template <class Item>
struct Source : InputFiles {
  Span<const Item> data = {};
};

// What comes with the draft.
enum class Form { overlaps, reads, alignments };

struct Inputs {
  Form form = Form::overlaps;
  Source<PolishSequence> draft, reads;
  Source<PolishOverlap> overlaps;  // In memory only if the draft and the reads are.
  Source<PolishAlignment> alignments;
  std::string reference;  // Of a CRAM, if that is not the draft.
  std::vector<std::string> warnings;

  std::array<InputFiles*, 4> all() { return {&draft, &overlaps, &alignments, &reads}; }
  // Puts the files of each folder of reads in its place, and names the inputs. It must come before
  // they are used. Throws FileError if one input would have to serve twice.
  void prepare();

  InputNames names() const;
  // The file of sequences with which a CRAM is decoded, or nothing.
  std::string cram_reference() const;
};

// These have been prepared.
Inputs inputs_of(const PolishFiles& files);
Inputs inputs_of(const PolishData& data);

// Throws InvalidArgument about item `index` of `argument` unless the text is sound.
Sequence text_in_memory(const std::string& argument, std::int64_t index, std::string_view bases,
                        std::string_view qualities);

// A sequence as a scan passes it.
struct ScannedSequence {
  std::string_view name;
  Sequence text;  // It may last only as long as the visit.
  bool has_blank_qualities = false;
  const io::ScannedRecord* record = nullptr;  // Null in the caller's memory.

  // The text in a place that lasts.
  Sequence keep(Store& store) const;
  // What a scan needs for it.
  std::int64_t scan_bytes() const { return record != nullptr ? scan_bytes(text) : 0; }
  static std::int64_t scan_bytes(const Sequence& text);
};

// The threads for which the budget's part for scanning has room.
int scan_threads(const Budget& budget, int threads);

// Visits the sequences in order. The store keeps their files open.
void scan_source(const Source<PolishSequence>& source, const std::string& reference,
                 const Budget& budget, int threads, Store& store, io::InputWarnings& endings,
                 const std::function<void(const ScannedSequence&)>& visit);

}  // namespace gbio::detail::polish
