#include "host/polish/inputs.hpp"

#include "host/io/paths.hpp"
#include "host/io/sequence_files.hpp"

namespace gbio::detail::polish {

std::string InputFiles::name() const {
  return names.size() > 1 ? concat("the ", names.size(), " files of reads") : names.at(0);
}

void Inputs::prepare() {
  reads.paths = io::expand_folders(reads.paths, warnings);
  constexpr std::array kArguments{"draft", "overlaps", "alignments", "reads"};
  std::vector<std::string> paths{reference};
  for (std::size_t index = 0; InputFiles * files : all()) {
    for (const std::string& path : files->paths) files->names.push_back(io::display_name(path));
    if (files->names.empty()) files->names = {kArguments[index]};
    ++index;
    // Reads that correct each other are read only once.
    if (form == Form::overlaps && files == &reads && reads.paths == draft.paths) continue;
    paths.insert(paths.end(), files->paths.begin(), files->paths.end());
  }
  io::check_pipes(paths);
  if (!draft.is_in_memory() && (draft.paths == overlaps.paths || draft.paths == alignments.paths)) {
    throw FileError(concat(draft.name(), " cannot hold both the ",
                           form == Form::overlaps ? "overlaps" : "alignments", " and the draft"));
  }
}

InputNames Inputs::names() const {
  const bool are_files = !(draft.is_in_memory() && reads.is_in_memory() &&
                           overlaps.is_in_memory() && alignments.is_in_memory());
  if (form == Form::alignments)
    return {alignments.name(), alignments.name(), draft.name(), are_files};
  return {reads.name(), form == Form::reads ? "the mapping" : overlaps.name(), draft.name(),
          are_files};
}

std::string Inputs::cram_reference() const {
  const bool draft_serves =
      reference.empty() && !draft.is_in_memory() && io::File::open_regular(draft.paths[0], "");
  return draft_serves ? draft.paths[0] : reference;
}

Inputs inputs_of(const PolishFiles& files) {
  Inputs inputs{.draft = {{{files.draft}}},
                .reads = {{{files.reads}}},
                .overlaps = {{{files.overlaps}}},
                .reference = files.reference};
  inputs.reads.paths.insert(inputs.reads.paths.end(), files.more_reads.begin(),
                            files.more_reads.end());
  inputs.prepare();
  return inputs;
}

Inputs inputs_of(const PolishData& data) {
  Inputs inputs{.draft = {{.names = {"data.draft"}}, data.draft},
                .reads = {{.names = {"data.reads"}}, data.reads},
                .overlaps = {{.names = {"data.overlaps"}}, data.overlaps}};
  inputs.prepare();
  return inputs;
}

Sequence text_in_memory(const std::string& argument, std::int64_t index, std::string_view bases,
                        std::string_view qualities) {
  const auto fail = [&](const auto&... problem) {
    refuse("polish", argument, "[", index, "] has ", problem...);
  };
  if (bases.size() > INT32_MAX) fail(bases.size(), " bases, and the limit is ", INT32_MAX);
  if (!qualities.empty() && qualities.size() != bases.size()) {
    fail(bases.size(), " bases but ", qualities.size(), " qualities");
  }
  unsigned char best = 0;
  for (const char quality : qualities) best = std::max<unsigned char>(best, quality - '!');
  if (best > '~' - '!') fail("a quality outside ! to ~");
  return {Place{bases.data()}, Place{qualities.data()}, static_cast<std::int32_t>(bases.size()),
          best > 0, io::starts_with_uracil(bases)};
}

Sequence ScannedSequence::keep(Store& store) const {
  Sequence kept = text;
  if (record == nullptr) return kept;
  if (!record->bases.offset) store.keep_bases(record->bases.bytes, kept);
  if (record->has_qualities && !record->qualities.offset) {
    kept.qualities = store.keep(record->qualities.bytes);
  }
  return kept;
}

// A line buffer that grows by doubling, and a record's bases and qualities.
std::int64_t ScannedSequence::scan_bytes(const Sequence& text) {
  return (text.has_qualities ? 6 : 4) * std::int64_t{text.length};
}

int scan_threads(const Budget& budget, int threads) {
  return std::clamp<std::int64_t>(budget.for_scanning() / io::kScanBytesPerThread, 1, threads);
}

void scan_source(const Source<PolishSequence>& source, const std::string& reference,
                 const Budget& budget, int threads, Store& store, io::InputWarnings& endings,
                 const std::function<void(const ScannedSequence&)>& visit) {
  for (std::int64_t index = 0; index < source.data.size(); ++index) {
    const auto [name, bases, qualities] = source.data[index];
    const Sequence text = text_in_memory(source.names[0], index, bases, qualities);
    visit({name, text, !qualities.empty() && !text.has_qualities});
  }
  threads = scan_threads(budget, threads);
  store.use_threads(threads);
  io::InputQueue inputs{
      source.paths, source.names, threads,
      std::min(io::InputQueue::kBytesPerThread, budget.for_scanning() / threads / 2)};
  for (const std::string& path : source.paths) {
    io::Input input = *inputs.next();
    const io::File* const file = input.compressed() ? nullptr : store.open(path, input.name());
    const auto place = [&](const io::ScannedText& text) {
      return text.offset ? Place{*file, *text.offset} : Place{text.bytes.data()};
    };
    const auto pass_on = [&](const io::ScannedRecord& record) {
      const Sequence text{place(record.bases), place(record.qualities),
                          static_cast<std::int32_t>(record.length), record.has_qualities,
                          record.has_uracil};
      const bool has_line = record.qualities.offset || !record.qualities.bytes.empty();
      visit({record.name, text, has_line && !record.has_qualities, &record});
    };
    endings.add(io::scan_sequences(std::move(input), file, reference, pass_on));
  }
}

}  // namespace gbio::detail::polish
