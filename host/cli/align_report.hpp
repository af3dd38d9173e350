// The formats in which gbio align writes its results.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gbio/pairwise.hpp"
#include "host/io/sequences.hpp"

namespace gbio::cli {

// Records, with the bases of all in one text.
class RecordSet {
 public:
  void add(const io::Record& record);

  std::int64_t size() const { return std::ssize(ranges_); }
  const std::string& text() const { return text_; }
  const TextRange& range(std::int64_t index) const { return ranges_[index]; }

  std::string_view bases(std::int64_t index) const { return part(text_, ranges_[index]); }
  std::string_view name(std::int64_t index) const { return part(labels_, names_[index]); }
  std::string_view qualities(std::int64_t index) const { return part(labels_, qualities_[index]); }

 private:
  static std::string_view part(const std::string& text, const TextRange& range) {
    return std::string_view{text}.substr(range.offset, range.length);
  }

  std::string text_, labels_;
  std::vector<TextRange> ranges_, names_, qualities_;
};

enum class AlignFormat { table, sam, view };

struct ReportStyle {
  AlignFormat format = AlignFormat::table;
  AlignOutput output = AlignOutput::cigars;
  bool merges = false;        // CIGARs have M for = and X.
  bool names_target = false;  // A table has a last column for it.
};

// One pair and its results.
struct ReportedPair {
  const RecordSet& queries;
  const RecordSet& targets;
  std::int64_t query;
  std::int64_t target;
  const Alignments& results;
  std::size_t index;
  bool secondary;  // Its query has a better alignment.
};

void append_report(const ReportStyle& style, const ReportedPair& pair, std::string& text);

// Throws FileError, naming `path`, if SAM cannot name the targets or tell them apart.
std::string sam_header(const RecordSet& targets, const std::string& path);
bool is_sam_query_name(std::string_view name);

}  // namespace gbio::cli
