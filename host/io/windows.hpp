// Window files: FASTQ or FASTA with headers `<window>/<layer> span=B-E`.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/poa.hpp"
#include "host/io/sequence_files.hpp"

namespace gbio::io {

// A window that owns its sequences, the first of which is the backbone.
class Window {
 public:
  explicit Window(std::string name = "") : name_(std::move(name)) {}

  // `qualities` is empty, or as long as `bases`.
  void add(std::string_view bases, std::string_view qualities, PoaSpan span = {});
  void reserve(std::size_t bytes) { text_.reserve(bytes); }

  const std::string& name() const { return name_; }
  // The bytes of all bases and qualities.
  std::size_t bytes() const { return text_.size(); }
  // Stays valid when the window is moved, until it is changed or destroyed.
  PoaWindow view() const;

 private:
  struct Entry {
    std::size_t length;
    bool has_qualities;
    PoaSpan span;
  };

  std::string name_;
  std::vector<char> text_;  // Each sequence's bases, then its qualities.
  std::vector<Entry> entries_;
};

// Consecutive records with the same name up to the last '/' form a window.
class WindowReader {
 public:
  // The arguments are those of SequenceFiles.
  WindowReader(const std::vector<std::string>& paths, int threads,
               const std::string& reference = "")
      : records_(paths, threads, reference, kPoaMaxLength) {}
  explicit WindowReader(const std::string& path) : WindowReader({path}, 1) {}

  // The next window, or nothing at the end. Throws FileError naming the file and the record.
  std::optional<Window> next();
  // Once `next` has returned nothing.
  const std::vector<std::string>& warnings() const { return records_.warnings(); }

 private:
  PoaSpan parse_span(std::size_t backbone_length) const;

  SequenceFiles records_;
  Record record_;
  bool pending_ = false;  // Whether `record_` is the backbone of the next window.
  std::size_t last_bytes_ = 0;
};

// All windows of a file.
std::vector<Window> read_windows(const std::string& path);

// The view of each window.
std::vector<PoaWindow> views(const std::vector<Window>& windows);

// Appends the window in the form that WindowReader reads.
void append_text(std::string& text, const Window& window);

}  // namespace gbio::io
